"""A subscription's cursor. The controller keeps its progress, and each unit its place in that
unit's log, so readers of different units can commit apart."""

import asyncio
from functools import partial

from msgspec.structs import astuple

from sherpa.control.stream_calls import SaveProgress
from sherpa.feed.cursors import Cursor
from sherpa.feed.pages import Wish
from sherpa.model.errors import BadRequest, Conflict, NotFound, NotYet, excerpt
from sherpa.model.subscriptions import Subscription
from sherpa.router.directory import Directory
from sherpa.rpc.calls import ask
from sherpa.rpc.retries import persistently
from sherpa.storage.calls import SaveCursor
from sherpa.storage.region_calls import MeasureLag
from sherpa.storage.stream_calls import FindPlace


async def current(directory: Directory, table: str, name: str) -> Subscription:
    """From the map in hand if the controller is down."""
    await directory.refresh_if_possible()
    if known := directory.subscriptions.get((table, name)):
        return known
    await persistently(partial(directory.current_route, table))
    raise NotFound(f"Table {table!r} has no subscription {excerpt(name)} in this region.")


async def resume(
    directory: Directory, wish: Wish, cursor: Cursor | None
) -> tuple[Subscription | None, Cursor]:
    """The subscription and where to read it. None if it has passed to a new table of that name."""
    assert wish.subscription is not None
    known = await covering(directory, wish.table, wish.subscription, cursor)
    if cursor and cursor.table != known.table:
        return None, cursor
    if known.topic != wish.topic:
        raise Conflict(
            f"Subscription {known.name!r} has topic {known.topic!r}. Only its notifier reads a "
            "subscription with a topic, since whatever another committed would never be published."
        )
    is_waiting = (
        cursor and wish.segment and wish.segment.number and cursor.progress.stage != "changes"
    )
    if cursor and cursor.subscription == known.number and not is_waiting:
        return known, cursor
    if not known.progress.since:
        known = await persistently(partial(_once_open, directory, known))
    from_commit = known.progress.stage == "changes"
    return known, Cursor(known.table, known.hashed, known.progress, {}, known.number, from_commit)


async def commit(directory: Directory, known: Subscription, cursor: Cursor) -> None:
    """A cursor only moves forward, so one from before a gap changes nothing."""

    async def save(unit: str) -> None:
        if link := directory.units.get(unit):
            await ask(link, SaveCursor(known.cursor, *cursor.places[unit]))

    if cursor.subscription == known.number:
        await asyncio.gather(*(persistently(partial(save, unit)) for unit in cursor.places))
        if cursor.progress != known.progress:
            progress = SaveProgress(known.number, cursor.progress)
            await persistently(partial(ask, directory.controller, progress))


async def lag_seconds(directory: Directory, cursor: str) -> float | None:
    """The age of the oldest change that a named cursor has yet to pass. None if it is overrun."""
    call = MeasureLag(cursor)
    lags = await asyncio.gather(*(ask(unit, call) for unit in directory.units.values()))
    return None if None in lags else round(max(filter(None, lags), default=0.0), 3)


async def has_committed(directory: Directory, known: Subscription) -> bool:
    """Whether any event has been, other than a gap."""
    since, stage, edge = astuple(known.progress)
    if stage != "changes":
        return bool(edge)
    if known.start == "snapshot" or known.number != known.first_number:
        return True
    call = FindPlace(known.cursor)
    places = await asyncio.gather(*(ask(unit, call) for unit in directory.units.values()))
    return any(place.passed > since for place in places)


async def covering(
    directory: Directory, table: str, name: str, cursor: Cursor | None
) -> Subscription:
    """The subscription, from a map that is no older than the cursor."""
    known = directory.subscriptions.get((table, name))
    if known is None or cursor is None or cursor.subscription > known.number:
        known = await current(directory, table, name)
    numbers = range(known.first_number, known.number + 1)
    if cursor and cursor.table == known.table and cursor.subscription not in numbers:
        raise BadRequest(
            f"The cursor is not from subscription {name!r}, or that was deleted since. "
            "Read it without one, to start from its last commit."
        )
    return known


async def _once_open(directory: Directory, known: Subscription) -> Subscription:
    known = await current(directory, known.table_name, known.name)
    if not known.progress.since:
        raise NotYet(f"Subscription {known.name!r} starts once every unit is up. Retry shortly.")
    return known
