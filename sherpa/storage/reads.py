"""Serving gets and scans from committed state. Each call does a bounded amount of work."""

from xxhash import xxh3_64_digest

from sherpa.model import keys, limits
from sherpa.model.errors import ConditionFailed, NotOwner, RecordNotFound, TooLarge, excerpt
from sherpa.model.filters import compile_filter
from sherpa.model.records import fields_of, version_of
from sherpa.storage.calls import Get, GetMany, Results, Scan, Stretch
from sherpa.storage.ownership import not_owner
from sherpa.storage.state import State
from sherpa.storage.writes import needs_timeline

_STRETCH_WORK = 2000  # a few milliseconds, after which other requests get a turn


def get(state: State, call: Get) -> bytes:
    record = _find(state, call)
    if record is None:
        key = call.place[state.ownership.tables[call.table].key_at :]
        raise RecordNotFound(f"There is no record with the key {excerpt(key.decode())}.")
    return record


def get_many(state: State, call: GetMany) -> Results:
    results: Results = []
    size = 0
    for each in call.gets:
        try:
            record = _find(state, each) or b"null"
        except NotOwner:
            results.append(None)
            continue
        size += len(record)
        if size > limits.MULTIGET_REPLY_BYTES:
            raise reply_too_large()
        results.append(record)
    return results


def reply_too_large() -> TooLarge:
    megabytes = limits.MULTIGET_REPLY_BYTES // limits.MIB
    return TooLarge(f"The records come to over {megabytes} MiB. Ask for fewer keys or fields.")


def _find(state: State, call: Get) -> bytes | None:
    table = state.ownership.serving(call.table, call.place)
    record = state.rows.get(table.prefix + call.place)
    reading = call.reading
    if reading.latest or reading.min_version:
        if not table.timeline:
            raise needs_timeline("read=latest and min-version")
        if record and version_of(record) < (reading.min_version or b""):
            raise ConditionFailed(
                "The record has never had a version as late as min-version.",
                version_of(record).decode(),
            )
    if not record:
        return None
    return table.view.render(call.place[table.key_at :], record, reading.fields)


def scan(state: State, call: Scan) -> Stretch:
    span, selection = call.span, call.selection
    table = state.ownership.tables.get(call.table)
    if table is None or (shard := table.shards.first_of(span)) is None:
        raise not_owner()
    shard.requests += 1
    low, high = max(span.low, shard.start), min(span.high, shard.end)
    passes = compile_filter(selection.filter) if selection.filter else None
    hashes = selection.segment.hashes() if selection.segment else None
    key_at = keys.TABLE_ID_BYTES + table.key_at
    render, names = table.view.render, selection.fields
    found: list[bytes] = []
    records_left, bytes_left, work = call.max_records, call.max_bytes, 0

    for row_key, record in state.rows.between(
        table.prefix + low, table.prefix + high, span.descending
    ):
        if (record and (records_left == 0 or bytes_left <= 0)) or work >= _STRETCH_WORK:
            place = row_key[keys.TABLE_ID_BYTES :]
            edge = keys.just_after(place) if span.descending else place
            return Stretch(b",".join(found), len(found), work, edge)
        work += 1 + len(record) // limits.KIB
        if (
            record
            and (hashes is None or hashes.low <= xxh3_64_digest(row_key[key_at:]) < hashes.high)
            and (passes is None or passes(fields_of(record)))
        ):
            rendered = render(row_key[key_at:], record, names)
            found.append(rendered)
            records_left -= 1
            bytes_left -= len(rendered)

    rest = span.from_edge(low if span.descending else high)
    return Stretch(b",".join(found), len(found), work, None if rest.empty else rest.edge)
