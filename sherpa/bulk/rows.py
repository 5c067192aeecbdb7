"""What readers make of a file: batches of rows, and the problems that they met."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol

import msgspec

from sherpa.model import limits
from sherpa.model.errors import BadRequest
from sherpa.model.mutations import record_too_large

# Indentation and escapes make a row's text longer than the record that it holds.
ROW_CHARS = 4 * limits.RECORD_BYTES
TOO_LONG = (
    f"The row is over {ROW_CHARS:,} characters long. A record holds {limits.RECORD_BYTES:,} bytes."
)

BATCH_ROWS = 2000
BATCH_CHARS = limits.MIB


class BadFile(BadRequest):
    """The file cannot be read as asked. Mend it, or the options."""


class Row(msgspec.Struct, gc=False):
    line: int
    key: str
    key_values: Sequence[str]  # what the key was made of
    fields: bytes = b""  # a JSON object
    record: int | None = None  # its number in a JSON document, which may be all one line


class Problem(msgspec.Struct, omit_defaults=True):
    """Why a row cannot be imported."""

    line: int
    message: str
    record: int | None = None
    file: str | None = None  # if there are several

    def __str__(self) -> str:
        return f"L{place(self.line, self.record, self.file)[1:]}: {self.message}"


class Batch(msgspec.Struct):
    rows: list[Row] = []
    problems: list[Problem] = []


class Reader(Protocol):
    """Each call reads the file from its start, and finds the same rows and problems."""

    def survey(self) -> Iterator[Batch]:
        """Learn what only the whole file can tell. These rows may lack their fields."""

    def read(self) -> Iterator[Batch]:
        """The rows with their fields, once a survey has ended."""

    def types(self) -> dict[str, str]:
        """Each column's type, if the format has columns."""

    def notes(self) -> list[str]:
        """What the user should know about how the file was read."""


def place(line: int, record: int | None = None, file: str | None = None) -> str:
    within = f"line {line}" if record is None else f"line {line}, record {record}"
    return within if file is None else f"{within} of {file}"


def bad_line(line: int, message: str, record: int | None = None) -> BadFile:
    return BadFile(str(Problem(line, message, record)))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def check_size(fields: bytes) -> None:
    if len(fields) > limits.RECORD_BYTES:
        raise record_too_large(len(fields))


def in_batches(results: Iterable[Row | Problem]) -> Iterator[Batch]:
    groups = batched(results, lambda each: len(each.fields) if isinstance(each, Row) else 0)
    for group in groups:
        rows = [result for result in group if isinstance(result, Row)]
        yield Batch(rows, [result for result in group if isinstance(result, Problem)])


def batched[T](
    items: Iterable[T], chars_of: Callable[[T], int], most_chars: int = BATCH_CHARS
) -> Iterator[list[T]]:
    batch: list[T] = []
    chars = 0
    for item in items:
        batch.append(item)
        chars += chars_of(item)
        if len(batch) == BATCH_ROWS or chars >= most_chars:
            yield batch
            batch, chars = [], 0
    if batch:
        yield batch
