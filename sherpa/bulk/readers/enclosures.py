"""What a MySQL dump's quotes say about types.

OPTIONALLY ENCLOSED quotes strings only. Plain ENCLOSED quotes everything, and so says nothing.
"""

from collections.abc import Sequence

from sherpa.bulk.readers.cells import is_plain_number
from sherpa.bulk.readers.columns import Column
from sherpa.bulk.readers.splitting import Enclosed


class EnclosureWatch:
    def __init__(self) -> None:
        self._quoted: set[Column] = set()
        self._bare_numbers = False

    def see(self, column: Column, cells: Sequence[str], lines: Sequence[int]) -> None:
        if column not in self._quoted and any(
            isinstance(cell, Enclosed) and not column.is_null(cell) for cell in cells
        ):
            self._quoted.add(column)
        if not self._bare_numbers:
            bare = (cell for cell in cells if not isinstance(cell, Enclosed))
            self._bare_numbers = any(map(is_plain_number, bare))

    def conclude(self) -> None:
        if self._bare_numbers:
            for column in self._quoted:
                column.keep_as_text()

    def notes(self) -> list[str]:
        return []
