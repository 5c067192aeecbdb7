"""An evicted region's way back. Histories never merge: what it had not shipped goes to a report,
and then it joins under a new id."""

from sherpa.control.amendments import readmitted
from sherpa.control.region_calls import Adopt, Greet, KeepLosses, Readmit, TakeCut, WantRejoin
from sherpa.model.atlas import Atlas, Region
from sherpa.model.errors import Conflict, NotYet, SherpaError, Unavailable
from sherpa.replication.levelling import check_reachable
from sherpa.replication.losses import report_losses
from sherpa.router.directory import Directory
from sherpa.rpc.calls import ask
from sherpa.runtime.disk import Folder


async def begin(directory: Directory) -> None:
    """The region may not know yet that it was evicted."""
    if (theirs := await _survivors_atlas(directory)) is None:
        if directory.map.relations.losses is not None:
            return  # it has rejoined, and the caller wants to know how that went
        raise Conflict(
            f"Region {directory.region.name} has not been evicted. Ask the one that was."
        )
    await check_reachable(directory, theirs.active(), "Bring it back, or evict it.")
    await ask(directory.controller, Adopt(theirs, sender=0))
    await ask(directory.controller, WantRejoin())
    await directory.refresh()


async def _survivors_atlas(directory: Directory) -> Atlas | None:
    """The newest atlas in which this region is evicted. None if no peer has evicted it."""
    here, found, obstacle, heard = directory.region, [], None, False
    for peer in directory.atlas.current().values():
        if peer.name != here.name:
            try:
                atlas = (await ask(directory.abroad(peer), Greet(here.id, version=-1))).atlas
            except SherpaError as error:
                obstacle = error
                continue
            heard = True
            if (
                atlas
                and atlas.regions.get(here.id, here).fenced
                and not atlas.named(peer.name).fenced
            ):
                found.append(atlas)
    if obstacle and not heard:
        raise Unavailable(f"No other region can be reached. {obstacle}")
    return max(found, key=lambda atlas: atlas.version, default=None)


async def finish(directory: Directory, reports: Folder) -> None:
    here, ours = directory.region, directory.atlas
    theirs = await _survivors_atlas(directory)
    if theirs is None or theirs.regions[here.id].state != "evicted":
        raise NotYet("The other regions have not finished evicting this one.")
    readmit = Readmit(here.id, ours.version, ours.last_table_id, _dropped_here(ours, theirs, here))
    if theirs.named(here.name).id == here.id:  # or else the report was made before a crash
        await ask(directory.controller, TakeCut())  # after which no unit takes a write
        losses = await report_losses(directory, theirs, readmitted(theirs, readmit), reports)
        await ask(directory.controller, KeepLosses(losses))
    await ask(directory.controller, Adopt(await ask(directory.abroad(theirs.keeper), readmit), 0))


def _dropped_here(ours: Atlas, theirs: Atlas, here: Region) -> list[int]:
    """Of the tables that existed when the two sides parted."""
    lost_to_us = (ours.regions.get(region.id, region) for region in theirs.active())
    parted_at = min([ours.last_table_id, *(r.last_table_id for r in lost_to_us if r.fenced)])
    return [t for t in theirs.held_by(here) if t <= parted_at and t not in ours.tables]
