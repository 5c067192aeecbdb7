"""Choosing the checks that need a whole file's cells to tell what it means."""

from collections.abc import Sequence
from typing import Protocol

from sherpa.bulk.readers.columns import Column
from sherpa.bulk.readers.enclosures import EnclosureWatch
from sherpa.bulk.readers.options import ReadOptions
from sherpa.bulk.readers.splitting import Dialect
from sherpa.bulk.readers.thousands import ThousandsWatch


class ColumnWatch(Protocol):
    def see(self, column: Column, cells: Sequence[str], lines: Sequence[int]) -> None:
        """Called for each column of each batch."""

    def conclude(self) -> None:
        """Settle the columns' types, or raise BadFile if only the user can."""

    def notes(self) -> list[str]:
        """What the user should know about the choice."""


def column_watch(dialect: Dialect, options: ReadOptions) -> ColumnWatch | None:
    if dialect.mysql_line_end:
        return EnclosureWatch() if dialect.quote else None
    return ThousandsWatch() if dialect.delimiter == ";" and not options.decimal_comma else None
