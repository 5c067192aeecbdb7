"""The controller that leads is the one whose lease holds the leader's key."""

import asyncio
from contextlib import suppress
from typing import NoReturn

from sherpa.control.etcd import messages
from sherpa.control.etcd.members import Members, NoAnswer
from sherpa.control.etcd.messages import Json
from sherpa.model.errors import Deposed
from sherpa.runtime.clocks import steady

LEASE_SECONDS = 2  # the least that etcd grants, unless it is tuned
_RENEW_SECONDS = 0.4
_RETRY_SECONDS = 0.05
_TRUSTED_SHARE = 0.9  # of a lease, since etcd's clock may run faster than ours


class Election:
    def __init__(self, members: Members, key: bytes, name: str) -> None:
        self.term = 0  # the revision at which we made the key
        self._members = members
        self._key = key
        self._name = name
        self._lease = 0
        self._good_until = 0.0
        self._deposed = asyncio.Event()

    def is_held(self) -> bool:
        return bool(self.term) and not self._deposed.is_set() and steady() < self._good_until

    def fence(self) -> Json:
        return messages.created_at(self._key, self.term)

    async def try_to_win(self) -> bool:
        leader = (await self._members.get(self._key)).entry
        if leader is None:
            sent_at = steady()
            granted = await self._members.call("lease/grant", {"TTL": LEASE_SECONDS})
            self._lease = granted.lease
            self._extend(sent_at, granted.seconds)
            claim = messages.put(self._key, self._name.encode(), self._lease)
            vacant = messages.created_at(self._key, 0)
            await self._members.call("kv/txn", messages.transaction([vacant], [claim]))
            leader = (await self._members.get(self._key)).entry
        # This also finds a claim whose reply was lost.
        if leader and self._lease and leader.lease == self._lease:
            self.term = leader.create_revision
        return bool(self.term)

    async def keep(self) -> NoReturn:
        while not self._deposed.is_set():
            pause = _RETRY_SECONDS
            with suppress(NoAnswer):
                pause = _RENEW_SECONDS if await self._renew() else pause
            with suppress(TimeoutError):
                await asyncio.wait_for(self._deposed.wait(), pause)
        raise self.depose()

    def depose(self) -> Deposed:
        self._deposed.set()
        return Deposed(f"{self._name} has lost its lease in etcd, and no longer leads.")

    async def resign(self) -> None:
        self.depose()
        for _ in self._members.urls if self._lease else ():
            with suppress(NoAnswer):  # then the lease runs out by itself
                await self._members.call("lease/revoke", {"ID": str(self._lease)})
                return

    async def _renew(self) -> bool:
        sent_at = steady()
        renewed = await self._members.call("lease/keepalive", {"ID": str(self._lease)})
        # A renewal asks no quorum, so a member that wrongly thinks it leads etcd would grant it.
        # A read does ask, and shows whether etcd has had an election since.
        confirmed = await self._members.get(self._key)
        if not confirmed.entry or confirmed.entry.create_revision != self.term:
            raise self.depose()
        if not renewed.seconds or renewed.header.raft_term != confirmed.header.raft_term:
            return False
        self._extend(sent_at, renewed.seconds)
        return True

    def _extend(self, sent_at: float, seconds: int) -> None:
        self._good_until = sent_at + _TRUSTED_SHARE * seconds
