"""A replica that is being written. Until it is sealed, the index still describes the old one."""

from contextlib import closing
from functools import partial

from sherpa.dfs.calls import Packet, Version
from sherpa.dfs.checksums import chunk_start, sums_before, sums_of
from sherpa.dfs.datanode.index import Header, Replica
from sherpa.dfs.datanode.replicas import Replicas, file_name, stream_past
from sherpa.model.errors import DiskFull, Unavailable


class Draft:
    def __init__(
        self, replicas: Replicas, number: int, generation: int, file: int, base: Replica | None
    ) -> None:
        self.generation = generation
        self.sealed_length = 0
        self.failed = False
        self.file_name = file_name(number, file)
        self._replicas, self._number, self._file = replicas, number, file
        self._start = chunk_start(base.header.length) if base else 0
        self._kept_sums = base.contents[: sums_before(self._start)] if base else b""
        self._sums: dict[int, bytes] = {}  # by offset: after a failure, packets come in any order
        self._tail = b""

    def version(self) -> Version:
        return Version(self._number, self.generation, self.sealed_length)

    async def add(self, packet: Packet) -> None:
        if packet.offset < self._start or sums_of(packet.data) != packet.sums:
            raise Unavailable("A packet was damaged on its way.")
        if whole := chunk_start(len(packet.data)):
            await self._replicas.disk(partial(self._write, packet.offset, packet.data[:whole]))
        if whole < len(packet.data):
            self._tail = bytes(packet.data[whole:])
        self._sums[packet.offset] = packet.sums

    async def seal(self, length: int) -> None:
        sums = self._kept_sums + b"".join(self._sums[offset] for offset in sorted(self._sums))
        if len(sums) != sums_before(length):
            raise Unavailable("It missed a part of the block.")
        if chunk_start(length) > self._start:
            await self._replicas.disk(self._sync)
        header = Header(self.generation, length, self._file)
        await self._replicas.index.commit({self._number: Replica(header, sums + self._tail)})
        self.sealed_length, self._sums, self._tail = length, {}, b""

    async def abandon(self) -> None:
        replica = self._replicas.index.get(self._number)
        if replica is None or replica.header.file != self._file:
            await self._replicas.disk(partial(self._replicas.remove_files, [self.file_name]))

    def _write(self, offset: int, data: memoryview) -> None:
        if self._replicas.free_bytes() < len(data):
            raise DiskFull("Its disk is full.")
        with closing(self._replicas.folder.open(self.file_name)) as file:
            file.write(offset, data)
            stream_past(file, offset + len(data))

    def _sync(self) -> None:
        with closing(self._replicas.folder.open(self.file_name)) as file:
            file.sync()
        if not self._start:
            self._replicas.folder.sync()
