"""Finding where a log ends after a crash, and telling a torn tail from damage.

A batch is written only once all before it are synced. So if anything valid follows a bad batch,
the bad one was acknowledged, and that is damage. If nothing does, the crash tore it.
"""

import logging
from collections.abc import Callable

from sherpa.log import format as fmt
from sherpa.log.format import Position
from sherpa.log.segments import Segment
from sherpa.model.errors import Damaged
from sherpa.runtime.disk import Folder, write_whole

logger = logging.getLogger(__name__)

type Replay = Callable[[bytes, Position], None]


def recover(folder: Folder, since: Position, replay: Replay) -> tuple[Segment, Position]:
    """Replays each batch after `since`. Returns the last segment, and the log's durable end."""
    starts = fmt.segment_offsets(folder.names())
    earlier = [start for start in starts if start <= since.offset]
    if not earlier:
        raise _damaged(folder, f"the segment that holds offset {since.offset} is missing")
    end = since
    segment = Segment(folder, earlier[-1])
    for next_start in starts[len(earlier) :]:
        end, _ = _replay_segment(segment, end, replay)
        segment.close()
        if end.offset != next_start:
            raise _damaged(folder, f"offsets {end.offset} to {next_start} are bad or missing")
        segment = Segment(folder, next_start)
    end, last_offset = _replay_segment(segment, end, replay)
    if end.offset > segment.limit:
        raise _damaged(folder, f"it ends before offset {end.offset}, which was synced")
    _clear_tail(folder, segment, end)
    # What we just read may be only in the page cache, even marked clean after a failed sync.
    segment.write_synced(last_offset, segment.read(last_offset, end.offset - last_offset))
    folder.sync()
    return segment, end


def _replay_segment(segment: Segment, end: Position, replay: Replay) -> tuple[Position, int]:
    last_offset = end.offset
    for header, payload in segment.batches(end.offset):
        last_offset, end = header.offset, header.end
        replay(payload, end)
    return end, last_offset


def _clear_tail(folder: Folder, segment: Segment, end: Position) -> None:
    rest = segment.read(end.offset, segment.limit - end.offset)
    if rest.count(0) == len(rest):
        return
    if rest.startswith(fmt.pack_seal(segment.log_id, end.offset)):
        raise _damaged(folder, f"the segment {fmt.segment_name(end.offset)} is missing")
    if _holds_later_batch(segment.log_id, rest, end.offset):
        raise _damaged(folder, f"the batch at offset {end.offset} is bad, and later ones follow")
    tail = rest.rstrip(b"\x00")
    saved = f"torn-{end.offset}-{fmt.checksum(0, tail):016x}"
    write_whole(folder, saved, tail)
    logger.warning(
        "The log ends in %d bytes that are not a whole batch. They are saved as %s/%s. After a "
        "crash they are writes that were never acknowledged; otherwise the disk has damaged them.",
        *(len(tail), folder, saved),
    )
    segment.write_synced(end.offset, bytes(len(tail)))


def _holds_later_batch(log_id: int, rest: bytes, offset: int) -> bool:
    at = 0
    while (at := rest.find(fmt.BATCH_MAGIC, at + 1)) != -1:
        if fmt.unpack_header(log_id, rest[at : at + fmt.BATCH_HEADER_BYTES], offset + at):
            return True
    return False


def _damaged(folder: Folder, detail: str) -> Damaged:
    return Damaged(
        f"The log in {folder} is damaged: {detail}. Starting would lose acknowledged writes, "
        "so nothing was changed. Restore the data folder from a copy."
    )
