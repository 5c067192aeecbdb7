"""Reading one piece of the input into spills. It may run in a process of its own."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple

from sherpa.bulk.key_advice import KeyAdvice
from sherpa.bulk.loading.inputs import SNIFFED_BYTES, Input, Piece
from sherpa.bulk.loading.pairs import PairReader
from sherpa.bulk.loading.spills import Entry, Spill, Spills
from sherpa.bulk.parquet import is_parquet
from sherpa.bulk.readers import open_reader
from sherpa.bulk.readers.json_records import JsonReader
from sherpa.bulk.rows import BATCH_CHARS, ROW_CHARS, TOO_LONG, BadFile, Batch, Problem
from sherpa.bulk.source import Source
from sherpa.dfs.client.places import is_local
from sherpa.mapreduce.errors import BadJob
from sherpa.mapreduce.inputs.reading import raw_lines
from sherpa.model.errors import SherpaError
from sherpa.model.keys import place_of
from sherpa.model.limits import MIB

SPILL_BYTES = 64 * MIB
_ENTRY_BYTES = 350  # the objects around a key and its fields
_BITS = 40


class Position(NamedTuple):
    """Where a row is. Spills hold it as one number, in the same order."""

    piece: int
    line: int
    record: int | None

    @classmethod
    def of(cls, number: int) -> Position:
        mask = (1 << _BITS) - 1
        return cls(number >> 2 * _BITS, number >> _BITS & mask, number & mask or None)


@dataclass(frozen=True)
class Gathering:
    """What all pieces share."""

    source: Input
    spills: Spills
    hashed: bool
    max_listed: int


@dataclass
class Gathered:
    """Its lines are counted from the piece's start."""

    spills: list[Spill] = field(default_factory=list)
    size: int = 0
    lines: int = 0
    bad_rows: int = 0
    problems: list[Problem] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Gather:
    number: int
    piece: Piece

    def run(self, gathering: Gathering, _: str = "") -> Gathered:
        found = Gathered()
        try:
            self._spill(_batches(self.piece, gathering, found), gathering, found)
        except SherpaError as error:
            raise BadJob(f"{self.piece.name}: {error}" if self.piece.name else str(error)) from None
        return found

    def _spill(self, batches: Iterable[Batch], gathering: Gathering, found: Gathered) -> None:
        held: list[Entry] = []
        weight, hashed, base = 0, gathering.hashed, self.number << 2 * _BITS
        for batch in batches:
            found.bad_rows += len(batch.problems)
            found.problems += batch.problems[: gathering.max_listed - len(found.problems)]
            for row in batch.rows:
                position = base | row.line << _BITS | (row.record or 0)
                held.append((place_of(row.key.encode(), hashed), (position, row.fields)))
            size = sum([len(row.key) + len(row.fields) for row in batch.rows])
            found.size += size
            if (weight := weight + size + _ENTRY_BYTES * len(batch.rows)) >= SPILL_BYTES:
                found.spills.append(gathering.spills.write(held))
                held, weight = [], 0
        if held:
            found.spills.append(gathering.spills.write(held))


def _batches(piece: Piece, gathering: Gathering, found: Gathered) -> Iterator[Batch]:
    given, url = gathering.source, piece.split.url
    if piece.style:
        reader = PairReader(piece.style)
        yield from reader.read(raw_lines(given.places, piece.split, BATCH_CHARS))
        found.lines = reader.lines
        return
    with _on_local_disk(url, gathering) as file:
        if given.may_carry_keys and is_parquet(file):
            from sherpa.bulk.parquet.reading import batches_in  # needs pyarrow

            yield from batches_in(file)
            return
        source = Source(file, url, given.encoding, given.member)
        with source.text() as text:
            start = text.read(SNIFFED_BYTES).encode()
        if style := given.style_of(start, url):
            yield from PairReader(style).read(_chunks(source))
        elif start.strip() or not piece.name:
            yield from _as_imported(source, gathering, found)
        source.check_unchanged()
        for name, _ in piece.split.from_path:
            found.notes.append(f"{name!r} is only in folders' names. To load it, go through a job.")


def _as_imported(source: Source, gathering: Gathering, found: Gathered) -> Iterator[Batch]:
    options = gathering.source.options
    reader = open_reader(source, options)
    advice = KeyAdvice(options.key.parts if options.key else None, ordered=not gathering.hashed)
    for _ in () if isinstance(reader, JsonReader) else reader.survey():
        pass  # the columns' types depend on every row
    for batch in reader.read():
        advice.see(batch.rows)
        yield batch
    found.columns, found.notes = reader.types(), reader.notes() + advice.notes()


def _chunks(source: Source) -> Iterator[bytes]:
    with source.text() as text:
        while chunk := text.read(BATCH_CHARS):
            if len(rest := text.readline(ROW_CHARS + 1)) > ROW_CHARS:
                raise BadFile(TOO_LONG)
            yield (chunk + rest).encode()


@contextmanager
def _on_local_disk(url: str, gathering: Gathering) -> Iterator[IO[bytes]]:
    """Readers seek, take little at a time, and make several passes. A copy is fetched once."""
    fs, path = gathering.source.places.find(url)
    if is_local(url):
        with Path(path).open("rb") as file:
            yield file
        return
    with fs.open(path, "rb") as remote, tempfile.TemporaryFile(dir=gathering.spills.folder) as copy:
        shutil.copyfileobj(remote, copy, 8 * MIB)
        copy.flush()
        yield copy
