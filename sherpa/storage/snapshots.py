"""A unit's side of a snapshot. Nothing is pinned for it, so it can go on anywhere, at any time.

If little has been logged since the stream's moment, those changes are undone, and the records are
as they were then. Otherwise they are as they are now. Either way an event's sequence is at or above
every change that it holds, and below every other.
"""

from contextlib import suppress
from functools import partial

from sherpa.log.format import START, Position
from sherpa.log.log import Log
from sherpa.model import keys
from sherpa.model.errors import CursorExpired
from sherpa.model.limits import MIB
from sherpa.model.stamps import stamp_at, time_ns_of
from sherpa.runtime.answers import answer_to
from sherpa.storage.bookmarks import Place
from sherpa.storage.committer import Committer
from sherpa.storage.entries import Change, HandedIn, decode_entries
from sherpa.storage.events import EventWriter
from sherpa.storage.log_reading import place_of_reader
from sherpa.storage.state import State
from sherpa.storage.stream_calls import ReadSnapshot, SnapshotPart

UNDO_BYTES = 4 * MIB  # every part reads this much log again


async def read_snapshot(
    state: State, log: Log, committer: Committer, unit: str, call: ReadSnapshot
) -> SnapshotPart:
    view = call.view
    start = place_of_reader(state, view, call.places.get(unit, Place(START, view.since))).position
    undone = await _first_changes(state, log, start, call)
    while undone is None and _has_unsettled_clock(state, committer):
        await answer_to(partial(committer.after_commit, None))
    sequence = stamp_at(state.settled_ns, state.clock.region) if undone is None else view.since
    table = state.ownership.serving(call.view.table, call.edge)
    shard = table.shards.holding(call.edge)
    assert shard is not None
    low, high = table.prefix + call.edge, table.prefix + shard.end
    stored, next_key = state.rows.first_rows(low, high, False, call.max_events)
    writer, rows, high = (
        EventWriter(call.view, state.standing.atlas),
        dict(stored),
        next_key or high,
    )
    for key, change in (undone or {}).items():
        if low <= key < high:
            rows[key] = writer.record_before(change)
    events: list[tuple[bytes, bytes]] = []
    room = call.max_bytes
    for key in sorted(rows):
        if room <= 0 or len(events) == call.max_events:
            high = key
            break
        if record := rows[key]:
            events.append((key[keys.TABLE_ID_BYTES :], writer.of_record(bytes(record), sequence)))
            room -= len(events[-1][1])
    return SnapshotPart(events, high[keys.TABLE_ID_BYTES :])


async def _first_changes(
    state: State, log: Log, start: Position, call: ReadSnapshot
) -> dict[bytes, Change] | None:
    """Each record's first change after the moment. None if that is too much work, or some of them
    are in another unit's log."""
    table, prefix = call.view.table, keys.table_prefix(call.view.table)
    if table in state.bookmarks.tables:
        start = max(start, state.bookmarks.tables[table].start)
    position, found = start, dict[bytes, Change]()
    with suppress(CursorExpired):
        while position < (end := state.bookmarks.end_of_news(table)):
            if end.offset - start.offset > UNDO_BYTES:
                return None
            batches = await log.read(position.offset, MIB)
            position = batches[-1][1]
            for payload, _ in batches:
                for entry in decode_entries(payload):
                    if type(entry) is Change:
                        if entry.sequence > call.view.since and entry.key.startswith(prefix):
                            found.setdefault(entry.key, entry)
                    elif type(entry) is HandedIn and entry.table == table:
                        return None
        return found
    return None


def _has_unsettled_clock(state: State, committer: Committer) -> bool:
    """A handover brings another unit's clock, which may be ahead of the writes under way."""
    pending = (each.sequence for each in committer.uncommitted() if type(each) is Change)
    return (first := next(pending, None)) is not None and time_ns_of(first) <= state.settled_ns
