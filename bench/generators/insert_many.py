"""Loads one share of a JSON Lines file into MongoDB: URI DATABASE.COLLECTION FILE SHARES SHARE."""

import sys
from collections.abc import Iterator
from itertools import batched
from pathlib import Path
from typing import Any

import msgspec
from pymongo import MongoClient

_BATCH_RECORDS = 5000


def _lines_of(path: Path, shares: int, share: int) -> Iterator[bytes]:
    size = path.stat().st_size
    start, end = size * share // shares, size * (share + 1) // shares
    with path.open("rb", buffering=2**20) as file:
        file.seek(max(start - 1, 0))
        at = start - 1 + len(file.readline()) if start else 0
        while at < end:
            at += len(line := file.readline())
            yield line


def main(uri: str, namespace: str, path: str, shares: str, share: str) -> None:
    database, _, collection = namespace.partition(".")
    records = map(msgspec.json.Decoder().decode, _lines_of(Path(path), int(shares), int(share)))
    with MongoClient[dict[str, Any]](uri) as client:
        for batch in batched(records, _BATCH_RECORDS, strict=False):
            documents = [{"_id": record["key"], **record["fields"]} for record in batch]
            client[database][collection].insert_many(documents, ordered=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
