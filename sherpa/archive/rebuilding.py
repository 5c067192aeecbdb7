"""Filling a lost unit's successor: from the archive, then from every other region. Each step can be
repeated, so a restart takes it from the top."""

from collections import defaultdict
from contextlib import suppress

from sherpa.archive.contents import Snapshot
from sherpa.archive.replay import Replay, in_batches
from sherpa.archive.stock import Stock
from sherpa.control.calls import UnitRebuilt
from sherpa.model import keys
from sherpa.model.errors import Overloaded, TableNotFound
from sherpa.model.intervals import Intervals
from sherpa.model.tables import Table
from sherpa.replication.comparing import Comparison
from sherpa.replication.repairing import Repair
from sherpa.router.directory import Directory
from sherpa.rpc.calls import Link, ask
from sherpa.storage.archive_calls import Recover, Refill, Reopen
from sherpa.storage.calls import Report
from sherpa.storage.region_calls import RaiseHorizons, Survey

_NOTHING = Snapshot(0, 0, {}, [], {}, 0)


async def rebuild(directory: Directory, stock: Stock, unit: str) -> None:
    """Every other unit's log must be archived first: a shard may have come from one of them."""
    link = directory.units[unit]
    tables = [t for t in directory.map.tables if any(shard.unit == unit for shard in t.shards)]
    empty = [table for table in tables if not (await ask(link, Report(table.id))).shards]
    clock_ns = await _refill(stock, unit, link, {table.id: table for table in empty})
    shared = directory.atlas.shared_by(directory.region)
    # A region that is away holds up only the tables that it shares.
    for table in sorted(tables, key=lambda each: each.id in shared):
        with suppress(TableNotFound):
            await _recover(directory, link, table, clock_ns)
    await ask(directory.controller, UnitRebuilt(unit))
    await directory.refresh()


async def _refill(stock: Stock, unit: str, link: Link, tables: dict[int, Table]) -> int:
    """Returns the latest time in the archive."""
    shards = {
        n: Intervals(s for s in table.shards if s.unit == unit) for n, table in tables.items()
    }

    def wants(key: bytes) -> bool:
        own = shards.get(keys.table_id_of(key))
        return own is not None and own.holding(key[keys.TABLE_ID_BYTES :]) is not None

    # It may end after the lost log does, and then it has more.
    snapshot = stock.contents.snapshots[-1] if stock.contents.snapshots else _NOTHING
    segments = {name: list(own) for name, own in stock.segments.items()}
    replay = Replay(stock.shelf, snapshot, segments, wants, until_ns=None)
    batches = in_batches(replay.rows(list(tables)))
    while tables and (batch := await stock.do(lambda: next(batches, None))):
        by_table = defaultdict[int, dict[bytes, bytes]](dict)
        for storage_key, key, value in batch.values():
            by_table[keys.table_id_of(storage_key)][key] = value
        for table, rows in by_table.items():
            await _once_there_is_room(link, Refill(tables[table], rows))
    return replay.clock_ns


async def _once_there_is_room(link: Link, call: Refill) -> None:
    while True:
        with suppress(Overloaded):  # which it says only after a wait
            return await ask(link, call)


async def _recover(directory: Directory, link: Link, table: Table, clock_ns: int) -> None:
    """The horizon is the peers'. Below it they may have forgotten a delete that the unit lost, so
    there a record that they lack must go."""
    atlas, here = directory.atlas, directory.region
    holders = atlas.holders_of(atlas.tables[table.id]) if table.id in atlas.tables else []
    peers = [region for region in holders if region.state == "active" and region.id != here.id]
    horizon, glance = b"", Survey(table.id, keys.FIRST, keys.just_after(keys.FIRST), False)
    for peer in peers:
        horizon = max(
            horizon, (await Comparison(directory, table.id, peer, False).ask_there(glance)).horizon
        )
    await ask(link, Recover(table, clock_ns, horizon))
    for peer in peers:
        while True:
            await ask(link, RaiseHorizons(here.id, {table.id: horizon}))
            await (repair := Repair(directory, table.id, peer, overwrite=False)).run()
            if repair.source_horizon <= horizon:
                break
            horizon = repair.source_horizon
    await ask(link, Reopen(table.id))
