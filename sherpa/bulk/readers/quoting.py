"""Noticing quotes that may be part of the text, in a file read without --quote."""

import re
from collections.abc import Iterable

from sherpa.bulk.readers.cells import is_plain_number
from sherpa.bulk.readers.splitting import Cells, Dialect
from sherpa.bulk.rows import Problem, bad_line
from sherpa.model.errors import excerpt

_MEND = "Pass --quote none if quotes are plain text here, or --quote '\"' if they enclose values."
_LINE_END = re.compile(r"[\r\n]+")


class QuoteWatch:
    def __init__(self, dialect: Dialect, width: int) -> None:
        self._dialect = dialect
        self._width = width
        # Quoting is part of CSV, but many writers of tabs and pipes know nothing of it.
        self._in_doubt = dialect.delimiter not in ",;"
        self._needless: tuple[int, str] | None = None
        self._bare_line: int | None = None

    def see_header(self, header: Cells | Problem) -> None:
        self.see([header])
        if self._needless:  # a writer that quotes names quotes values too
            self._in_doubt = False

    def see(self, items: Iterable[Cells | Problem]) -> None:
        for item in items:
            if isinstance(item, Problem):
                continue
            line, cells, chars, last_line = item
            if chars > len(last_line):
                self._check_spanning(line, cells)
                self._in_doubt = False
            elif self._in_doubt and '"' in last_line:
                self._weigh(line, cells, last_line)

    def conclude(self) -> None:
        if self._in_doubt and self._needless and self._bare_line:
            line, value = self._needless
            raise bad_line(
                line,
                f"{excerpt(value)} would lose its quotes, but line {self._bare_line} has a quote "
                f"as plain text. {_MEND}",
            )

    def notes(self) -> list[str]:
        if not (self._in_doubt and self._needless):
            return []
        line, value = self._needless
        return [
            f"Quotes around values were dropped, as in {excerpt(value)} (line {line}), though no "
            "value needs them. To keep them, pass --quote none."
        ]

    def _check_spanning(self, line: int, cells: list[str]) -> None:
        first, *later = _LINE_END.split(self._dialect.delimiter.join(cells))
        whole_rows = sum(map(self._is_whole_row, later))
        # Most, not all: one ragged row among those swallowed must not hide the rest.
        if first.count(self._dialect.delimiter) == self._width - 1 and whole_rows * 2 > len(later):
            raise bad_line(
                line,
                "A quoted value starts here and takes in later lines that look like rows of "
                f"their own, such as {excerpt(next(filter(self._is_whole_row, later)))}. {_MEND}",
            )

    def _is_whole_row(self, text: str) -> bool:
        first, *others = text.split(self._dialect.delimiter)
        punctuation = self._dialect.delimiter in ",;" and not self._dialect.spaced
        # Such as "Springfield, IL", on the second line of an address.
        prose = punctuation and others and all(cell.startswith(" ") for cell in others)
        return len(others) == self._width - 1 and not (prose and not is_plain_number(first))

    def _weigh(self, line: int, cells: list[str], text: str) -> None:
        pieces = text.rstrip("\r\n").split(self._dialect.delimiter)
        if len(pieces) != len(cells):  # quotes protect a delimiter
            self._in_doubt = False
            return
        for written, cell in zip(pieces, cells, strict=True):
            if '"' not in written:
                continue
            if written.lstrip(" ") == cell.lstrip(" "):
                self._bare_line = self._bare_line or line
            elif '"' in cell:  # doubled, as only a writer that quotes would
                self._in_doubt = False
            else:
                self._needless = self._needless or (line, written)
