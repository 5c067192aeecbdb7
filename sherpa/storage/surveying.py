"""Reading a range as verify and repair need it: as digests that any region can compare, or whole.

A chunk's digest is the sum of its rows', so it does not matter where another region's shards end.
"""

import asyncio

import msgspec
from xxhash import xxh3_64_digest

from sherpa.model import keys
from sherpa.model.limits import MIB
from sherpa.model.records import Stored, fields_of, version_of
from sherpa.model.values import split_fields
from sherpa.storage import receipts
from sherpa.storage.entries import Receipt
from sherpa.storage.ownership import not_owner
from sherpa.storage.region_calls import Digests, Extract, ReadReceipts, ReadRows, Survey
from sherpa.storage.state import State

_CHUNK_ROWS = 1000
_CHUNK_BYTES = 2 * MIB
_CHUNKS = 32

_in_name_order = msgspec.json.Encoder(order="sorted").encode


async def survey(state: State, call: Survey) -> Digests:
    chunks: list[tuple[bytes, int, int]] = []
    start = call.start
    while start < call.end and len(chunks) < _CHUNKS:
        if chunks and not state.ownership.holding(keys.table_prefix(call.table) + start):
            break
        part = read_rows(state, ReadRows(call.table, start, call.end, call.annexes, whole=False))
        digests = (xxh3_64_digest(place + b"".join(row)) for place, row in part.rows.items())
        records = sum(bool(record) for record, _ in part.rows.values())
        chunks.append((start := part.end, records, sum(map(int.from_bytes, digests)) % 2**64))
        await asyncio.sleep(0)
    return Digests(chunks, state.standing.horizon(call.table))


def read_rows(state: State, call: ReadRows) -> Extract:
    table = state.ownership.tables.get(call.table)
    if table is None or (shard := table.shards.holding(call.start)) is None:
        raise not_owner()
    records, end = _chunk(state, table.prefix, call.start, min(call.end, shard.end))
    annexes: dict[bytes, bytes] = {}
    if call.annexes:
        annexes, end = _chunk(state, keys.ANNEX + table.prefix, call.start, end)
    if not call.whole:
        digest = xxh3_64_digest if table.timeline else _digest_of_merged
        records = {place: digest(record) for place, record in records.items()}
    places = filter(end.__gt__, records | annexes)
    rows = {place: (records.get(place, b""), annexes.get(place, b"")) for place in places}
    return Extract(rows, end, state.standing.horizon(call.table))


def read_receipts(state: State, call: ReadReceipts) -> tuple[list[Receipt], bytes | None]:
    for low, high in receipts.ranges_within(
        keys.table_range(call.table), state.shelves(call.table)
    ):
        if call.start < high:
            rows, end = _chunk(state, b"", max(low, call.start), high)
            return [Receipt(*row) for row in rows.items()], end
    return [], None


def _chunk(
    state: State, prefix: bytes, low: bytes, high: bytes
) -> tuple[dict[bytes, bytes], bytes]:
    """The first rows of a range, without the prefix, and where they end."""
    found, next_key = state.rows.first_rows(prefix + low, prefix + high, False, _CHUNK_ROWS)
    rows: dict[bytes, bytes] = {}
    size, cut = 0, len(prefix)
    for key, value in found:
        if size >= _CHUNK_BYTES:
            return rows, key[cut:]
        if value:
            rows[key[cut:]] = bytes(value)
            size += len(value)
    return rows, next_key[cut:] if next_key else high


def _digest_of_merged(record: Stored) -> bytes:
    """Its sequence, and the order of its fields, differ from region to region."""
    return xxh3_64_digest(version_of(record) + _in_name_order(split_fields(fields_of(record))))
