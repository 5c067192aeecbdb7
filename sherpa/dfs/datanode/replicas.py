"""The replicas on one datanode's disk. No byte leaves here without matching its checksum."""

import logging
from contextlib import closing, suppress
from functools import partial

from sherpa.dfs.calls import Packet, Version
from sherpa.dfs.checksums import CHUNK_BYTES, PACKET_BYTES, chunk_start, intact_bytes, sums_before
from sherpa.dfs.datanode.index import Header, Index, Replica
from sherpa.dfs.errors import BlockMissing
from sherpa.model.limits import MIB
from sherpa.runtime.disk import File, Folder
from sherpa.runtime.workers import Offload

_RESERVE_BYTES = 512 * MIB  # left for the namenode and the storage units, on a shared disk
_UNCACHE_BYTES = 4 * MIB

logger = logging.getLogger(__name__)


def file_name(number: int, file: int) -> str:
    return f"{number}-{file:016x}"


def stream_past(file: File, end: int) -> None:
    """A large file must not push the tables out of the page cache, nor wait for one long sync."""
    if end % _UNCACHE_BYTES < PACKET_BYTES <= end:
        file.uncache(end)


class Replicas:
    def __init__(self, index: Index, folder: Folder, capacity: int, disk: Offload) -> None:
        self.index, self.folder, self.disk = index, folder, disk
        self.capacity = capacity
        self.damaged: set[int] = set()

    def free_bytes(self) -> int:
        return max(self.folder.free_bytes() - min(_RESERVE_BYTES, self.capacity // 10), 0)

    def remove_strays(self) -> None:
        """The files of writes that a crash cut short."""
        strays = set(self.folder.names())
        for number, header in self.index.headers():
            strays.discard(file_name(number, header.file) if header else "")
        self.remove_files(list(strays))

    async def read(self, block: Version, offset: int, end: int) -> Packet:
        replica = self.index.get(block.id)
        if replica is None:
            self.damaged.add(block.id)  # which tells the namenode, in case it thinks otherwise
        if replica is None or replica.header.generation < block.generation:
            raise BlockMissing("Its replica is gone, or out of date.")
        if replica.header.length <= offset:
            raise BlockMissing("The file has been truncated.")
        return await self.read_from(block.id, replica, offset, end)

    async def read_from(self, number: int, replica: Replica, offset: int, end: int) -> Packet:
        header, start = replica.header, chunk_start(offset)
        filed = chunk_start(header.length)
        stop = min(start + PACKET_BYTES, chunk_start(end + CHUNK_BYTES - 1), filed)
        stop = stop if start < filed else header.length
        sums = replica.contents[sums_before(start) : sums_before(stop)]
        if start < filed:
            data = await self.disk(partial(self._read_file, number, header, start, stop, sums))
        else:
            tail = replica.contents[sums_before(header.length) :]
            data = memoryview(tail)[: intact_bytes(tail, sums)]
        if len(data) != stop - start:
            self._note_damage(number, header)
            if not data or len(data) % CHUNK_BYTES:
                raise BlockMissing("Its replica is damaged.")
        return Packet(start, data, sums[: sums_before(len(data))])

    async def is_intact(self, number: int, replica: Replica) -> bool:
        offset, length = 0, replica.header.length
        with suppress(BlockMissing):
            while offset < length:
                offset += len((await self.read_from(number, replica, offset, length)).data)
            self.damaged.discard(number)
        return offset == length

    async def drop(self, numbers: list[int]) -> None:
        found = ((number, self.index.get(number)) for number in numbers)
        files = [file_name(number, replica.header.file) for number, replica in found if replica]
        await self.index.commit(dict.fromkeys(numbers))
        self.damaged.difference_update(numbers)
        await self.disk(partial(self.remove_files, files))

    def remove_files(self, names: list[str]) -> None:
        for name in names:
            with suppress(FileNotFoundError):
                self.folder.remove(name)

    def _read_file(
        self, number: int, header: Header, start: int, stop: int, sums: bytes
    ) -> memoryview:
        try:
            with closing(self.folder.open(file_name(number, header.file))) as file:
                data = file.read(start, stop - start)
                if len(data) == PACKET_BYTES:
                    stream_past(file, stop)
        except OSError as error:
            logger.warning("Cannot read block %d: %s", number, error)
            data = b""
        return memoryview(data)[: intact_bytes(data, sums)]

    def _note_damage(self, number: int, header: Header) -> None:
        replica = self.index.get(number)
        if replica is None or replica.header.file != header.file:
            self.remove_files([file_name(number, header.file)])  # opening it made it again
        elif replica.header == header and number not in self.damaged:
            logger.warning("The replica of block %d is damaged.", number)
            self.damaged.add(number)
