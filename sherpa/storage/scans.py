"""Serving one stretch of a scan from committed state, with a bounded amount of work."""

from bisect import bisect_left
from itertools import accumulate

from xxhash import xxh3_64_digest

from sherpa.model import keys, limits
from sherpa.model.filters import compile_filter
from sherpa.model.records import fields_of, key_of, with_only
from sherpa.storage.calls import Scan, Selection, Stretch
from sherpa.storage.ownership import not_owner
from sherpa.storage.state import State
from sherpa.storage.store import Value

_STRETCH_WORK = 2000  # a few milliseconds at most, after which other requests get a turn
_CHUNK_ROWS = 128
_CHUNK_BYTES = limits.MIB


def scan(state: State, call: Scan) -> Stretch:
    span, selection = call.span, call.selection
    table = state.ownership.tables.get(call.table)
    if table is None or (shard := table.shards.first_of(span)) is None:
        raise not_owner()
    prefix, descending = table.prefix, span.descending
    low, high = max(span.low, shard.start), min(span.high, shard.end)
    # The request counts where it starts, as near as a place can say.
    start = high.rstrip(b"\x00\xff") if descending else low
    state.ownership.serving(call.table, start if shard.start <= start < shard.end else shard.start)
    choosy = selection is not None and (selection.filter or selection.segment)
    found: list[Value] = []
    work, bytes_left = 0, call.max_bytes
    while True:
        wanted = call.max_records - len(found)
        count = _CHUNK_ROWS if choosy else min(wanted, _CHUNK_ROWS)
        values, next_key = state.rows.first_values(prefix + low, prefix + high, descending, count)
        size = sum(map(len, values))
        if selection is not None or size > min(bytes_left, _CHUNK_BYTES):
            examined = values[: _fitting(values, min(bytes_left, _CHUNK_BYTES))]
            taken, chosen = _select(examined, selection, wanted)
            if taken < len(values):
                next_key = prefix + keys.place_of(key_of(bytes(values[taken])), table.hashed)
            work += sum(map(len, examined)) // limits.KIB
            values, size = chosen, sum(map(len, chosen))
        found += values
        work += len(values) if next_key is None and not choosy else count
        bytes_left -= size
        if next_key is None:
            rest = span.from_edge(low if descending else high)
            return Stretch(b",".join(found), len(found), work, None if rest.empty else rest.edge)
        place = next_key[keys.TABLE_ID_BYTES :]
        low, high = (low, keys.just_after(place)) if descending else (place, high)
        if len(found) == call.max_records or bytes_left <= 0 or work >= _STRETCH_WORK:
            return Stretch(b",".join(found), len(found), work, high if descending else low)


def _fitting(values: list[Value], size: int) -> int:
    """How many values it takes to reach `size` bytes."""
    return bisect_left(list(accumulate(map(len, values))), size) + 1


def _select(
    values: list[Value], selection: Selection | None, wanted: int
) -> tuple[int, list[Value]]:
    """How many values were used up in choosing `wanted` records, and those records."""
    if selection is None:
        return len(values), values
    passes = compile_filter(selection.filter) if selection.filter else None
    share = selection.segment.hashes() if selection.segment else None
    chosen: list[Value] = []
    for used, record in enumerate(map(bytes, values)):
        if share and not share.low <= xxh3_64_digest(key_of(record)) < share.high:
            continue
        if passes is None or passes(fields_of(record)):
            if len(chosen) == wanted:
                return used, chosen
            chosen.append(
                record if selection.fields is None else with_only(record, selection.fields)
            )
    return len(values), chosen
