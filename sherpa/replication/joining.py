"""A new region's way in: a copy, then the changes made meanwhile, and only then clients."""

from contextlib import suppress

from sherpa.control.region_calls import Advance, Settle, TakeCut
from sherpa.model.atlas import Region
from sherpa.model.errors import TableNotFound
from sherpa.replication.levelling import level, offer, spread
from sherpa.replication.repairing import Repair
from sherpa.router.directory import Directory
from sherpa.rpc.calls import ask


async def copy(directory: Directory) -> None:
    """Levelling the others opens their cursors for us, and puts all that precedes those into
    every copy. No region raises its horizon while one is joining."""
    atlas, here = directory.atlas, directory.region
    await spread(directory, atlas, atlas.active())
    cuts = await level(directory, atlas.active())
    # Above any horizon that they may hold, however slow our clocks are.
    await ask(directory.controller, TakeCut(min(cut.latest_ns for cut in cuts)))
    for table, placement in atlas.held_by(here).items():
        sources = [region for region in atlas.holders_of(placement) if region.state == "active"]
        if sources:  # or else ours is the only copy
            repair = Repair(directory, table, sources[0], overwrite=True)
            with suppress(TableNotFound):
                await repair.run()
                await ask(directory.controller, Settle(here.id, {table: repair.source_horizon}, {}))
    await _advance(directory, here)


async def catch_up(directory: Directory) -> None:
    atlas, here = directory.atlas, directory.region
    await spread(directory, atlas, atlas.active())
    await level(directory, atlas.active())
    await _advance(directory, here)


async def _advance(directory: Directory, here: Region) -> None:
    keeper = directory.controller_of(directory.atlas.keeper)
    atlas = await ask(keeper, Advance(here.id, here.state))
    await offer(directory, atlas, here)
