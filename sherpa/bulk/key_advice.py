"""Noticing keys that are valid, but probably not what their maker meant."""

import re
from collections.abc import Iterable, Sequence

from sherpa.bulk.rows import Row, place
from sherpa.bulk.template import Part
from sherpa.model.errors import excerpt

_NUMBER = re.compile(r"(-?)([0-9]+)(?:\.([0-9]+))?").fullmatch
_WHOLE = re.compile(r"-?[0-9]+(\.0+)?").fullmatch
_TOTAL = re.compile(r"(grand )?(totals?|sum)\W*", re.IGNORECASE).fullmatch


class KeyAdvice:
    """`parts` is None for keys that are a JSON object's member names."""

    def __init__(self, parts: Sequence[Part | None] | None, ordered: bool) -> None:
        self._numbers = [_Numbers(part) for part in parts or [None]] if ordered else []
        self._floats = [
            _WholeFloats(at, part) for at, part in enumerate(parts or []) if part and not part.spec
        ]
        self._spaced: Row | None = None
        self._last: Row | None = None

    def see(self, rows: list[Row]) -> None:
        for at, numbers in enumerate(self._numbers):
            if numbers.unmixed:
                numbers.see({row.key_values[at] for row in rows})
        for floats in self._floats:
            floats.see(rows)
        if rows:
            self._last = rows[-1]
        if self._spaced is None:
            self._spaced = next((row for row in rows if row.key != row.key.strip()), None)

    def notes(self) -> list[str]:
        notes = [note for floats in self._floats if (note := floats.note())]
        notes += [note for numbers in self._numbers if (note := numbers.note())]
        if row := self._spaced:
            where = place(row.line, row.record)
            notes.append(f"The spaces around the key {excerpt(row.key)} ({where}) are part of it.")
        if (row := self._last) and _TOTAL(row.key):
            where = place(row.line, row.record)
            notes.append(f"The last row ({where}) looks like a total, but is now a record too.")
        return notes


class _WholeFloats:
    """Whether one part of the key is whole numbers saved as 1.0, as a data frame saves them."""

    def __init__(self, at: int, part: Part) -> None:
        self._at = at
        self._column = part.column
        self._all_whole = True
        self._example: str | None = None

    def see(self, rows: list[Row]) -> None:
        if not self._all_whole:
            return
        values = [row.key_values[self._at] for row in rows]
        if not "".join(values).isdigit():
            self._all_whole = all(map(_WHOLE, values))
            self._example = self._example or next((text for text in values if "." in text), None)

    def note(self) -> str | None:
        if not (self._all_whole and self._example):
            return None
        return (
            f"The key's {excerpt(self._column)} has whole numbers written like "
            f"{excerpt(self._example)}, and the keys keep that spelling. For "
            f"{excerpt(self._example.partition('.')[0])}, write '{{{self._column}:d}}' in --key."
        )


class _Numbers:
    """Whether one part of the key is always a number, and then whether it sorts as one."""

    def __init__(self, part: Part | None) -> None:
        self.unmixed = True
        self._part = part
        self._widths: set[int] = set()
        self._decimals = 0
        self._fractional = False
        self._negative = False

    def see(self, values: Iterable[str]) -> None:
        for text in map(self._part.render, values) if self._part else values:
            if number := _NUMBER(text):
                sign, whole, fraction = number.groups("")
                self._negative |= bool(sign)
                self._fractional |= bool(fraction.strip("0"))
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
        spec = f"0{width + 1 + decimals}.{decimals}f" if self._fractional else f"0{width}d"
        return (
            f"{subject} has numbers of unequal length. Keys sort as text, so 10 comes before 9. "
            f"Pad them in --key: {{{column}:{spec}}}, or wider."
        )
