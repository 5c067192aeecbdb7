"""A cell's text as a JSON value. Numbers are never parsed, so they keep their digits."""

import re
from collections.abc import Callable
from json.encoder import encode_basestring

import msgspec

from sherpa.bulk.readers.options import ColumnType
from sherpa.model.errors import TooLarge
from sherpa.model.values import check_nesting

type ToJson = Callable[[str], str | None]  # None if the text is not of the type

_JSON_NUMBER = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?"
_LOOSE_NUMBER = re.compile(r"([-+]?)(?=\.?[0-9])([0-9]*)\.?([0-9]*)([eE][-+]?[0-9]+)?")
_BOOLEANS = {"true": "true", "false": "false", "1": "true", "0": "false"}
_GROUPED = re.compile(r"\s*[-+]?[1-9][0-9]{0,2}(?:\.[0-9]{3})+(?:,[0-9]+)?\s*").fullmatch
_SWAP_MARKS = str.maketrans(",.", ".,")

is_plain_number = re.compile(_JSON_NUMBER).fullmatch
is_comma_number = re.compile(_JSON_NUMBER.replace(r"\.", ",")).fullmatch


def is_boolean(cell: str) -> bool:
    return cell.lower() in ("true", "false")


def converter(kind: ColumnType, decimal_comma: bool) -> ToJson:
    if kind == "number":
        return _comma_number if decimal_comma else _number
    return {"text": encode_basestring, "boolean": _boolean, "json": _json}[kind]


def _number(cell: str) -> str | None:
    if is_plain_number(cell):
        return cell
    # Only a column declared to be numbers gets here, with 007, +7 or .5.
    if not (number := _LOOSE_NUMBER.fullmatch(cell.strip())):
        return None
    sign, whole, fraction, exponent = number.groups("")
    return f"{sign.strip('+')}{whole.lstrip('0') or 0}{fraction and '.'}{fraction}{exponent}"


def _comma_number(cell: str) -> str | None:
    if "." in cell and _GROUPED(cell):
        cell = cell.replace(".", "")
    return _number(cell.translate(_SWAP_MARKS))


def _boolean(cell: str) -> str | None:
    return _BOOLEANS.get(cell.strip().lower())


def _json(cell: str) -> str | None:
    try:
        value = msgspec.json.format(cell, indent=-1)
        check_nesting(f'{{"":{value}}}'.encode())
    except msgspec.DecodeError, RecursionError, TooLarge:
        return None
    return value
