"""How much a unit holds, and writes, at a time. Weights are `Batch.weight`."""

from typing import Self

import msgspec

from sherpa.model.limits import MIB


class Sizes(msgspec.Struct, frozen=True):
    overlay_weight: int  # writers wait here
    checkpoint_weight: int  # a checkpoint starts here
    checkpoint_part_bytes: int
    batch_weight: int
    copy_bytes_a_second: int = 20 * MIB  # by weight, for all the shards that are moving in
    retained_log_bytes: int = 1024 * MIB  # the most that named cursors can hold
    spare_log_bytes: int = 0  # kept for readers without a name, while the disk has room
    collect_seconds: float = 30.0  # between sweeps for tombstones
    segment_bytes: int = 8 * MIB  # the largest batch fits, so a commit never grows a file
    # Free space that writes leave alone, so that a table can still be dropped. The store stops
    # earlier than the log: its file never shrinks, and the log needs two segments to go on.
    log_floor_bytes: int = 12 * MIB
    store_floor_bytes: int = 28 * MIB

    @classmethod
    def for_buffer(cls, size: int, copy_bytes_a_second: int, log_bytes: int) -> Self:
        return cls(
            overlay_weight=size,
            checkpoint_weight=size * 2 // 3,
            checkpoint_part_bytes=min(size // 4, 32 * MIB),
            batch_weight=min(size // 4, 2 * MIB),
            copy_bytes_a_second=copy_bytes_a_second,
            retained_log_bytes=log_bytes,
            spare_log_bytes=log_bytes,
        )
