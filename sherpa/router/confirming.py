"""Waiting until a second region has a write: this one, if it was forwarded, or else any peer."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from copy import copy
from functools import partial

from sherpa.model import keys
from sherpa.model.atlas import Region
from sherpa.model.errors import OutcomeUnknown, SherpaError
from sherpa.router import placed
from sherpa.router.directory import Directory
from sherpa.rpc.calls import ask
from sherpa.runtime.answers import now
from sherpa.storage.calls import Write
from sherpa.storage.region_calls import EARLY, TAKEN, Absorb, Arrival, Expected, Verdict

_WAIT_SECONDS = 4.0
_FIRST_PAUSE_SECONDS = 0.002
_LONGEST_PAUSE_SECONDS = 0.1
_AT_GATEWAY_SECONDS = 1.0

type Send = Callable[[Absorb], Awaitable[Sequence[bytes | None]]]


def witnesses(directory: Directory, table_id: int) -> list[Region]:
    placement = directory.atlas.tables.get(table_id)
    holders = directory.atlas.holders_of(placement) if placement else []
    return [r for r in holders if r.state == "active" and r.id != directory.region.id]


async def confirm(
    directory: Directory, master: int, writes: Sequence[Write], verdicts: dict[int, Verdict]
) -> dict[int, SherpaError]:
    """Returns an error for each write that was not seen to arrive."""
    table, here = writes[next(iter(verdicts))].table, directory.region
    prefix = keys.table_prefix(table)
    missing: dict[int, Arrival] = {
        index: verdict.change or Expected(prefix + writes[index].place, verdict.stamp)
        for index, verdict in verdicts.items()
        if verdict.stamp
    }
    ways: list[Send]
    if master == here.id:
        ways = [partial(_ask_peer, directory, peer) for peer in witnesses(directory, table)]
        doubt = f"The write was made in {here.name}, but no other region has confirmed it."
    else:
        ways = [partial(placed.serve, directory)]
        doubt = f"The record's master made the write, but it has not reached {here.name}."
    offers = [
        asyncio.create_task(_offer(way, master, table, missing, _WAIT_SECONDS)) for way in ways
    ]
    try:
        if offers:
            await asyncio.wait(offers, timeout=_WAIT_SECONDS, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for offer in offers:
            offer.cancel()
    return dict.fromkeys(missing, OutcomeUnknown(f"{doubt} Retry with the same Idempotency-Key."))


async def await_here(directory: Directory, call: Absorb) -> list[bytes]:
    """For a peer that asks: waiting here spares it round trips."""
    missing = dict(enumerate(call.arrivals))
    here = partial(placed.serve, directory)
    await _offer(here, call.sender, call.table, missing, _AT_GATEWAY_SECONDS)
    return [EARLY if index in missing else TAKEN for index in range(len(call.arrivals))]


async def _ask_peer(directory: Directory, peer: Region, call: Absorb) -> Sequence[bytes | None]:
    return await ask(directory.abroad(peer), call)


async def _offer(
    send: Send, sender: int, table: int, missing: dict[int, Arrival], seconds: float
) -> None:
    """Takes from `missing` whatever arrives."""
    deadline, pause = now() + seconds, _FIRST_PAUSE_SECONDS
    while missing and now() < deadline:
        indexes = list(missing)
        with suppress(SherpaError):
            # Copies, since a unit in this process alters the changes that it logs.
            results = await send(Absorb(sender, table, [copy(missing[n]) for n in indexes]))
            for index, result in zip(indexes, results, strict=True):
                if result == TAKEN:
                    missing.pop(index, None)
        if missing:
            await asyncio.sleep(pause)
            pause = min(1.5 * pause, _LONGEST_PAUSE_SECONDS)
