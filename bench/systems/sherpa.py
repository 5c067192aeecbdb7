"""Sherpa, started by `sherpa up` and driven by wrk."""

import json
import platform
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from bench.dataset import TABLE, Dataset, Record, key_at
from bench.errors import BenchError
from bench.machine import require
from bench.processes import PATIENCE_SECONDS, SERVER_CORE, Child, Command, pinned, unpin
from bench.workloads import CONNECTIONS, GENERATORS, Outcome, Run

SHERPA = Path(sys.executable).with_name("sherpa")


@dataclass(frozen=True)
class Sherpa:
    """One unit that clients reach directly or, if `routed`, two units behind a lone router."""

    routed: bool = False
    kind: str = "ordered"
    consistency: str = "timeline"
    options: tuple[str, ...] = ()  # for `sherpa up`, in place of either; the table is one shard

    def prepare_generator(self) -> None:
        require("wrk")

    def version(self) -> str:
        return f"Sherpa {version('sherpa-store')} on Python {platform.python_version()}"

    @contextmanager
    def start(self, folder: Path) -> Iterator[SherpaServer]:
        shape = self.options or (("--units=2", "--routers=1") if self.routed else ("--units=1",))
        cluster_file = folder / "cluster.json"
        with pinned(
            [SHERPA, "up", f"--data={folder}", "--port=0", "--datanodes=0", *shape], SERVER_CORE
        ) as child:
            child.wait_until(cluster_file.exists)
            region, *_ = json.loads(cluster_file.read_text())["regions"].values()
            yield SherpaServer(child, region["url"], cluster_file, self)


@dataclass(frozen=True)
class SherpaServer:
    child: Child
    url: str
    cluster_file: Path
    setup: Sherpa

    def call(self, method: str, path: str, body: object = None) -> Any:
        address = urlsplit(self.url).netloc
        with closing(HTTPConnection(address, timeout=PATIENCE_SECONDS)) as connection:
            connection.request(method, f"/V1/{path}", None if body is None else json.dumps(body))
            reply = connection.getresponse()
            content = json.load(reply)
        if "error" in content:
            raise BenchError(f"{method} /V1/{path} gave {reply.status}: {content['error']}")
        return content

    def unit_pids(self) -> list[int]:
        return self.pids_of("unit")

    def pids_of(self, role: str) -> list[int]:
        processes = json.loads(self.cluster_file.read_text())["processes"]
        return [process["pid"] for process in processes if process["role"] == role]

    def load(self, dataset: Dataset) -> None:
        self._create_table(middle_key=key_at(dataset.records // 2))
        self.write(dataset.batches())

    def write(self, batches: Iterable[list[Record]]) -> None:
        for batch in batches:
            writes = [{"key": key, "fields": fields} for key, fields in batch]
            results = self.call("POST", f"multiset/{TABLE}", {"writes": writes})["results"]
            for result in results:
                if "error" in result:
                    raise BenchError(f"A write failed while loading: {result['error']}")

    def _create_table(self, middle_key: str) -> None:
        definition: dict[str, object] = {
            "kind": self.setup.kind,
            "consistency": self.setup.consistency,
        }
        if self.setup.routed:
            ordered = self.setup.kind == "ordered"
            definition |= {"split_at": [middle_key]} if ordered else {"shards": 2}
        self.call("PUT", f"tables/{TABLE}", definition)
        units = self.call("GET", "status")["units"]
        shards = self.call("GET", f"tables/{TABLE}/shards")["shards"]
        if self.setup.routed and {shard["unit"] for shard in shards} != {
            unit["id"] for unit in units
        }:
            raise BenchError(f"The table is not spread over every unit: {shards}")
        if self.setup.routed and self.url in {unit["url"] for unit in units}:
            raise BenchError(f"{self.url} is a unit, so the lone router would not be measured.")

    def generator(self, run: Run) -> Command:
        return [
            "wrk",
            "--threads=1",
            f"--connections={CONNECTIONS}",
            f"--duration={run.seconds}s",
            "--timeout=10s",  # the longest that the API lets a call take
            f"--script={GENERATORS / 'sherpa.lua'}",
            self.url,
            *run.arguments(),
        ]

    def outcome(self, generator_output: str) -> Outcome:
        return Outcome.from_last_line(generator_output)


@dataclass(frozen=True)
class SherpaPair(Sherpa):
    """One unit and its standby."""

    standby_core: int = SERVER_CORE

    @contextmanager
    def start(self, folder: Path) -> Iterator[SherpaServer]:
        with Sherpa(kind=self.kind, options=("--units=1", "--standbys=1")).start(folder) as one:
            yield PairServer(one.child, one.url, one.cluster_file, self)


@dataclass(frozen=True)
class PairServer(SherpaServer):
    """A primary that dropped its standby would be faster, so such a run fails."""

    drops_before: list[int] = field(default_factory=list)

    def is_whole(self) -> bool:
        (unit,) = self.call("GET", "status")["units"]
        return unit["up"] and [c["in_sync"] and c["up"] for c in unit["copies"]] == [True, True]

    def pid_of(self, name: str) -> int:
        processes = json.loads(self.cluster_file.read_text())["processes"]
        return next(each["pid"] for each in processes if each["id"] == name)

    def generator(self, run: Run) -> Command:
        self.child.ends_within(1)  # for it to notice what its being frozen has done
        self.child.wait_until(self.is_whole)
        for copy in self.call("GET", "status")["units"][0]["copies"]:
            core = SERVER_CORE if copy["role"] == "primary" else self.setup.standby_core
            unpin(self.pid_of(copy["name"]), {core})
        self.drops_before.append(self._drops())
        return super().generator(run)

    def outcome(self, generator_output: str) -> Outcome:
        if self._drops() != self.drops_before.pop():
            raise self.child.failure("ran without its standby")
        return super().outcome(generator_output)

    def _drops(self) -> int:
        return len(re.findall("is out of sync|is now the primary", self.child.output()))
