"""A datanode's parts, and its answers to the namenode and its peers."""

import asyncio
import logging
from contextlib import suppress
from itertools import islice
from random import Random
from typing import Any, NoReturn

from sherpa.dfs import calls
from sherpa.dfs.calls import Contact, Heartbeat, Version
from sherpa.dfs.datanode.intake import Intake
from sherpa.dfs.datanode.pipeline import pass_on
from sherpa.dfs.datanode.reading import Reader
from sherpa.dfs.datanode.replicas import Replicas
from sherpa.dfs.datanode.uploads import Uploads
from sherpa.model.errors import CannotStart, Conflict, DiskFull, SherpaError, Unavailable
from sherpa.rpc.calls import Address, Call, Connect, Link, ask
from sherpa.rpc.links import Links
from sherpa.runtime.answers import Respond, now, respond_with

_SILENCE_SECONDS = 1.0  # from the namenode, after which it may have restarted
_REGISTER_SECONDS = 0.1
_LISTED = 5000  # replicas, in one page or heartbeat

logger = logging.getLogger(__name__)


class Datanode:
    def __init__(
        self,
        address: Address,
        url: str,
        rack: str,
        replicas: Replicas,
        namenode: Link,
        connect: Connect,
        random: Random,
    ) -> None:
        self.name, self.namenode = address.name, namenode
        self._contact = Contact(address, random.getrandbits(63))
        self._url, self._rack = url, rack
        self.random, self._session = random, -1
        self._replicas = replicas
        self._namespace = replicas.index.namespace()
        self._links = Links(lambda to: self if to.name == self.name else connect(to))
        self._intake = Intake(replicas, random)
        self.reader = Reader(self.name, self._links, namenode)
        self.uploads = Uploads(self.name, self._links, namenode, self.reader)
        self._polled_at = now() - _SILENCE_SECONDS
        self.reported = asyncio.Event()

    async def run(self) -> NoReturn:
        """Raises `CannotStart` if the namenode is another namespace's."""
        while True:
            if now() >= self._polled_at + _SILENCE_SECONDS:
                with suppress(Unavailable, DiskFull):
                    await self._register()
            await asyncio.sleep(max(self._polled_at + _SILENCE_SECONDS - now(), _REGISTER_SECONDS))

    def send[R](self, call: Call[R], respond: Respond[R]) -> None:
        respond_with(self._answer(call), respond)

    async def _register(self) -> None:
        self._session = self.random.getrandbits(63)
        call = calls.Register(self._contact, self._url, self._rack, self._namespace, self._session)
        try:
            namespace = await ask(self.namenode, call)
        except Conflict as refusal:
            raise CannotStart(str(refusal)) from None
        if self._namespace is None:
            self._replicas.index.join(namespace)
            self._namespace = namespace
            await self._register()

    async def _answer(self, call: Call[Any]) -> Any:
        try:
            match call:
                case calls.Write():
                    return await self._write(call)
                case calls.Read():
                    return await self._replicas.read(call.block, call.offset, call.end)
                case calls.Poll():
                    return await self._poll(call)
                case calls.ListReplicas():
                    return self._list(call.after)
                case calls.Copy(source):
                    pieces = self.reader.block(source, 0, source.block.length)
                    return await self._intake.copy(source.block, pieces)
        except OSError as error:
            logger.warning("The disk failed: %s", error)
            raise Unavailable(f"The disk of {self.name} failed: {error.strerror}.") from None

    async def _write(self, call: calls.Write) -> list[str]:
        passing = asyncio.create_task(pass_on(self._links, call)) if call.onward else None
        took = [self.name]
        try:
            await self._intake.take(call)
        except (SherpaError, OSError) as error:
            logger.warning("Left out of writing block %d: %s", call.base.id, error)
            took = []
        return took + await passing if passing else took

    async def _poll(self, call: calls.Poll) -> Heartbeat:
        if call.session != self._session:
            raise Unavailable(f"{self.name} has registered anew, or soon will.")
        self._polled_at = now()
        replicas, drafts = self._replicas, self._intake.drafts
        await self._intake.forget(call.judged)
        if call.drop:
            with suppress(DiskFull):  # the next block report shows them again
                await self._intake.drop(call.drop)
        return Heartbeat(
            replicas.capacity,
            replicas.free_bytes(),
            replicas.index.used,
            list(self.uploads.leases),
            [draft.version() for draft in islice(drafts.values(), _LISTED)],
            list(islice(replicas.damaged, _LISTED)),
        )

    def _list(self, after: int) -> list[Version]:
        self._polled_at = now()
        whole = ((n, header) for n, header in self._replicas.index.headers(after) if header)
        page = [
            Version(n, header.generation, header.length) for n, header in islice(whole, _LISTED)
        ]
        if not page:
            self.reported.set()
        return page
