"""What one Python process gets from each client, and how long the command line takes."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from itertools import count
from pathlib import Path
from random import Random
from typing import Any

import click

from bench import machine, options
from bench.dataset import FIELDS, Dataset, key_at
from bench.errors import BenchError
from bench.processes import output_of
from bench.report import markdown_table
from bench.systems.mongo import Mongo, MongoServer
from bench.systems.sherpa import SHERPA, Sherpa
from sherpa import AsyncClient, Client, Write

CALLS = ("get", "set", "multiget", "multiset", "scan")
CONCURRENCY = 32
# A record's bytes, and the records in a batch or a scan.
SIZES = {"100 B": (100, 100), "1 KB": (1000, 100), "500 KB": (500_000, 4)}
BATCHES_IN_TABLE = 32

type Rates = dict[str, float]


class Sample:
    """The contents of one table, and random arguments for calls on it."""

    def __init__(self, record_bytes: int, batch: int, seed: int) -> None:
        dataset = Dataset(batch * BATCHES_IN_TABLE, seed, record_bytes // len(FIELDS))
        self.table = f"records_{record_bytes}"
        self.batch = batch
        self.batches = list(dataset.batches(batch))
        self.records = dict(record for each in self.batches for record in each)
        self._random = Random(seed)
        self._edits = count()

    def key(self) -> str:
        return key_at(self._random.randrange(len(self.records)))

    def keys(self) -> list[str]:
        return [key_at(i) for i in self._random.sample(range(len(self.records)), self.batch)]

    def scan_start(self) -> str:
        return key_at(self._random.randrange(len(self.records) - self.batch))

    def edit(self, key: str) -> tuple[str, dict[str, Any]]:
        """The whole record, changed so that no server can skip the write."""
        return key, {**self.records[key], "edit": next(self._edits)}

    def sdk_calls(self, table: Any, gather: Callable[[Any], Any]) -> dict[str, Callable[[], Any]]:
        """The sync and async tables differ only in how a scan is gathered."""
        return {
            "get": lambda: table.get(self.key()),
            "set": lambda: table.set(*self.edit(self.key())),
            "multiget": lambda: table.multiget(self.keys()),
            "multiset": lambda: table.multiset([Write(*self.edit(key)) for key in self.keys()]),
            "scan": lambda: gather(table.scan(start=self.scan_start(), limit=self.batch)),
        }

    def records_in(self, call: str, reply: object) -> int:
        items = reply if isinstance(reply, list) else [reply]
        wanted = 1 if call in ("get", "set") else self.batch
        if len(items) != wanted or any(not item or isinstance(item, Exception) for item in items):
            raise BenchError(f"{call} did not give {wanted} good results: {reply!r:.300}")
        return wanted


def sync_rates(sample: Sample, calls: dict[str, Callable[[], Any]], seconds: int) -> Rates:
    rates = {}
    for name, call in calls.items():
        began, records = time.monotonic(), 0
        while (elapsed := time.monotonic() - began) < seconds:
            records += sample.records_in(name, call())
        rates[name] = records / elapsed
    return rates


def sync_sdk(url: str, sample: Sample, seconds: int) -> Rates:
    with Client(url) as db:
        table = db.create_table(sample.table, kind="ordered")
        for batch in sample.batches:
            sample.records_in("multiset", table.multiset([Write(*record) for record in batch]))
        return sync_rates(sample, sample.sdk_calls(table, list), seconds)


async def async_sdk(url: str, sample: Sample, seconds: int) -> Rates:
    async def gather(scan: Any) -> list[object]:
        return [record async for record in scan]

    async def repeat(name: str, call: Callable[[], Awaitable[object]], until: float) -> int:
        records = 0
        while time.monotonic() < until:
            records += sample.records_in(name, await call())
        return records

    rates = {}
    async with AsyncClient(url) as db:
        for name, call in sample.sdk_calls(db.table(sample.table), gather).items():
            began = time.monotonic()
            tasks = [repeat(name, call, began + seconds) for _ in range(CONCURRENCY)]
            rates[name] = sum(await asyncio.gather(*tasks)) / (time.monotonic() - began)
    return rates


def pymongo(server: MongoServer, sample: Sample, seconds: int) -> Rates:
    collection = server.create_collection(sample.table)
    collection.insert_many({"_id": key, **fields} for key, fields in sample.records.items())

    def update() -> int:
        key, fields = sample.edit(sample.key())
        return collection.update_one({"_id": key}, {"$set": fields}).modified_count

    calls = {"get": lambda: collection.find_one({"_id": sample.key()}), "set": update}
    return sync_rates(sample, calls, seconds)


def command_line_ms(url: str, sample: Sample, runs: int = 10) -> float:
    began = time.monotonic()
    for _ in range(runs):
        key = sample.key()
        printed = output_of(["env", f"SHERPA_URL={url}", SHERPA, "get", sample.table, key])
        if sample.records[key][FIELDS[0]] not in printed:
            raise BenchError(f"sherpa get did not print record {key}: {printed}")
    return (time.monotonic() - began) / runs * 1000


@options.command
@options.count("--seconds", 3, "Time given to each call, for each client and size.")
@options.seed
@options.scratch
def main(seconds: int, seed: int, scratch: Path) -> None:
    """Time the sync SDK, the async SDK, pymongo and `sherpa get`, from one core."""
    sherpa, mongo = Sherpa(), Mongo()
    machine.claim(scratch)
    samples = {size: Sample(*shape, seed) for size, shape in SIZES.items()}
    rows = []

    def note(client: str, size: str, rates: Rates) -> None:
        cells = [f"{rates[call]:,.0f}" if call in rates else "" for call in CALLS]
        rows.append([client, size, str(samples[size].batch), *cells])

    with machine.data_folder(scratch) as folder, sherpa.start(folder) as server:
        for size, sample in samples.items():
            note("Client", size, sync_sdk(server.url, sample, seconds))
            rates = asyncio.run(async_sdk(server.url, sample, seconds))
            note(f"AsyncClient, {CONCURRENCY} tasks", size, rates)
        get_ms = command_line_ms(server.url, samples["100 B"])
    with machine.data_folder(scratch) as folder, mongo.start(folder) as peer:
        for size, sample in samples.items():
            note("pymongo", size, pymongo(peer, sample, seconds))
    click.echo(markdown_table(["records a second", "record", "batch", *CALLS], rows))
    click.echo(f"\n- `sherpa get`, start to exit: {get_ms:.0f} ms on average")
    click.echo(f"- Versions: {sherpa.version()}, {mongo.version()}")
    click.echo(f"- Machine: {machine.describe(scratch)}")


if __name__ == "__main__":
    main()
