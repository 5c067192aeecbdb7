"""Finding a delimited file's delimiter and header from its first lines.

The key's columns are the evidence: the header is the row that names them all.
"""

import io
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from statistics import median_high
from typing import NamedTuple

from sherpa.bulk.readers.headers import could_be_names, starts_with_header
from sherpa.bulk.readers.options import Format, ReadOptions
from sherpa.bulk.readers.splitting import NULL, Dialect, split_rows
from sherpa.bulk.rows import BadFile, Problem, bad_line
from sherpa.model.errors import excerpt, unknown_name

_HEADER_SEARCH_ROWS = 100
_NO_HEADER = "If the file has no header, name its columns with --columns."


class Layout(NamedTuple):
    dialect: Dialect
    names: list[str]  # "" for a column without a name
    skip: int  # lines above the header or, without one, above the first row
    has_header: bool
    replaced_names: list[str] | None = None  # a skipped header's, under --columns


class _Candidate(NamedTuple):
    dialect: Dialect
    line: int
    cells: list[str]
    below_data: bool  # a row above it has as many values, and so is no title

    @property
    def names(self) -> list[str]:
        return [cell.strip().replace(NULL, "\\N") for cell in self.cells]

    @property
    def width(self) -> int:
        return sum(map(bool, self.names))


def find_layout(sample: str, options: ReadOptions, kind: Format) -> Layout:
    skip = options.skip_lines or 0
    dialects = _dialects(sample, options, kind)
    by_dialect = [list(_candidates(sample, dialect, skip)) for dialect in dialects]
    if not any(by_dialect):
        raise BadFile("No row could be read. Check the file's quotes, and --skip-lines.")
    first_rows = [rows[0] for rows in by_dialect if rows]

    if options.columns:
        fitting = [row.dialect for row in first_rows if len(row.cells) == len(options.columns)]
        return _named_by_options(sample, (fitting or dialects)[0], options)

    if options.skip_lines is not None:
        by_dialect = [[row] for row in first_rows]
    header = _naming_the_key(by_dialect, options) or _likeliest(by_dialect)
    spaced = len(header.cells) > 1 and all(cell.startswith(" ") for cell in header.cells[1:])
    if spaced and kind != "mysql":
        respaced = _candidates(sample, replace(header.dialect, spaced=True), header.line - 1)
        header = next(respaced, header)._replace(below_data=header.below_data)
    _check_names(header.names, options, header.line)
    if header.below_data:
        raise bad_line(
            header.line,
            "This looks like the header, but what is above it does not look like a title. "
            f"Pass --skip-lines {header.line - 1} to start here. {_NO_HEADER}",
        )
    return Layout(header.dialect, header.names, header.line - 1, has_header=True)


def _named_by_options(sample: str, dialect: Dialect, options: ReadOptions) -> Layout:
    names, skip = list(options.columns), options.skip_lines or 0
    _check_names(names, options, skip + 1)
    rows = [row for row in _candidates(sample, dialect, 0) if len(row.cells) == len(names)]
    undecided = rows and options.skip_lines is None
    if undecided and starts_with_header([row.cells for row in rows], names, options.nulls):
        raise bad_line(
            rows[0].line,
            "This looks like a header, but with --columns it would be a record. Pass "
            f"--skip-lines {rows[0].line} to leave it out, or --skip-lines 0 if it is a row.",
        )
    skipped = [row.cells for row in rows if row.line <= skip and could_be_names(row.cells)]
    return Layout(dialect, names, skip, False, skipped[-1] if skipped else None)


def _dialects(sample: str, options: ReadOptions, kind: Format) -> list[Dialect]:
    if kind == "mysql":
        # MySQL leaves a value's own carriage return bare, so one CRLF proves nothing.
        line_end = "\r\n" if sample.count("\r\n") * 2 > sample.count("\n") else "\n"
        return [Dialect(options.delimiter or "\t", options.quote or "", mysql_line_end=line_end)]
    quote = '"' if options.quote is None else options.quote
    delimiters = options.delimiter or ("\t,;|" if kind == "tsv" else ",;\t|")
    return [Dialect(delimiter, quote) for delimiter in delimiters if delimiter != quote]


def _candidates(sample: str, dialect: Dialect, skip: int) -> Iterator[_Candidate]:
    widest = 0
    # A wrong delimiter trips over quotes. Real faults are reported when the rows are read.
    with suppress(BadFile):
        rows = split_rows(io.StringIO(sample, newline=""), dialect, skip)
        for row in islice(rows, _HEADER_SEARCH_ROWS):
            if isinstance(row, Problem):
                continue
            candidate = _Candidate(dialect, row[0], row[1], below_data=False)
            if width := candidate.width:
                yield candidate._replace(below_data=widest >= width)
                if not candidate.cells[0].startswith("#"):
                    widest = max(widest, width)


def _naming_the_key(by_dialect: list[list[_Candidate]], options: ReadOptions) -> _Candidate | None:
    if options.key is None:
        return None
    naming = [
        row
        for row in chain(*by_dialect)
        # A quote that follows a space is still on its name.
        if {*row.names, *(name.strip('"') for name in row.names)}.issuperset(options.key.columns)
    ]
    # A row with one value may be a title that happens to be the key's name.
    return max(naming, key=lambda row: (row.width > 1, -row.line, row.width), default=None)


def _likeliest(by_dialect: list[list[_Candidate]]) -> _Candidate:
    """The first row of the usual width, whose names an error can offer."""
    usual_widths = [median_high(row.width for row in rows) if rows else 0 for rows in by_dialect]
    width = max(usual_widths)
    return next(row for row in by_dialect[usual_widths.index(width)] if row.width >= width)


def _check_names(names: list[str], options: ReadOptions, line: int) -> None:
    known = [name for name in names if name]
    if options.key is None:
        listed = ", ".join(map(excerpt, known[:30]))
        raise BadFile(f"Name the column that holds the key: --key COLUMN. The columns: {listed}.")
    for name in [*options.key.columns, *options.types]:
        if name not in known:
            by_case = [other for other in known if other.casefold() == name.casefold()]
            if by_case:
                raise BadFile(f"Unknown column {name!r}. Capitals count: write {by_case[0]!r}.")
            error = unknown_name("column", name, [other[:80] for other in known[:100]])
            hint = f" Line {line} was taken as the header. {_NO_HEADER}"
            raise BadFile(f"{error}{'' if options.columns else hint}")
    name, times = Counter(known).most_common(1)[0]
    if times > 1:
        raise bad_line(
            line,
            f"{times} columns are named {excerpt(name)}. Rename one, or name them all with "
            f"--columns and pass the header with --skip-lines {line}.",
        )
