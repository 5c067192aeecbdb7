"""Every threshold. docs/balancing.md explains them for users."""

from pathlib import Path
from typing import Annotated

import msgspec

MIB = 1024 * 1024
_LARGEST = 1e9  # TOML has infinity, but the JSON that reports these does not

type Positive = Annotated[float, msgspec.Meta(gt=0, le=_LARGEST)]
type Fraction = Annotated[float, msgspec.Meta(gt=0, lt=1)]
type Count = Annotated[int, msgspec.Meta(ge=1)]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    round_seconds: Positive = 1.0
    sustain_seconds: Annotated[float, msgspec.Meta(ge=0, le=_LARGEST)] = 5.0
    actions_at_once: Count = 16
    rest_seconds: Positive = 30.0

    start_above: Positive = 0.10
    stop_above: Positive = 0.05
    least_heat: Positive = 20.0

    slow_ms: Positive = 20.0
    slow_factor: Positive = 3.0
    failing_share: Fraction = 0.02
    forgive_seconds: Positive = 300.0

    low_space_share: Fraction = 0.10
    low_space_mib: Positive = 4096.0

    largest_shard_mib: Positive = 512.0
    least_fill_mib: Positive = 16.0
    least_split_records: Count = 16
    splits_a_unit: Count = 16

    cold_share: Fraction = 0.02
    merge_after_seconds: Positive = 300.0

    def __post_init__(self) -> None:
        if self.stop_above >= self.start_above:
            raise ValueError("stop_above must be less than start_above")


def read_settings(path: Path) -> Settings:
    return msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=Settings)
