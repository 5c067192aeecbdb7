"""A survivor's record of which of an evicted region's last writes reached it.

The evicted region knows only how far its shipping was acknowledged. The ledger covers the rest, so
that when it returns it can tell exactly which writes were lost.
"""

from collections.abc import AsyncIterator

from xxhash import xxh3_64_digest

from sherpa.control.adoption import settled_cursor
from sherpa.control.region_calls import KeepLedger, Ledger, OpenGap
from sherpa.feed.feed import EVERY_TABLE
from sherpa.model.errors import CursorExpired
from sherpa.router.directory import Directory
from sherpa.rpc.calls import Link, ask
from sherpa.storage.calls import FindCursor, ReadLog, Report
from sherpa.storage.entries import Change

_DIGEST_BYTES = 8
_MOST_WRITES = 1_000_000


def digest_of(change: Change) -> bytes:
    return xxh3_64_digest(change.key + change.stamp)


def digests_in(ledger: Ledger) -> set[bytes]:
    packed = ledger.digests
    return {packed[at : at + _DIGEST_BYTES] for at in range(0, len(packed), _DIGEST_BYTES)}


async def draw(directory: Directory, evicted: int) -> None:
    digests, complete = bytearray(), True
    async for change in _unsettled(directory):
        if change is None or change.repair or len(digests) >= _MOST_WRITES * _DIGEST_BYTES:
            complete = False
        elif change.origin == evicted:
            digests += digest_of(change)
    reports = [await ask(unit, Report()) for unit in directory.units.values()]
    ledger = Ledger(bytes(digests), complete, max(report.horizon for report in reports))
    await ask(directory.controller, KeepLedger(evicted, ledger))


async def share_repairs(directory: Directory) -> None:
    """Repaired rows are not shipped. If some may have reached only this region, and from one that
    is now evicted, the peers must repair themselves from here."""
    async for change in _unsettled(directory):
        if change is None or change.repair:
            for peer in directory.atlas.peers_of(directory.region):
                await ask(directory.controller, OpenGap(peer.id))
            return


async def changes_after(unit: Link, cursors: list[str]) -> AsyncIterator[Change]:
    """Those that the slowest of the cursors has yet to pass."""
    position = min([await ask(unit, FindCursor(name)) for name in cursors])
    while True:
        part = await ask(unit, ReadLog(position, EVERY_TABLE, wait=False))
        for entry in (entry for batch in part.batches for entry in batch.entries):
            if isinstance(entry, Change):
                yield entry
        if part.at_end:
            return
        position = part.position


async def _unsettled(directory: Directory) -> AsyncIterator[Change | None]:
    """None stands for changes that have left the log."""
    await directory.refresh()
    for unit in directory.units.values():
        try:
            async for change in changes_after(unit, [settled_cursor(directory.region.id)]):
                yield change
        except CursorExpired:
            yield None
