"""Cutting delimited text into cells, by CSV's rules or by MySQL's."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from sherpa.bulk.rows import ROW_CHARS, TOO_LONG, Problem, bad_line

# Stands for MySQL's \N among cells. No decoded file holds a lone surrogate.
NULL = "\ud800"
BYTE_ORDER_MARK = "\ufeff"

# A row's first line, its cells, its length, and its last line as written.
type Cells = tuple[int, list[str], int, str]

_ESCAPES = {"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "Z": "\x1a"}
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)


class Enclosed(str):
    """A cell that a MySQL dump put in quotes."""

    __slots__ = ()


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str  # "" for none
    spaced: bool = False  # spaces follow each delimiter
    mysql_line_end: str | None = None  # None for CSV


def split_rows(text: IO[str], dialect: Dialect, skip: int = 0) -> Iterator[Cells | Problem]:
    """The rows after the first `skip` lines."""
    for line in range(1, skip + 1):
        if not (skipped := text.readline(ROW_CHARS + 1)):
            break
        if len(skipped) > ROW_CHARS:
            raise bad_line(line, TOO_LONG)
    split = _split_mysql if dialect.mysql_line_end else _split_csv
    return split(text, dialect, skip + 1)


def _split_csv(text: IO[str], dialect: Dialect, first_line: int) -> Iterator[Cells | Problem]:
    line, chars, last = first_line, 0, ""

    def lines() -> Iterator[str]:
        nonlocal chars, last
        while piece := text.readline(ROW_CHARS + 1):
            if piece[0] == BYTE_ORDER_MARK and not chars:  # where two files were joined
                piece = piece[1:]
            chars += len(piece)
            if chars > ROW_CHARS:
                raise bad_line(line, f"{TOO_LONG} Is a quote left open?")
            last = piece
            yield piece

    # The csv module has one limit for the whole process.
    csv.field_size_limit(max(csv.field_size_limit(), ROW_CHARS))
    reader = csv.reader(
        lines(),
        delimiter=dialect.delimiter,
        quotechar=dialect.quote or None,
        quoting=csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
        skipinitialspace=dialect.spaced,
        strict=True,
    )
    while True:
        try:
            for cells in reader:
                yield line, cells, chars, last
                line, chars = first_line + reader.line_num, 0
            return
        except csv.Error:
            message = (
                "A quoted value is left open, or has text after its closing quote. Double any "
                "quote inside a value, or pass --quote none if quotes are plain text here."
            )
            # The open quote swallowed later lines, so skipping one row would lose many.
            if first_line + reader.line_num > line + 1:
                raise bad_line(line, message) from None
            yield Problem(line, message)
            line, chars = line + 1, 0


def _split_mysql(text: IO[str], dialect: Dialect, line: int) -> Iterator[Cells | Problem]:
    delimiter, quote = re.escape(dialect.delimiter), re.escape(dialect.quote)
    quoted = rf"{quote}((?:[^\\{quote}]|\\.)*+){quote}" if quote else "(?!)()"
    cell = re.compile(rf"(?:{quoted}|((?:[^\\{delimiter}]|\\.)*+))({delimiter}|\Z)", re.DOTALL)

    def unescaped_cells(row: str) -> list[str] | None:
        cells: list[str] = []
        at = 0
        while found := cell.match(row, at):
            inside, bare, ending = found.groups()
            if bare is None:
                cells.append(Enclosed(_unescape(inside)))
            else:
                is_null = bare == "\\N" or (bare == "NULL" and bool(quote))
                cells.append(NULL if is_null else _unescape(bare))
            if not ending:
                return cells
            at = found.end()
        return None

    for start, row in _mysql_rows(text, dialect.mysql_line_end or "\n", line):
        plain = not quote and "\\" not in row
        cells = row.split(dialect.delimiter) if plain else unescaped_cells(row)
        yield (start, cells, len(row), row) if cells else Problem(start, "The row ends mid-escape.")


def _mysql_rows(text: IO[str], line_end: str, line: int) -> Iterator[tuple[int, str]]:
    pieces: list[str] = []
    chars = 0
    while piece := text.readline(ROW_CHARS + 1):
        chars += len(piece)
        if chars > ROW_CHARS:
            raise bad_line(line, TOO_LONG)
        body = piece.removesuffix(line_end)
        escaped = (len(body) - len(body.rstrip("\\"))) % 2
        if body == piece or escaped:
            pieces.append(piece)
            continue
        row = "".join(pieces) + body
        yield line, row
        line += 1 + row.count("\n")
        pieces, chars = [], 0
    if pieces:
        yield line, "".join(pieces)


def _unescape(cell: str) -> str:
    if "\\" not in cell:
        return cell
    return _ESCAPE.sub(lambda escape: _ESCAPES.get(escape[1], escape[1]), cell)
