"""Records on local disk, in the order in which the table stores them.

These are MapReduce's runs. A spill has its keys in a run of their own, which is quick to read, and
its records in slices, so that any range can be read without the rest.
"""

import secrets
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched, chain, islice
from typing import NamedTuple

from sherpa.dfs.client.places import Places
from sherpa.mapreduce.shuffle.merging import merged
from sherpa.mapreduce.shuffle.runs import Run, RunWriter, read_run
from sherpa.mapreduce.steps import key_of
from sherpa.model import keys
from sherpa.model.limits import KIB

type Entry = tuple[bytes, tuple[int, bytes]]  # a place; its position in the input, and its fields
type Mention = tuple[bytes, int]  # a place, and its position

_FAN_IN = 64
_SLICES = 64
_CHUNK_BYTES = 256 * KIB
_MERGED_AT_ONCE = 16  # records, which may each be as large as any


class Spill(NamedTuple):
    records: int
    keys: Run
    starts: list[bytes]  # each slice's first place
    slices: list[Run]


@dataclass(frozen=True)
class Spills:
    folder: str
    signing_key: bytes = field(default_factory=secrets.token_bytes, repr=False)

    def write(self, entries: list[Entry]) -> Spill:
        entries.sort(key=key_of)
        size = len(entries) // _SLICES + 1
        slices = ([entries[at : at + size]] for at in range(0, len(entries), size))
        return self._save(len(entries), [[(place, at) for place, (at, _) in entries]], slices)

    def few_enough(self, spills: list[Spill]) -> list[Spill]:
        """Merges the smallest, until all can be read at once."""
        while len(spills) > _FAN_IN:
            spills = sorted(spills, key=lambda spill: spill.records)
            count = min(len(spills) - _FAN_IN + 1, _FAN_IN)
            spills = [*spills[count:], self._merge(spills[:count])]
        return spills

    def mentions(self, spills: Sequence[Spill]) -> Iterator[list[Mention]]:
        return merged([self._read(spill.keys) for spill in spills])

    def entries(
        self, spills: Sequence[Spill], start: bytes = keys.FIRST, end: bytes = keys.LAST
    ) -> Iterator[Entry]:
        for batch in merged([self._around(spill, start, end) for spill in spills]):
            yield from batch[
                bisect_left(batch, start, key=key_of) : bisect_left(batch, end, key=key_of)
            ]

    def _around(self, spill: Spill, start: bytes, end: bytes) -> Iterator[list[Entry]]:
        first, last = max(bisect_left(spill.starts, start) - 1, 0), bisect_left(spill.starts, end)
        return chain.from_iterable(map(self._read, spill.slices[first:last]))

    def _merge(self, spills: Sequence[Spill]) -> Spill:
        records, entries = sum(spill.records for spill in spills), self.entries(spills)
        size = records // _SLICES + 1
        slices = (
            map(list, batched(islice(entries, size), _MERGED_AT_ONCE, strict=False))
            for _ in range(0, records, size)
        )
        joined = self._save(records, self.mentions(spills), slices)
        for spill in spills:
            fs, path = Places().find(spill.keys.url)
            fs.rm_file(path)
        return joined

    def _save(
        self,
        records: int,
        mentions: Iterable[list[Mention]],
        slices: Iterable[Iterable[list[Entry]]],
    ) -> Spill:
        with Places().open(url := f"{self.folder}/{secrets.token_hex(8)}", "wb") as file:
            writer = RunWriter(url, file, self.signing_key, _CHUNK_BYTES)
            spill = Spill(records, writer.write(mentions), [], [])
            for batches in map(iter, slices):
                first = next(batches)
                spill.starts.append(first[0][0])
                spill.slices.append(writer.write(chain([first], batches)))
        return spill

    def _read[T](self, run: Run) -> Iterator[list[tuple[bytes, T]]]:
        return read_run(Places(), self.signing_key, run)
