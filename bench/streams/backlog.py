"""Reading a backlog of updates: the HTTP stream against a MongoDB change stream with pre-images.

With `include=*` an event tells what MongoDB's does: the whole record, before and after.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from pathlib import Path

from bson import decode_all
from bson.raw_bson import DEFAULT_RAW_BSON_OPTIONS
from pymongo import UpdateOne

from bench import machine
from bench.dataset import TABLE, Dataset
from bench.errors import BenchError
from bench.processes import Child
from bench.systems.mongo import DATABASE, Mongo
from bench.systems.sherpa import Sherpa
from sherpa import Client

type Reader = Callable[[], Iterable[Sized]]  # batches of events

DECODED, RAW = "decoded by the client", "left as bytes"
_PAGE_EVENTS = 10_000
_SETTLE_SECONDS = 15  # until the writes have been checkpointed


@contextmanager
def _sherpa(
    dataset: Dataset, writes: int, folder: Path
) -> Iterator[tuple[Child, dict[str, Reader]]]:
    with Sherpa().start(folder) as server, Client(server.url) as db:
        server.load(dataset)
        table = db.table(TABLE)
        list(begun := table.watch(start="now", follow=False))
        server.write(dataset.updates(writes, dataset.seed + 1))
        time.sleep(_SETTLE_SECONDS)

        def watch():
            return table.watch(start=begun.cursor, include=["*"], page_size=_PAGE_EVENTS)

        yield server.child, {DECODED: lambda: watch().batches(), RAW: lambda: watch().raw_batches()}


@contextmanager
def _mongo(
    dataset: Dataset, writes: int, folder: Path
) -> Iterator[tuple[Child, dict[str, Reader]]]:
    with Mongo(replica_set=True).start(folder) as server:
        server.load(dataset)
        database = server.client[DATABASE]
        database.command("collMod", TABLE, changeStreamPreAndPostImages={"enabled": True})
        with (collection := database[TABLE]).watch() as begun:
            token = begun.resume_token
        for batch in dataset.updates(writes, dataset.seed + 1):
            collection.bulk_write([UpdateOne({"_id": key}, {"$set": new}) for key, new in batch])
        server.client.admin.command("fsync")
        stage = {"$changeStream": {"fullDocumentBeforeChange": "required", "resumeAfter": token}}

        def decoded() -> Iterator[Sized]:
            """Whole batches, which is quicker than the driver's own `watch`."""
            with collection.aggregate_raw_batches([stage], batchSize=_PAGE_EVENTS) as batches:
                yield from map(decode_all, batches)

        def raw() -> Iterator[Sized]:
            with collection.aggregate_raw_batches([stage], batchSize=_PAGE_EVENTS) as batches:
                yield from (decode_all(each, DEFAULT_RAW_BSON_OPTIONS) for each in batches)

        yield server.child, {DECODED: decoded, RAW: raw}


def measure(
    dataset: Dataset, writes: int, repeats: int, scratch: Path
) -> dict[str, dict[str, list[float]]]:
    """Events a second, by form and by system. The systems take turns."""
    rates: dict[str, dict[str, list[float]]] = {DECODED: defaultdict(list), RAW: defaultdict(list)}
    with (
        machine.data_folder(scratch) as first,
        machine.data_folder(scratch) as second,
        _sherpa(dataset, writes, first) as sherpa,
        _mongo(dataset, writes, second) as mongo,
    ):
        for name, (_, readers), (other, _) in [
            ("sherpa", sherpa, mongo),
            ("mongodb", mongo, sherpa),
        ] * repeats:
            other.freeze()
            try:
                for form, reader in readers.items():
                    rates[form][name].append(_rate(reader, writes))
            finally:
                other.thaw()
    return rates


def _rate(reader: Reader, writes: int) -> float:
    began, seen = time.monotonic(), 0
    for batch in reader():
        if (seen := seen + len(batch)) >= writes or time.monotonic() > began + 300:
            break
    if seen != writes:
        raise BenchError(f"{seen:,} events came for {writes:,} writes.")
    return writes / (time.monotonic() - began)
