"""A survivor's record of which of an evicted region's last writes reached it.

The evicted region knows only how far its shipping was acknowledged. The ledger covers the rest, so
that when it returns it can tell exactly which writes were lost.
"""

from collections.abc import AsyncIterator

from xxhash import xxh3_64_digest

from sherpa.control.adoption import settled_cursor
from sherpa.control.region_calls import KeepLedger, Ledger
from sherpa.feed.feed import EVERY_TABLE
from sherpa.model.errors import CursorExpired
from sherpa.router.directory import Directory
from sherpa.rpc.calls import Link, ask
from sherpa.storage.calls import FindCursor, ReadLog
from sherpa.storage.entries import Change

_DIGEST_BYTES = 8
_MOST_WRITES = 1_000_000


def digest_of(change: Change) -> bytes:
    return xxh3_64_digest(change.key + change.stamp)


def digests_in(ledger: Ledger) -> set[bytes]:
    packed = ledger.digests
    return {packed[at : at + _DIGEST_BYTES] for at in range(0, len(packed), _DIGEST_BYTES)}


async def draw(directory: Directory, evicted: int) -> None:
    await directory.refresh()
    digests, complete = bytearray(), True
    for unit in directory.units.values():
        try:
            async for change in writes_after(unit, [settled_cursor(directory.region.id)], evicted):
                if len(digests) < _MOST_WRITES * _DIGEST_BYTES:
                    digests += digest_of(change)
                else:
                    complete = False
        except CursorExpired:
            complete = False
    await ask(directory.controller, KeepLedger(evicted, Ledger(bytes(digests), complete)))


async def writes_after(unit: Link, cursors: list[str], origin: int) -> AsyncIterator[Change]:
    """The writes from one region that the slowest of the cursors has yet to pass."""
    position = min([await ask(unit, FindCursor(name)) for name in cursors])
    while True:
        part = await ask(unit, ReadLog(position, EVERY_TABLE, wait=False))
        for entry in (entry for batch in part.batches for entry in batch.entries):
            if isinstance(entry, Change) and entry.stamp and entry.origin == origin:
                yield entry
        if part.at_end:
            return
        position = part.position
