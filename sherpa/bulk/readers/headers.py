"""Recognising a header where a row was expected."""

import re
from collections.abc import Iterable, Sequence

from sherpa.bulk.readers.cells import is_boolean
from sherpa.bulk.readers.splitting import BYTE_ORDER_MARK, NULL
from sherpa.bulk.rows import BadFile

_NO_VALUE = {"", NULL, "\\n", "na", "n/a", "nan", "null", "none", "-", "?"}
_FIGURE = re.compile(r"\W*\d[\d\WeETZ]*").fullmatch  # a number, a price or a date


def _folded(cell: str) -> str:
    return cell.lstrip(BYTE_ORDER_MARK).strip().casefold()


class RepeatedHeader:
    """Files joined end to end bring their headers along, each spelled a little differently."""

    def __init__(self, headers: Iterable[Sequence[str]], key_place: int) -> None:
        self._headers = [list(map(_folded, header)) for header in headers]
        self._key_place = key_place
        self._names = {name for header in self._headers for name in header}

    def matches(self, line: int, cells: Sequence[str]) -> bool:
        # One cell rules out nearly every row.
        if cells[self._key_place].lstrip(BYTE_ORDER_MARK).strip().casefold() not in self._names:
            return False
        folded = list(map(_folded, cells))
        if folded not in self._headers and sorted(folded) in map(sorted, self._headers):
            raise BadFile(
                f"Line {line:,} names the columns in another order, so the rows below it would go "
                "into the wrong ones. Import the two parts of the file separately."
            )
        return folded in self._headers


def could_be_names(cells: Sequence[str]) -> bool:
    return not any(map(_is_figure_or_boolean, cells))


def starts_with_header(rows: list[list[str]], names: Sequence[str], nulls: Sequence[str]) -> bool:
    """Whether the first row has the given names, or words that head a column of figures."""
    first = list(map(_folded, rows[0]))
    named = sum(cell == _folded(name) for cell, name in zip(first, names, strict=True) if cell)
    if not could_be_names(rows[0]):
        return named > 0 and first[0] == _folded(names[0])  # such as id,2023,2024
    blanks = _NO_VALUE | set(map(_folded, nulls))

    def heads_figures(top: str, *cells: str) -> bool:
        values = [cell for cell in cells if _folded(cell) not in blanks]
        headed = bool(values) and _folded(top) not in blanks
        return headed and all(map(_is_figure_or_boolean, values))

    return named > 0 or any(heads_figures(*column) for column in zip(*rows, strict=True))


def _is_figure_or_boolean(cell: str) -> bool:
    return bool(_FIGURE(cell)) or is_boolean(cell)
