"""Choosing columns for a table's fields, and turning a record into a row and back. No I/O.

A null in a column means that the field is absent. The `exact` column is a JSON object of the fields
that would not otherwise come back byte for byte, such as a null, or 1.10 in a column of doubles.
"""

import math
import re
from collections.abc import Sequence
from typing import Any, Literal

import msgspec
from msgspec import Raw

from sherpa.model.values import Fields, split_fields, to_json

type Kind = Literal["null", "boolean", "integer", "double", "text", "json"]

KEY, EXACT = "key", "_exact"
METADATA = b"sherpa.columns"

_MOST_COLUMNS = 1000
_FIT_NAME = re.compile(r"[^\x00]{1,255}").fullmatch
_BY_START: dict[int, Kind] = {
    ord("n"): "null",
    ord('"'): "text",
    **dict.fromkeys(b"tf", "boolean"),
    **dict.fromkeys(b"[{", "json"),
}
_INTEGER_CHARS = len(str(-(2**63)))
_decode = msgspec.json.Decoder().decode


class Column(msgspec.Struct):
    name: str
    field: str
    kind: Kind


class Survey:
    def __init__(self) -> None:
        self._order: list[str] = []
        self._kinds: dict[str, Kind] = {}

    def see(self, fields: Fields) -> None:
        previous = None
        for name, value in fields.items():
            if known := self._kinds.get(name):
                if known != "json" and known != (kind := _kind_of(bytes(value))):
                    self._kinds[name] = _common_kind(known, kind)
            elif len(self._kinds) < _MOST_COLUMNS and _FIT_NAME(name):
                self._order.insert(self._order.index(previous) + 1 if previous else 0, name)
                self._kinds[name] = _kind_of(bytes(value))
            else:
                continue
            previous = name

    def columns(self) -> list[Column]:
        columns, taken = [], {KEY, EXACT}
        for field in self._order:
            name = field
            while name.casefold() in taken:  # SQL does not tell capitals apart
                name += "_"
            taken.add(name.casefold())
            columns.append(Column(name, field, self._kinds[field]))
        return columns


def row_of(stored: bytes, columns: Sequence[Column]) -> list[Any]:
    """A value for each column, and then the exact one's."""
    fields = split_fields(stored)
    cells = [_cell(fields.get(column.field), column.kind) for column in columns]
    plain = _fields_in(cells, columns)
    if to_json(plain) == stored:
        return [*cells, None]
    differing = {
        n: raw for n, raw in fields.items() if n not in plain or to_json(plain[n]) != bytes(raw)
    }
    exact = to_json(differing).decode()
    # If the fields are in another order too, only the whole record can say so.
    return [*cells, exact if stored_of([*cells, exact], columns) == stored else stored.decode()]


def stored_of(row: Sequence[Any], columns: Sequence[Column]) -> bytes:
    fields = _fields_in(row, columns)
    if row[-1] is None:
        return to_json(fields)
    exact = split_fields(row[-1])
    if fields.keys() <= exact.keys():
        return to_json(exact)
    fields |= exact
    return to_json(
        {each.field: fields[each.field] for each in columns if each.field in fields} | exact
    )


def _fields_in(cells: Sequence[Any], columns: Sequence[Column]) -> dict[str, Any]:
    return {
        column.field: Raw(cell) if column.kind == "json" else cell
        for column, cell in zip(columns, cells, strict=False)
        if cell is not None
    }


def _cell(value: Raw | None, kind: Kind) -> Any:
    if value is None or (text := bytes(value)) == b"null":
        return None
    return text.decode() if kind == "json" else float(text) if kind == "double" else _decode(text)


def _kind_of(value: bytes) -> Kind:
    if kind := _BY_START.get(value[0]):
        return kind
    if not value.lstrip(b"-").isdigit():
        return "double" if math.isfinite(float(value)) else "json"
    return "integer" if len(value) <= _INTEGER_CHARS and abs(int(value)) < 2**63 else "json"


def _common_kind(first: Kind, second: Kind) -> Kind:
    if "null" in (first, second):
        return second if first == "null" else first
    return "double" if {first, second} == {"integer", "double"} else "json"
