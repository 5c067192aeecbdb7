"""What an archive holds. docs/formats.md describes its files."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import msgspec

from sherpa.archive.shelf import Shelf, store, unpacked
from sherpa.model.tables import Definition
from sherpa.runtime.environments import unknown_format

FORMAT_VERSION = 1
_KEPT_LISTS = 3  # a reader may have listed one that is no longer the newest
_EPOCH = datetime.fromtimestamp(0, UTC)

type Rows = list[tuple[bytes, bytes, bytes]]  # of a snapshot: place, record and annex


class Segment(NamedTuple):
    """A stretch of one unit's log."""

    unit: str
    start: int
    end: int
    size: int = 0

    @property
    def name(self) -> str:
        return f"logs/{self.unit}/{self.start:020}-{self.end:020}"


type Segments = dict[str, list[Segment]]  # by unit, in order


class Snapshot(msgspec.Struct, frozen=True):
    began_ns: int
    ended_ns: int
    starts: dict[str, int]  # in each unit's log, before every change after `began_ns`
    retired: list[str]  # units that had none
    parts: dict[int, int]  # how many, by table
    size: int
    dropped: list[int] = []  # tables that were dropped before it had read them

    @property
    def folder(self) -> str:
        return f"snapshots/{self.began_ns:020}"

    def part_name(self, table: int, number: int) -> str:
        return f"{self.folder}/{table}-{number}"


class Life(msgspec.Struct):
    """Of a table."""

    name: str
    definition: Definition
    created_ns: int  # 0 if that was before the archive began
    dropped_ns: int | None = None


class _Versioned(msgspec.Struct):
    format: int = FORMAT_VERSION


class Contents(_Versioned):
    number: int = 0
    through_ns: int = 0  # every change up to this time is in a segment, or in a gap
    ends: dict[str, int] = {}  # how far that takes each log. A missing file shows by this
    tables: dict[int, Life] = {}
    snapshots: list[Snapshot] = []  # the oldest first

    def restorable(self) -> list[Snapshot]:
        return [each for each in self.snapshots if each.ended_ns <= self.through_ns]

    def earliest(self) -> str | None:
        """Rounded up to the microsecond, so that the moment shown can be restored."""
        return next((as_text(each.ended_ns + 999) for each in self.restorable()), None)


def read_contents(shelf: Shelf) -> Contents:
    if not (names := sorted(shelf.sizes("contents"))):
        return Contents()
    data = shelf.get(name := f"contents/{names[-1]}")
    if (found := unpacked(name, data, _Versioned).format) != FORMAT_VERSION:
        raise OSError(unknown_format("The archive", found, FORMAT_VERSION))
    contents: Contents = unpacked(name, data, Contents)
    return contents


def write_contents(shelf: Shelf, contents: Contents) -> None:
    store(shelf, f"contents/{contents.number:020}", contents)
    for name in sorted(shelf.sizes("contents"))[:-_KEPT_LISTS]:
        shelf.remove(f"contents/{name}")


def read_segments(shelf: Shelf) -> Segments:
    return {
        unit: [
            Segment(unit, int(name[:20]), int(name[21:]), size)
            for name, size in sorted(shelf.sizes(f"logs/{unit}").items())
        ]
        for unit in sorted(shelf.sizes("logs"))
    }


def is_torn(shelf: Shelf, snapshot: Snapshot) -> bool:
    return len(shelf.sizes(snapshot.folder)) < sum(snapshot.parts.values())


def stretches(
    snapshot: Snapshot, contents: Contents, segments: Segments
) -> dict[str, list[Segment | None]]:
    """By unit, what follows the snapshot. None stands for a gap."""

    def of_unit(unit: str) -> Iterator[Segment | None]:
        offset = snapshot.starts.get(unit, 0)
        for segment in segments.get(unit, ()):
            if segment.end > offset:
                yield from (None, segment) if segment.start > offset else (segment,)
                offset = segment.end
        if offset < contents.ends.get(unit, 0):
            yield None

    units = sorted({*segments, *contents.ends}.difference(snapshot.retired))
    return {unit: list(of_unit(unit)) for unit in units}


def as_text(time_ns: int) -> str:
    return (_EPOCH + timedelta(microseconds=time_ns // 1000)).isoformat(timespec="microseconds")


def as_nanoseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1) * 1000
