"""Reading records with their fields as the bytes that are stored."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from sherpa.client import reads
from sherpa.client.blocking import Client, Table
from sherpa.client.values import Reader
from sherpa.dfs.client.places import Places
from sherpa.model.values import split_fields


class RawRecord(msgspec.Struct, gc=False):
    key: str
    fields: msgspec.Raw


_RETRY_SECONDS = 30.0  # long work should outlast the restart of a unit
_SCANNED = Reader(reads.Page[RawRecord])
_FOUND = Reader(reads.Page[RawRecord | None])


def patient_client(places: Places) -> Client:
    return Client(
        places.cluster_url, token=places.token, ca_file=places.ca_file, retry_seconds=_RETRY_SECONDS
    )


def pages_of(table: Table, **options: Any) -> Iterator[list[RawRecord]]:
    """The whole table, in storage order. A page may be empty."""
    scan = reads.scan(table, **options)
    while not scan.done:
        yield table.sockets.run(scan.next_page(_SCANNED))


def already_stored(table: Table, wanted: Mapping[str, bytes], latest: bool) -> list[str]:
    """The keys whose records have just these fields."""

    def matching(reply: bytes) -> list[str]:
        found = filter(None, _FOUND.read(reply).records)
        return [each.key for each in found if same_fields(bytes(each.fields), wanted[each.key])]

    return table.sockets.run(reads.multiget_with(table, wanted, matching, latest=latest))


def same_fields(first: bytes, second: bytes) -> bool:
    """Their order does not count. A value's spelling does, since the store keeps it."""
    return first == second or split_fields(first) == split_fields(second)
