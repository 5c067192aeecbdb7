"""A column's one type: declared, or decided from all of its cells."""

import re
from collections.abc import Iterable, Sequence
from itertools import filterfalse, islice
from json.encoder import encode_basestring

from sherpa.bulk.readers import cells as values
from sherpa.bulk.readers.options import ColumnType, ReadOptions
from sherpa.bulk.readers.splitting import NULL
from sherpa.model import limits
from sherpa.model.errors import excerpt

MYSQL_HINT = "If this is a MySQL dump, pass --format mysql."

# With more different words than this, a column is plainly text, and not worth a note.
_FEW_WORDS = 3
_NUMBER_LIKE = re.compile(r"\W*\d[\d\W]*").fullmatch
# Spelled as a spreadsheet shows it: $12, 12 %, 1,5 or 1 234.50.
_DRESSED_NUMBER = re.compile(
    r"-?[$€£¥] ?-?[0-9][0-9.,]*|-?[0-9][0-9.,]*\s?[$€£¥%]|-?[0-9]+,[0-9]+"
    r"|-?[0-9]{1,3}(?:([,.'\s])[0-9]{3})+(?!\1)[.,][0-9]+"
).fullmatch
_EXPECTED = {
    "number": "a number",
    "boolean": "true, false, 1 or 0",
    "json": f"JSON, nested at most {limits.NESTING} deep",
}


class Column:
    """Cells come a batch at a time, so that each different one is looked at once."""

    def __init__(self, name: str, options: ReadOptions, empty_is_text: bool) -> None:
        self.name = name
        self.declared = options.types.get(name)
        self._decimal_comma = options.decimal_comma
        self._is_number = (
            values.is_comma_number if options.decimal_comma else values.is_plain_number
        )
        self._nulls = {NULL, *options.nulls}
        self._blanks = self._nulls | {""}
        self._no_evidence = self._nulls if empty_is_text else self._blanks
        self._seen: set[ColumnType] = set()
        self._words: set[int] = set()  # hashes, since a word may be huge
        self._first_text = (0, "")

    @property
    def type(self) -> ColumnType:
        return self.declared or (next(iter(self._seen)) if len(self._seen) == 1 else "text")

    def see(self, cells: Sequence[str], lines: Sequence[int]) -> None:
        if self.declared or len(self._words) > _FEW_WORDS:
            return
        different = set(cells) - self._no_evidence
        others = set(filterfalse(self._is_number, different))
        texts = set(filterfalse(values.is_boolean, others))
        if len(others) < len(different):
            self._seen.add("number")
        if len(texts) < len(others):
            self._seen.add("boolean")
        if not texts:
            return
        if "text" not in self._seen:
            self._first_text = next(
                (line, cell) for line, cell in zip(lines, cells, strict=True) if cell in texts
            )
            self._seen.add("text")
        words = filterfalse(_NUMBER_LIKE, texts)
        self._words.update(map(hash, islice(words, _FEW_WORDS + 1)))

    def keep_as_text(self) -> None:
        """The file says that these are strings, whatever they look like."""
        self._seen = {"text"}
        self._first_text = (0, "")

    def is_null(self, cell: str) -> bool:
        return cell in self._nulls

    def misfit(self, cell: str) -> str | None:
        """Why the cell cannot be of the declared type."""
        kind = self.declared or "text"
        if cell in self._blanks or values.converter(kind, self._decimal_comma)(cell):
            return None
        return f"{self.name} is {excerpt(cell)}, which is not {_EXPECTED[kind]}."

    def encode(self, cells: Sequence[str], kind: ColumnType) -> Iterable[str | None]:
        if kind == "text" and self._nulls.isdisjoint(cells):
            return map(encode_basestring, cells)
        nulls = self._nulls if kind == "text" else self._blanks
        to_json = values.converter(kind, self._decimal_comma)
        encoded = {cell: "null" if cell in nulls else to_json(cell) for cell in set(cells)}
        return map(encoded.__getitem__, cells)

    def obstacle(self) -> tuple[int, str, str] | None:
        """If the column is nearly not text: the line and cell that make it text, and the mend."""
        line, cell = self._first_text
        nearly = len(self._seen) > 1 or _DRESSED_NUMBER(cell)
        if not nearly or "text" not in self._seen or len(self._words) > _FEW_WORDS:
            return None
        if "," in cell and values.is_comma_number(cell):
            mend = "If its comma is a decimal mark, pass --decimal-comma."
        elif cell == "\\N":
            mend = MYSQL_HINT
        elif values.converter("number", self._decimal_comma)(cell):
            mend = "To store plain numbers, pass --type COLUMN=number."
        elif any(map(str.isdigit, cell)):
            mend = "To store numbers, write them in plain digits, without separators or units."
        else:
            mend = f"If it means no value, pass --null {excerpt(cell)}."
        return line, cell, mend


def text_notes(columns: Iterable[Column]) -> list[str]:
    """One note for each mend, since a null marker is often in many columns."""
    by_mend: dict[str, list[str]] = {}
    for column in columns:
        if obstacle := column.obstacle():
            line, cell, mend = obstacle
            by_mend.setdefault(mend, []).append(f"{column.name} ({excerpt(cell)}, line {line})")
    return [f"Kept as text: {', '.join(names)}. {mend}" for mend, names in by_mend.items()]
