"""How much a unit holds, and writes, at a time. Weights are `Batch.weight`."""

from typing import Self

import msgspec

from sherpa.model.limits import MIB


class Sizes(msgspec.Struct, frozen=True):
    overlay_weight: int  # writers wait here
    checkpoint_weight: int  # a checkpoint starts here
    checkpoint_part_bytes: int
    batch_weight: int
    segment_bytes: int

    @classmethod
    def for_buffer(cls, size: int) -> Self:
        return cls(
            overlay_weight=size,
            checkpoint_weight=size * 2 // 3,
            checkpoint_part_bytes=min(size // 4, 32 * MIB),
            batch_weight=min(size // 4, 2 * MIB),
            # The largest batch must fit, so that a commit never grows a file.
            segment_bytes=max(8 * MIB, min(size // 4, 32 * MIB)),
        )
