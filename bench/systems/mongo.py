"""MongoDB, driven by a Go program on the official driver."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pymongo import MongoClient
from pymongo.collection import Collection

from bench.dataset import TABLE, Dataset
from bench.machine import CACHE, conda_programs, require
from bench.processes import LOOPBACK, SERVER_CORE, Child, Command, output_of, pinned
from bench.workloads import GENERATORS, Outcome, Run
from tools.broker import free_port

DATABASE = "bench"
GENERATOR = CACHE / "mongo-generator"
SETTINGS = [
    "--nounixsocket",
    "--wiredTigerCacheSizeGB=2",
    # The values do not compress, so trying would only cost time.
    "--wiredTigerCollectionBlockCompressor=none",
    "--wiredTigerJournalCompressor=none",
    "--setParameter=diagnosticDataCollectionEnabled=false",
    # Queueing on one core makes many calls "slow", and each would be logged.
    "--slowms=10000",
]
CLIENT_OPTIONS = "directConnection=true&w=1&journal=true&retryWrites=false"

type Document = dict[str, Any]


class Mongo:
    def __init__(self, replica_set: bool = False) -> None:
        """Only a replica set has change streams."""
        self._replica_set = replica_set
        self._mongod = conda_programs("mongodb") / "mongod"

    def prepare_generator(self) -> None:
        output_of([require("go"), "build", "-o", GENERATOR], cwd=GENERATORS / "mongo")

    def version(self) -> str:
        return f"MongoDB {output_of([self._mongod, '--version']).split()[2].removeprefix('v')}"

    @contextmanager
    def start(self, folder: Path) -> Iterator[MongoServer]:
        port = free_port()
        place = [f"--dbpath={folder}", f"--bind_ip={LOOPBACK}", f"--port={port}"]
        place += ["--replSet=bench", "--oplogSize=4096"] if self._replica_set else []
        uri = f"mongodb://{LOOPBACK}:{port}/?{CLIENT_OPTIONS}"
        with pinned([self._mongod, *place, *SETTINGS], SERVER_CORE) as child:
            child.wait_until(lambda: "Waiting for connections" in child.output())
            with MongoClient[Document](uri) as client:
                if self._replica_set:
                    members = [{"_id": 0, "host": f"{LOOPBACK}:{port}"}]
                    client.admin.command("replSetInitiate", {"_id": "bench", "members": members})
                    child.wait_until(lambda: client.admin.command("hello")["isWritablePrimary"])
                yield MongoServer(child, uri, client)


@dataclass(frozen=True)
class MongoServer:
    child: Child
    uri: str
    client: MongoClient[Document]

    def create_collection(self, name: str) -> Collection[Document]:
        # Records kept in the key's own B-tree save a second look-up.
        clustered = {"key": {"_id": 1}, "unique": True}
        return self.client[DATABASE].create_collection(name, clusteredIndex=clustered)

    def load(self, dataset: Dataset) -> None:
        collection = self.create_collection(TABLE)
        for batch in dataset.batches():
            collection.insert_many({"_id": key, **fields} for key, fields in batch)
        self.client.admin.command("fsync")  # or the first run would pay for the load's checkpoint

    def generator(self, run: Run) -> Command:
        return [GENERATOR, f"-uri={self.uri}", f"-database={DATABASE}", *run.arguments("-")]

    def outcome(self, generator_output: str) -> Outcome:
        return Outcome.from_last_line(generator_output)
