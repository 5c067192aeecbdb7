"""A region's door. Every call to or from another region passes here, so here a link is paused."""

import asyncio
from collections import defaultdict
from typing import Any

import msgspec

from sherpa.control import region_calls
from sherpa.model.atlas import Region
from sherpa.model.errors import NotYet, SherpaError, TableNotFound, Unavailable
from sherpa.replication import ledgers, shipping
from sherpa.router import abroad, confirming, placed
from sherpa.router.abroad import Envelope, Ship
from sherpa.router.directory import Directory
from sherpa.rpc.calls import Call, Unreachable, ask
from sherpa.runtime.answers import now
from sherpa.storage.calls import GetMany, WriteMany
from sherpa.storage.region_calls import TAKEN, Absorb, ReadReceipts, ReadRows, Survey

# All that an evicted region may do: learn of it, and come back.
_ALWAYS_HEARD = region_calls.Greet, region_calls.GetLedger, region_calls.Readmit

_encode = msgspec.msgpack.Encoder().encode


class Gateway:
    def __init__(self, directory: Directory, number: int) -> None:
        self._directory = directory
        self._number = number
        self._streams: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def carry(self, envelope: Envelope) -> bytes:
        directory, here = self._directory, self._directory.region
        outward = envelope.receiver.name != here.name
        peer = envelope.receiver if outward else envelope.sender
        if peer.name in directory.map.relations.paused:
            raise Unavailable(f"{here.name} has paused its link with {peer.name}.")
        try:
            if outward:
                return await self._send_on(envelope)
            if not isinstance(envelope.call, _ALWAYS_HEARD):
                self._check(envelope.sender, envelope.receiver)
            return _encode(await self._serve(envelope.sender, envelope.call))
        except Unreachable as cause:  # which the caller's router may retry
            raise NotYet(f"Region {envelope.receiver.name} cannot be reached: {cause}") from None

    async def _send_on(self, envelope: Envelope) -> bytes:
        if not (gateways := self._directory.gateways(envelope.receiver.name)):
            raise Unreachable("It is not running.")
        return await ask(gateways[self._number % len(gateways)], envelope)

    def _check(self, sender: Region, receiver: Region) -> None:
        """Units keep the fence that counts. This one spares them, and guards the controller."""
        known, here = self._directory.atlas.regions.get(sender.id), self._directory.region
        if known is not None and (known.fenced or known.name != sender.name):
            raise Unavailable(f"Region {sender.name} has been evicted.")
        if receiver.id != here.id or here.fenced:
            raise NotYet(f"Region {here.name} has been evicted.")

    async def _serve(self, sender: Region, call: Call[Any]) -> object:
        directory = self._directory
        match call:
            case Ship():
                await self._take(sender, call)
                return None
            case GetMany() | WriteMany():
                return await placed.serve(directory, call)
            case Absorb():
                return await confirming.await_here(directory, call)
            case Survey() | ReadRows():
                return await directory.routed(
                    call.table, lambda r: ask(r.owner_of(call.start), call)
                )
            case abroad.ListUnits():
                await directory.refresh()
                return list(directory.units)
            case ReadReceipts():
                unit = directory.units.get(call.unit)
                return await ask(unit, call) if unit else ([], None)
            case abroad.ShareRepairs():
                await ledgers.share_repairs(directory)
                return None
            case abroad.DrawLedger(region):
                await ledgers.draw(directory, region)
                return None
        answer = await ask(directory.controller, call)
        if not isinstance(call, region_calls.Greet | region_calls.FindLaggards):
            await directory.refresh_if_possible()
        return answer

    async def _take(self, sender: Region, call: Ship) -> None:
        """A batch that fails is sent again with all that followed it, so none need wait here."""
        stale_at = now() + call.seconds
        async with self._streams[call.stream]:
            if now() > stale_at:
                raise Unavailable(f"{self._directory.region.name} is slow to take writes.")
            for table, arrivals in shipping.unpack(call).items():
                try:
                    results = await placed.serve(
                        self._directory, Absorb(sender.id, table, arrivals)
                    )
                except TableNotFound:
                    continue
                if refusal := next(filter(TAKEN.__ne__, results), None):
                    raise placed.error_in(refusal) or self._lacking(table)

    def _lacking(self, table: int) -> SherpaError:
        placement = self._directory.atlas.tables.get(table)
        return Unavailable(
            f"{self._directory.region.name} lacks a write that a later one follows. If that lasts, "
            f"run `sherpa repair {placement.name if placement else 'TABLE'}` there."
        )
