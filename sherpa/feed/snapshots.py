"""Filling one page of a stream's snapshot, shard after shard."""

from functools import partial

from msgspec.structs import replace

from sherpa.feed.cursors import Cursor
from sherpa.feed.pages import PAGE_BYTES, PAGE_SECONDS, PART_BYTES, PART_EVENTS, Page
from sherpa.model import keys
from sherpa.model.subscriptions import Progress
from sherpa.router.directory import Directory, Route
from sherpa.rpc.calls import ask
from sherpa.runtime.answers import now
from sherpa.storage.events import marker
from sherpa.storage.stream_calls import ReadEvents, ReadSnapshot, SnapshotPart, View


async def read_snapshot(directory: Directory, view: View, cursor: Cursor, limit: int) -> Page:
    page, room, deadline = Page(cursor, cursor), PAGE_BYTES, now() + PAGE_SECONDS
    progress = cursor.progress
    for unit, link in directory.units.items():  # which is not removed while a reader trails it
        link.send(ReadEvents(view, cursor.place_in(unit), {}, 0, 0), lambda _: None)
    while (left := limit - len(page.events)) and room > 0 and now() < deadline:
        if progress.edge == keys.LAST:
            page.events.append((b"", marker(view.name, b"snapshot_done", progress.since), ""))
            progress = Progress(progress.since, "changes")
            break
        call = ReadSnapshot(
            view,
            cursor.places,
            progress.edge,
            min(left, PART_EVENTS),
            min(room, PART_BYTES),
        )
        part = await directory.routed(view.table, partial(_ask_owner, call))
        page.events += [(place, event, "") for place, event in part.events]
        room -= sum([len(event) for _, event in part.events])
        progress = replace(progress, edge=part.edge)
    page.after = replace(cursor, progress=progress)
    return page


async def _ask_owner(call: ReadSnapshot, route: Route) -> SnapshotPart:
    return await ask(route.owner_of(call.edge), call)
