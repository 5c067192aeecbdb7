"""Noticing points that may mark thousands.

Spreadsheets write semicolons where the comma is the decimal mark, and there 1.234 means 1234.
"""

import re
from collections.abc import Sequence

from sherpa.bulk.readers.cells import is_comma_number
from sherpa.bulk.readers.columns import Column
from sherpa.bulk.rows import BadFile
from sherpa.model.errors import excerpt

_MAYBE_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}").fullmatch


class ThousandsWatch:
    def __init__(self) -> None:
        self._doubtful: dict[Column, tuple[int, str]] = {}
        self._other_points: set[Column] = set()
        self._decimal_commas = False

    def see(self, column: Column, cells: Sequence[str], lines: Sequence[int]) -> None:
        if column in self._other_points:
            return
        joined = "".join(cells)
        if "," in joined and not self._decimal_commas:
            self._decimal_commas = any("," in cell and is_comma_number(cell) for cell in cells)
        if "." not in joined:
            return
        for line, cell in zip(lines, cells, strict=True):
            if _MAYBE_THOUSANDS(cell):
                self._doubtful.setdefault(column, (line, cell))
            elif "." in cell and not column.is_null(cell):
                self._other_points.add(column)
                self._doubtful.pop(column, None)
                return

    def conclude(self) -> None:
        decimal_points = any(column.type == "number" for column in self._other_points)
        if (self._decimal_commas or not decimal_points) and (doubts := self.notes()):
            raise BadFile(f"Nothing was written. {doubts[0]}")

    def notes(self) -> list[str]:
        examples = [
            f"{column.name} ({excerpt(cell)}, line {line})"
            for column, (line, cell) in self._doubtful.items()
            if column.type == "number" and not column.declared
        ]
        if not examples:
            return []
        return [
            f"In a file with semicolons, these points may mark thousands: {', '.join(examples)}. "
            "If they are decimal points, pass --type COLUMN=number. If they mark thousands, "
            "pass --type COLUMN=number --decimal-comma."
        ]
