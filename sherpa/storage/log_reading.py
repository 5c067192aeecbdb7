"""Serving the log to its readers: moves and feeds. They see only what has committed."""

import asyncio
from contextlib import suppress

from sherpa.log.log import Log
from sherpa.model.errors import CursorExpired, NotFound
from sherpa.model.keys import KeyRange, table_prefix
from sherpa.model.limits import KIB, MIB
from sherpa.model.stamps import time_ns_of
from sherpa.model.subscriptions import table_of_cursor
from sherpa.storage import receipts
from sherpa.storage.bookmarks import Place, furthest
from sherpa.storage.calls import LogBatch, LogPart, ReadLog
from sherpa.storage.committer import Committer
from sherpa.storage.entries import (
    AnnexSet,
    Change,
    Entry,
    HandedIn,
    HandedOut,
    Receipt,
    TableDropped,
    decode_entries,
)
from sherpa.storage.state import State
from sherpa.storage.stream_calls import View

_PART_BYTES = MIB
_WAIT_SECONDS = 1.0


async def read_log(state: State, log: Log, committer: Committer, call: ReadLog) -> LogPart:
    if call.wait and call.after.offset >= state.position.offset:
        with suppress(TimeoutError):
            async with asyncio.timeout(_WAIT_SECONDS):
                await committer.next_commit()
    end, position, batches = state.position, call.after, []
    for payload, position in await log.read(call.after.offset, _PART_BYTES):
        if entries := [each for each in decode_entries(payload) if _concerns(each, call.rows)]:
            if call.but_from:  # the batch stays, so that its reader knows to move its cursor
                entries = [e for e in entries if type(e) is not Change or e.origin != call.but_from]
            batches.append(LogBatch(entries, position))
    return LogPart(batches, position, at_end=position.offset >= end.offset)


def cursor_place(state: State, name: str) -> Place:
    if name not in state.bookmarks.cursors:
        raise NotFound(f"There is no cursor {name!r}.")
    place = state.bookmarks.cursors[name]
    return (
        furthest(place, Place(state.position))
        if state.bookmarks.is_idle_subscription(name)
        else place
    )


def place_of_reader(state: State, view: View, place: Place) -> Place:
    """A subscription's reader goes on from its last commit, unless that would skip events that are
    after its own place."""
    if place.position > state.position or place.position.offset > state.position.offset:
        raise CursorExpired("The cursor is ahead of the log, which was restored from a copy.")
    if view.kept_as is not None:
        committed = cursor_place(state, view.kept_as)
        if not place.passed or committed.passed <= place.passed:
            place = furthest(place, committed)
    return Place(place.position, max(place.passed, view.since))


async def lag_seconds(state: State, log: Log, name: str) -> float | None:
    """The age of the first change that a cursor has yet to pass. None if that has left the log."""
    (position, passed), table = cursor_place(state, name), table_of_cursor(name)
    prefix = b"" if table is None else table_prefix(table)
    if table in state.bookmarks.tables:
        position = max(position, state.bookmarks.tables[table].start)
    with suppress(CursorExpired):
        while position < state.bookmarks.end_of_news(table):
            batches = await log.read(position.offset, 64 * KIB)
            for entry in (entry for payload, _ in batches for entry in decode_entries(payload)):
                if (
                    type(entry) is Change
                    and entry.sequence > passed
                    and entry.key.startswith(prefix)
                ):
                    return (state.clock.peek_ns() - time_ns_of(entry.sequence)) / 1e9
            position = batches[-1][1]
        return 0
    return None


def _concerns(entry: Entry, rows: KeyRange) -> bool:
    """Copied rows are never shown: they are no news."""
    if type(entry) is Change or type(entry) is AnnexSet:
        return rows[0] <= entry.key < rows[1]
    if isinstance(entry, Receipt):
        return rows[0] <= receipts.storage_key_of(entry) < rows[1]
    return isinstance(entry, HandedOut | HandedIn | TableDropped)
