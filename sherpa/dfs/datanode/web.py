"""WebHDFS at a datanode. The namenode judges every caller."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from functools import partial
from urllib.parse import quote

from msgspec.structs import replace

from sherpa.dfs.calls import Extent, Locate, StartWriting
from sherpa.dfs.checksums import CHUNK_BYTES
from sherpa.dfs.datanode.datanode import Datanode
from sherpa.dfs.datanode.hadoop_checksum import hadoop_checksum
from sherpa.dfs.web.bodies import Body
from sherpa.dfs.web.heads import Head
from sherpa.dfs.web.queries import Query
from sherpa.dfs.web.replies import Reply, error_reply, json_reply, pointing_to
from sherpa.model import limits
from sherpa.model.errors import NotFound, Overloaded, Unavailable
from sherpa.model.paths import shown
from sherpa.rpc.calls import ask
from sherpa.rpc.retries import persistently


class DatanodeWeb:
    def __init__(self, datanode: Datanode, namenode_url: str) -> None:
        self._datanode = datanode
        self._root = namenode_url.replace("https:", "swebhdfs:").replace("http:", "webhdfs:")
        self._transfers = asyncio.Semaphore(limits.TRANSFERS)
        self._operations = {
            ("GET", "OPEN"): self._open,
            ("GET", "GETFILECHECKSUM"): self._checksum,
            ("PUT", "CREATE"): self._write,
            ("POST", "APPEND"): self._write,
            ("POST", "WRITE"): self._write,
        }

    async def handle(self, head: Head, body: Body) -> Reply:
        query = Query(head)
        return await query.choose(self._operations)(query, body)

    async def _open(self, query: Query, _: Body) -> Reply:
        offset, length = query.number("offset") or 0, query.number("length")
        try:
            extent = await self._locate(query, offset, length)
            pieces = self._pieces(extent)
            await anext(pieces)
        except (NotFound, Unavailable, Overloaded) as error:
            # fsspec's client takes whatever answers a ranged read for the file's bytes, even with
            # an error's status. It does notice a reply that is cut short.
            return replace(error_reply(error), more_bytes=int(length is not None))
        return Reply(more_bytes=extent.length, more=pieces)

    async def _checksum(self, query: Query, _: Body) -> Reply:
        extent = await self._locate(query, 0, None)
        async with self._transfer():
            return json_reply(await hadoop_checksum(self._datanode.reader, extent))

    async def _write(self, query: Query, body: Body) -> Reply:
        start = partial(StartWriting, query.caller, self._datanode.name, query.path)
        receive = self._datanode.uploads.receive
        async with self._transfer():
            if query.op == "WRITE":
                await receive(start(None, query.continuation()), body.read, query.then())
            else:
                how = replace(query.settings(), nonce=self._datanode.random.getrandbits(63))
                await receive(start(how, None), body.read, "close")
        if query.op == "CREATE":
            return pointing_to(201, self._root + quote(shown(query.path)))
        return Reply()

    async def _locate(self, query: Query, offset: int, length: int | None) -> Extent:
        reader, file_id = self._datanode.name, query.number("fileid")
        call = Locate(query.caller, reader, query.path, offset, length, file_id)
        return await persistently(partial(ask, self._datanode.namenode, call))

    async def _pieces(self, extent: Extent) -> AsyncGenerator[memoryview]:
        """The first is empty. It comes once a read has worked, so a failure can be explained."""
        async with self._transfer() if extent.length > CHUNK_BYTES else nullcontext():
            pieces = self._datanode.reader.extent(extent)
            piece = await anext(pieces, None)
            yield memoryview(b"")
            while piece:
                yield piece
                piece = await anext(pieces, None)

    @asynccontextmanager
    async def _transfer(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(limits.CALL_SECONDS if self._transfers.locked() else None):
                await self._transfers.acquire()
        except TimeoutError:
            raise Overloaded(f"{self._datanode.name} has too many transfers. Retry.") from None
        try:
            yield
        finally:
            self._transfers.release()
