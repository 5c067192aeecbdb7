"""Records on local disk, in the order in which the table stores them.

A spill has its keys apart, which are quick to read, and its records in slices, so that any range
can be read without the rest. Unlike MapReduce's runs it never leaves a private folder, so it is
neither signed nor compressed, which would take as long as parsing the input.
"""

import marshal
import secrets
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from struct import Struct
from typing import IO, Any, NamedTuple

from sherpa.bulk.rows import batched
from sherpa.mapreduce.shuffle.merging import merged
from sherpa.mapreduce.steps import key_of
from sherpa.model import keys
from sherpa.model.limits import KIB

type Entry = tuple[bytes, tuple[int, bytes]]  # a place; its position in the input, and its fields
type Mention = tuple[bytes, int]  # a place, and its position

_FAN_IN = 64
_SLICES = 64
_CHUNK_BYTES = 128 * KIB
_LENGTH = Struct("I")
_WITHOUT_REFERENCES = 2  # marshal's last version that does not look for repeated objects


class Spill(NamedTuple):
    path: Path
    records: int
    starts: list[bytes]  # each slice's first place
    offsets: list[int]  # where each slice begins, and then where the last ends. Keys come before


@dataclass(frozen=True)
class Spills:
    folder: str

    def write(self, entries: list[Entry]) -> Spill:
        entries.sort(key=key_of)
        return self._save(len(entries), [(place, at) for place, (at, _) in entries], iter(entries))

    def few_enough(self, spills: list[Spill]) -> list[Spill]:
        """Merges the smallest, until all can be read at once."""
        while (excess := len(spills) - _FAN_IN) > 0:
            spills = sorted(spills, key=lambda spill: spill.records)
            some, spills = spills[: (count := min(excess + 1, _FAN_IN))], spills[count:]
            records = sum(spill.records for spill in some)
            spills.append(self._save(records, mentions_in(some), entries_in(some)))
            for spill in some:
                spill.path.unlink()
        return spills

    def _save(self, records: int, mentions: Iterable[Mention], entries: Iterator[Entry]) -> Spill:
        spill = Spill(Path(self.folder, secrets.token_hex(8)), records, [], [])
        with spill.path.open("wb") as file:
            _write(file, batched(mentions, lambda each: len(each[0]), _CHUNK_BYTES))
            for first in entries:
                spill.starts.append(first[0])
                spill.offsets.append(file.tell())
                some = chain([first], islice(entries, records // _SLICES))
                _write(file, batched(some, lambda e: len(e[0]) + len(e[1][1]), _CHUNK_BYTES))
            spill.offsets.append(file.tell())
        return spill


def mentions_in(spills: Sequence[Spill]) -> Iterator[Mention]:
    return chain.from_iterable(merged([_read(each.path, 0, each.offsets[0]) for each in spills]))


def entries_in(
    spills: Sequence[Spill], start: bytes = keys.FIRST, end: bytes = keys.LAST
) -> Iterator[Entry]:
    def around(spill: Spill) -> Iterator[list[Entry]]:
        first, last = max(bisect_left(spill.starts, start) - 1, 0), bisect_left(spill.starts, end)
        return _read(spill.path, spill.offsets[first], spill.offsets[last])

    def within(batch: list[Entry]) -> list[Entry]:
        return batch[bisect_left(batch, start, key=key_of) : bisect_left(batch, end, key=key_of)]

    return chain.from_iterable(map(within, merged(list(map(around, spills)))))


def _write(file: IO[bytes], chunks: Iterable[list[Any]]) -> None:
    for chunk in chunks:
        data = marshal.dumps(chunk, _WITHOUT_REFERENCES)
        file.writelines([_LENGTH.pack(len(data)), data])


def _read(path: Path, offset: int, end: int) -> Iterator[list[Any]]:
    while offset < end:
        with path.open("rb") as file:  # lanes times spills is more files than may be kept open
            file.seek(offset)
            chunk = marshal.loads(file.read(*_LENGTH.unpack(file.read(_LENGTH.size))))
            offset = file.tell()
        yield chunk
