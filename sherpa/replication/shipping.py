"""Sending one peer all that this region wrote, and all that it learned from the others."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import lz4.block
import msgspec

from sherpa.control.adoption import cursor_to
from sherpa.control.region_calls import OpenGap
from sherpa.feed.feed import EVERY_TABLE, Event, Feed
from sherpa.model import keys
from sherpa.model.atlas import Atlas, Region
from sherpa.model.errors import CursorExpired, SherpaError, Unavailable
from sherpa.model.records import ABSENT
from sherpa.router.abroad import Abroad, Ship
from sherpa.router.directory import Directory
from sherpa.rpc.calls import ask
from sherpa.storage.absorbing import key_of_arrival
from sherpa.storage.calls import FindCursor, ReadLog, SaveCursor
from sherpa.storage.entries import AS_IN_RECORD, Change, Receipt
from sherpa.storage.region_calls import Arrival, Promise

type Cargo = dict[int, list[Arrival]]  # by table

_WINDOW = 128  # batches on their way from one unit
_RETRY_SECONDS = 0.2

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Cargo).decode


def unpack(call: Ship) -> Cargo:
    return _decode(lz4.block.decompress(call.packed))


class Shipper:
    def __init__(self, link: Abroad, directory: Directory, share: Callable[[str], bool]) -> None:
        self._link = link
        self._directory = directory
        self._share = share
        self.peer = link.receiver
        self._cursor = cursor_to(self.peer.id, link.sender.id)
        self.problems: dict[str, str] = {}  # by unit

    async def run(self) -> NoReturn:
        while True:
            with suppress(SherpaError):  # such as that a unit has yet to open the cursor
                try:
                    await Feed(
                        self._directory,
                        self._ship,
                        self._cursor,
                        self._share,
                        _WINDOW,
                        but_from=self.peer.id,
                    ).run()
                except CursorExpired:
                    for unit in filter(self._share, self._directory.units):
                        await self._skip_if_expired(unit)
            await asyncio.sleep(_RETRY_SECONDS)

    async def _ship(self, unit: str, events: list[Event]) -> None:
        by_table: Cargo = defaultdict(list)
        for event in events:
            if type(event) is Change:
                if event.stamp:
                    by_table[keys.table_id_of(event.key)].append(event)
            elif type(event) is Receipt:
                by_table[keys.table_id_of(key_of_arrival(event))].append(event)
        if max(by_table, default=0) > self._directory.atlas.last_table_id:
            await self._directory.refresh()
        if cargo := _cargo_for(self.peer, self._directory.atlas, by_table):
            try:
                await ask(self._link, Ship(unit, lz4.block.compress(_encode(cargo))))
            except SherpaError as error:
                self.problems[unit] = str(error)
                raise Unavailable(str(error)) from None
        self.problems.pop(unit, None)

    async def _skip_if_expired(self, unit: str) -> None:
        """The peer will repair itself from here. Until it has, the gap holds the horizon still."""
        link = self._directory.units[unit]
        try:
            await ask(link, ReadLog(await ask(link, FindCursor(self._cursor)), EVERY_TABLE, False))
        except CursorExpired:
            end = (await ask(link, Promise())).end
            await ask(self._directory.controller, OpenGap(self.peer.id))
            await ask(link, SaveCursor(self._cursor, end))


def _cargo_for(peer: Region, atlas: Atlas, by_table: Cargo) -> Cargo:
    cargo: Cargo = {}
    for table, arrivals in by_table.items():
        placement = atlas.tables.get(table)
        if placement is not None and peer.id in placement.regions:
            if placement.definition.consistency == "eventual":
                arrivals = [_bare(each) for each in arrivals if type(each) is Change]
            if arrivals:
                cargo[table] = arrivals
    return cargo


def _bare(change: Change) -> Change:
    """The receiver works out its own record, and keeps its own receipts."""
    if change.mutation.fields != AS_IN_RECORD:
        change.record = ABSENT
    change.old_values, change.receipt, change.annex, change.losers = b"", None, None, ()
    return change
