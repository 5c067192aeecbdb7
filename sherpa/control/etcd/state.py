"""Leading, loading and saving in etcd.

Each write holds only while our leader's key stands and the head is the one that we last saw. So it
can be sent any number of times, and a copy that arrives late does nothing.
"""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from ssl import SSLContext
from typing import NoReturn

import msgspec

from sherpa.control.catalog import Catalog
from sherpa.control.etcd import messages
from sherpa.control.etcd.election import Election
from sherpa.control.etcd.layout import Layout, split
from sherpa.control.etcd.members import Members, NoAnswer, NoSpace
from sherpa.control.etcd.messages import Entry, Json
from sherpa.model.errors import DiskFull

_LEASE_CALL_SECONDS = 0.5  # so that a lease outlasts a silent member or two
_CATALOG_CALL_SECONDS = 2.0
_PAUSE_SECONDS = 0.1


class EtcdState:
    def __init__(
        self, urls: Sequence[str], prefix: str, region: str, name: str, tls: SSLContext | None
    ) -> None:
        self._layout = Layout(prefix, region)
        self._members = Members(urls, tls, _CATALOG_CALL_SECONDS)
        self._voters = Members(urls, tls, _LEASE_CALL_SECONDS)  # never behind a long save
        self._election = Election(self._voters, self._layout.leader, name)
        self._head_revision = 0
        self._saves = count(1)

    async def lead(self, on_waiting: Callable[[], object]) -> None:
        is_checked = False
        while True:
            for _ in self._voters.urls:
                with suppress(NoAnswer):
                    # A controller that could never take over should say so now.
                    if not is_checked and (head := await self._voters.get(self._layout.head)).entry:
                        self._layout.checked_head(head.kvs[0].value)
                        is_checked = True
                    if await self._election.try_to_win():
                        return
                    break
            on_waiting()
            await asyncio.sleep(_PAUSE_SECONDS)

    async def keep_leading(self) -> NoReturn:
        await self._election.keep()

    def may_serve(self) -> bool:
        return self._election.is_held()

    async def resign(self) -> None:
        await self._election.resign()

    async def load(self) -> Catalog | None:
        layout = self._layout
        if (entry := await self._read(layout.head)) is None:
            return None
        head, self._head_revision = layout.checked_head(entry.value), entry.mod_revision
        parts = [await self._read(layout.part(head, number)) for number in range(head.parts)]
        if None in parts and await self._read(layout.head) != entry:
            raise self._election.depose()
        return await asyncio.to_thread(layout.joined, [part.value for part in parts if part])

    async def save(self, catalog: Catalog) -> None:
        layout, parts = self._layout, await asyncio.to_thread(split, catalog)
        head = layout.new_head(self._election.term, next(self._saves), len(parts))
        encoded = msgspec.json.encode(head)
        *early, last = (messages.put(layout.part(head, n), part) for n, part in enumerate(parts))
        for part in early:
            await self._write([part], encoded)
        older = messages.delete(layout.parts, layout.part(head, 0))
        switch = [older, last, messages.put(layout.head, encoded)]
        self._head_revision = await self._write(switch, encoded)

    async def _write(self, changes: list[Json], new_head: bytes) -> int:
        """Returns the revision at which they were made."""
        unchanged = messages.modified_at(self._layout.head, self._head_revision)
        request = messages.transaction([self._election.fence(), unchanged], changes)
        may_yet_land = False
        while True:
            full = None
            try:
                if (reply := await self._members.call("kv/txn", request)).succeeded:
                    return reply.header.revision
            except NoSpace as cause:
                full = DiskFull(str(cause))
            except NoAnswer:
                may_yet_land = True
                await asyncio.sleep(_PAUSE_SECONDS)
                continue
            if (head := await self._read(self._layout.head)) and head.value == new_head:
                return head.mod_revision
            if not (full and may_yet_land):
                raise full or self._election.depose()
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _read(self, key: bytes) -> Entry | None:
        """It waits for as long as etcd is away, during which this controller stands by."""
        while True:
            with suppress(NoAnswer):
                return (await self._members.get(key)).entry
            await asyncio.sleep(_PAUSE_SECONDS)
