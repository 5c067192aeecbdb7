"""Noticing keys that are valid, but probably not what their maker meant."""

import re
from collections.abc import Iterable, Sequence

from sherpa.bulk.rows import Row, place
from sherpa.bulk.template import Part
from sherpa.model.errors import excerpt

_NUMBER = re.compile(r"(-?)([0-9]+)(?:\.([0-9]+))?").fullmatch
_TOTAL = re.compile(r"(grand )?(totals?|sum)\W*", re.IGNORECASE).fullmatch


class KeyAdvice:
    """`parts` is None for keys that are a JSON object's member names."""

    def __init__(self, parts: Sequence[Part | None] | None, ordered: bool) -> None:
        self._numbers = [_Numbers(part) for part in parts or [None]] if ordered else []
        self._spaced: Row | None = None
        self._last: Row | None = None

    def see(self, rows: list[Row]) -> None:
        for at, numbers in enumerate(self._numbers):
            if numbers.unmixed:
                numbers.see({row.key_values[at] for row in rows})
        if rows:
            self._last = rows[-1]
        if self._spaced is None:
            self._spaced = next((row for row in rows if row.key != row.key.strip()), None)

    def notes(self) -> list[str]:
        notes = [note for numbers in self._numbers if (note := numbers.note())]
        if row := self._spaced:
            where = place(row.line, row.record)
            notes.append(f"The spaces around the key {excerpt(row.key)} ({where}) are part of it.")
        if (row := self._last) and _TOTAL(row.key):
            where = place(row.line, row.record)
            notes.append(f"The last row ({where}) looks like a total, but is now a record too.")
        return notes


class _Numbers:
    """Whether one part of the key is always a number, and then whether it sorts as one."""

    def __init__(self, part: Part | None) -> None:
        self.unmixed = True
        self._part = part
        self._widths: set[int] = set()
        self._decimals = 0
        self._negative = False

    def see(self, values: Iterable[str]) -> None:
        for text in map(self._part.render, values) if self._part else values:
            if number := _NUMBER(text):
                sign, whole, fraction = number.groups("")
                self._negative |= bool(sign)
                self._widths.add(len(whole))
                self._decimals = max(self._decimals, len(fraction))
            elif text:
                self.unmixed = False
                return

    def note(self) -> str | None:
        if not self.unmixed:
            return None
        column = self._part.column if self._part else "FIELD"
        subject = f"The key's {excerpt(column)}" if self._part else "The key"
        if self._negative:
            return (
                f"{subject} has negative numbers. Keys sort as text, so -1 comes before -2. "
                "Add an offset that makes them positive."
            )
        if len(self._widths) < 2:
            return None
        width, decimals = max(self._widths), self._decimals
        spec = f"0{width + 1 + decimals}.{decimals}f" if decimals else f"0{width}d"
        return (
            f"{subject} has numbers of unequal length. Keys sort as text, so 10 comes before 9. "
            f"Pad them in --key: {{{column}:{spec}}}, or wider."
        )
