"""Taking a snapshot of every table. It pins nothing, and goes on through moves."""

import asyncio
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from sherpa.archive.contents import Rows, Snapshot
from sherpa.archive.copying import SEGMENT_BYTES
from sherpa.archive.shelf import store
from sherpa.archive.stock import Stock
from sherpa.control.stream_calls import TakeMoment
from sherpa.model import keys
from sherpa.model.errors import TableNotFound
from sherpa.model.stamps import time_ns_of
from sherpa.router.directory import Directory, Route
from sherpa.rpc.calls import ask
from sherpa.runtime.answers import now
from sherpa.storage.region_calls import Extract, ReadRows


async def take_snapshot(directory: Directory, stock: Stock) -> None:
    known = [*directory.map.retired, *directory.map.members]
    # A drop is in the atlas before it is in any log, so a table can take writes after it has left.
    held = {table for table, life in stock.contents.tables.items() if not life.dropped_ns}
    held |= directory.atlas.tables.keys()
    moment = await ask(directory.controller, TakeMoment())
    starts = {unit: position.offset for unit, position in moment.starts.items()}
    retired = [unit for unit in known if unit not in starts]
    snapshot = Snapshot(time_ns_of(moment.sequence), 0, starts, retired, {}, 0)
    await directory.refresh()  # a table that is not in this map had no writes before the moment
    size = 0
    for table in directory.map.tables:
        with suppress(TableNotFound):
            size += await _copy_table(directory, stock, snapshot, table.id)
    ended_ns = time_ns_of((await ask(directory.controller, TakeMoment())).sequence)
    await directory.refresh()
    dropped = sorted(held - snapshot.parts.keys() - directory.atlas.tables.keys())
    whole = replace(snapshot, ended_ns=ended_ns, size=size, dropped=dropped)
    await stock.amend(lambda contents: contents.snapshots.append(whole))


async def _copy_table(directory: Directory, stock: Stock, snapshot: Snapshot, table: int) -> int:
    async def read(start: bytes, route: Route) -> Extract:
        return await ask(route.owner_of(start), ReadRows(table, start, keys.LAST, True, whole=True))

    rows: Rows = []
    edge, held, parts, size = keys.FIRST, 0, 0, 0
    while edge < keys.LAST:
        began = now()
        extract = await directory.routed(table, partial(read, edge))
        await asyncio.sleep(now() - began)  # half of the unit's time is left for its clients
        rows += [(place, *row) for place, row in extract.rows.items()]
        edge, held = extract.end, held + sum(len(r) + len(a) for r, a in extract.rows.values())
        if rows and (held >= SEGMENT_BYTES or edge >= keys.LAST):
            size += await stock.do(
                partial(store, stock.shelf, snapshot.part_name(table, parts), rows)
            )
            rows, held, parts = [], 0, parts + 1
    snapshot.parts[table] = parts  # only now, or a table dropped midway would seem whole
    return size
