"""Filling a lost unit's successor: from the archive, then from every other region. Each step can be
repeated, so a restart takes it from the top."""

from collections import defaultdict
from contextlib import suppress

from sherpa.archive.contents import Snapshot, stretches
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
from sherpa.rpc.calls import Call, Link, ask
from sherpa.storage.archive_calls import Recover, Refill, Reopen
from sherpa.storage.calls import Report
from sherpa.storage.region_calls import RaiseHorizons, Survey

_NOTHING = Snapshot(0, 0, {}, [], {}, 0)


async def rebuild(directory: Directory, stock: Stock, units: list[str]) -> None:
    """Every other unit's log must be archived first: a shard may have come from one of them.
    A repair covers a whole table, so units that were lost together are rebuilt together."""
    tables, attempt, clock_ns = directory.map.tables, directory.map.version, 0
    holders = {t.id: [u for u in units if any(s.unit == u for s in t.shards)] for t in tables}
    for unit in units:
        link, own = directory.units[unit], [t for t in tables if unit in holders[t.id]]
        empty = {t.id: t for t in own if not (await ask(link, Report(t.id))).shards}
        clock_ns = max(clock_ns, await _refill(stock, unit, link, empty, attempt))
    shared = directory.atlas.shared_by(directory.region)
    # A region that is away holds up only the tables that it shares.
    for table in sorted(tables, key=lambda each: each.id in shared):
        if links := [directory.units[unit] for unit in holders[table.id]]:
            with suppress(TableNotFound):
                await _recover(directory, links, table, clock_ns)
    for unit in units:
        await ask(directory.controller, UnitRebuilt(unit))
    await directory.refresh()


async def _refill(
    stock: Stock, unit: str, link: Link, tables: dict[int, Table], attempt: int
) -> int:
    """Returns the latest time in the archive."""
    shards = {
        n: Intervals(s for s in table.shards if s.unit == unit) for n, table in tables.items()
    }

    def wants(key: bytes) -> bool:
        own = shards.get(keys.table_id_of(key))
        return own is not None and own.holding(key[keys.TABLE_ID_BYTES :]) is not None

    # It may end after the lost log does, and then it has more.
    snapshot = stock.base or _NOTHING
    logs = stretches(snapshot, stock.contents, stock.segments)
    replay = Replay(stock.shelf, snapshot, logs, wants, until_ns=None)
    batches = in_batches(replay.rows(list(tables)))
    while tables and (batch := await stock.do(lambda: next(batches, None))):
        by_table = defaultdict[int, dict[bytes, bytes]](dict)
        for storage_key, key, value in batch.values():
            by_table[keys.table_id_of(storage_key)][key] = value
        for table, rows in by_table.items():
            await _once_there_is_room(link, Refill(tables[table], rows, attempt))
    return replay.clock_ns


async def _once_there_is_room(link: Link, call: Refill) -> None:
    while True:
        with suppress(Overloaded):  # which it says only after a wait
            return await ask(link, call)


async def _recover(directory: Directory, links: list[Link], table: Table, clock_ns: int) -> None:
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

    async def tell_each(call: Call[None]) -> None:
        for link in links:
            await ask(link, call)

    await tell_each(Recover(table, clock_ns, horizon))
    for peer in peers:
        while True:
            await tell_each(RaiseHorizons(here.id, {table.id: horizon}))
            await (repair := Repair(directory, table.id, peer, overwrite=False)).run()
            if repair.source_horizon <= horizon:
                break
            horizon = repair.source_horizon
    await tell_each(Reopen(table.id))
