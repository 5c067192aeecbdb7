"""Segment files. Each is filled with zeros before use, so a commit changes no file metadata
(which halves the cost of its sync) and cannot meet a full disk."""

from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise

from sherpa.log import format as fmt
from sherpa.model.errors import CannotStart, CursorExpired, Damaged
from sherpa.model.limits import MIB
from sherpa.runtime.disk import Folder, is_disk_full
from sherpa.runtime.environments import unknown_format

_SPARE = "spare"
_ZEROS_BYTES = MIB


class Segment:
    """An open segment, addressed by log offset."""

    def __init__(self, folder: Folder, first_offset: int) -> None:
        self.name = fmt.segment_name(first_offset)
        self.first_offset = first_offset
        self._file = folder.open(self.name)
        self._shift = fmt.SEGMENT_HEADER.size - first_offset
        self.limit = self._file.size() - self._shift
        header = self._file.read(0, fmt.SEGMENT_HEADER.size).ljust(fmt.SEGMENT_HEADER.size)
        magic, version, log_id = fmt.SEGMENT_HEADER.unpack(header)
        self.log_id: int = log_id
        if magic != fmt.SEGMENT_MAGIC:
            raise Damaged(f"{folder}/{self.name} is damaged: it does not begin as a log does.")
        if version != fmt.FORMAT_VERSION:
            raise CannotStart(unknown_format(f"{folder}/{self.name}", version, fmt.FORMAT_VERSION))

    def read(self, offset: int, size: int) -> bytes:
        return self._file.read(offset + self._shift, size)

    def write_synced(self, offset: int, data: bytes) -> None:
        self._file.write_synced(offset + self._shift, data)

    def batches(self, offset: int) -> Iterator[tuple[fmt.BatchHeader, bytes]]:
        """The good batches from `offset` on, up to the first place that does not hold one."""
        while header := fmt.unpack_header(
            self.log_id, self.read(offset, fmt.BATCH_HEADER_BYTES), offset
        ):
            payload = self.read(offset + fmt.BATCH_HEADER_BYTES, header.size)
            if not payload or fmt.checksum(self.log_id, payload) != header.checksum:
                return
            yield header, payload
            offset = header.end.offset

    def close(self) -> None:
        self._file.close()


def make_spare(folder: Folder, log_id: int, size: int) -> None:
    try:
        with closing(folder.open(_SPARE)) as file:
            zeros = bytes(_ZEROS_BYTES)
            for offset in range(0, size, _ZEROS_BYTES):
                file.write(offset, zeros[: size - offset])
            file.write(0, fmt.SEGMENT_HEADER.pack(fmt.SEGMENT_MAGIC, fmt.FORMAT_VERSION, log_id))
            file.sync()
    except OSError:
        if _SPARE in folder.names():
            folder.remove(_SPARE)  # half a spare only takes the space that a checkpoint needs
        raise


def make_spare_if_room(folder: Folder, log_id: int, size: int, floor_bytes: int) -> bool:
    # A log may always have a second segment: only then can it give up its first.
    needs_floor = len(fmt.segment_offsets(folder.names())) > 1
    if needs_floor and folder.free_bytes() < size + floor_bytes:
        return False
    try:
        make_spare(folder, log_id, size)
    except OSError as error:
        if not is_disk_full(error):
            raise
        return False
    return True


def promote_spare(folder: Folder, first_offset: int) -> Segment:
    folder.rename(_SPARE, fmt.segment_name(first_offset))
    folder.sync()
    return Segment(folder, first_offset)


def start_after(folder: Folder, full: Segment, offset: int) -> Segment:
    successor = promote_spare(folder, offset)
    with closing(full):
        full.write_synced(offset, fmt.pack_seal(full.log_id, offset))
    return successor


def read_batches(
    folder: Folder, offset: int, end: int, about_bytes: int
) -> list[tuple[bytes, fmt.Position]]:
    """At least one batch, all from one segment."""
    found = []
    earlier = [start for start in fmt.segment_offsets(folder.names()) if start <= offset]
    if earlier and offset < end:
        with closing(Segment(folder, earlier[-1])) as segment:
            for header, payload in segment.batches(offset):
                found.append((payload, header.end))
                if header.end.offset >= min(end, offset + about_bytes):
                    break
    if not found:
        raise CursorExpired("The log no longer holds what follows this cursor.")
    return found


def remove_segments_before(folder: Folder, offset: int) -> None:
    """Removes the segments that hold nothing at or after `offset`, but never the last."""
    starts = fmt.segment_offsets(folder.names())
    for start, next_start in pairwise(starts):
        if next_start <= offset:
            folder.remove(fmt.segment_name(start))
