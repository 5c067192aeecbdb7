"""Scan filters: `{"age": {"gte": 18}, "city": {"in": ["Oslo"]}}`. Every test must pass.

Values are never converted: 1, "1" and true all differ, while 1 and 1.0 are the same number.
"""

import operator
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from enum import Enum
from functools import lru_cache
from typing import Any

import msgspec

from sherpa.model.errors import BadRequest, TooLarge, excerpt, unknown_name
from sherpa.model.values import (
    Fields,
    check_nesting,
    distinct_members,
    is_number,
    split_fields,
    too_deep,
)

type Filter = Callable[[bytes], bool]
type _Test = Callable[[object], bool]

_ORDERINGS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}
OPERATORS = ("eq", "ne", *_ORDERINGS, "in", "exists")

_decode_tests = msgspec.json.Decoder(dict[str, Fields]).decode
_decode_list = msgspec.json.Decoder(list[msgspec.Raw]).decode


class _Special(Enum):
    """Stand-ins that equal nothing else; in Python, True == 1."""

    TRUE = b"true"
    FALSE = b"false"
    NULL = b"null"
    ABSENT = b""


@lru_cache(maxsize=32)
def compile_filter(text: bytes) -> Filter:
    """A function that tells whether a record's fields pass."""
    try:
        by_field = _decode_tests(text)
    except msgspec.DecodeError as error:
        raise BadRequest(f'filter must be JSON like {{"age": {{"gte": 18}}}}: {error}.') from None
    except RecursionError:
        raise too_deep() from None
    check_nesting(text)
    for tests_of_field in distinct_members(msgspec.json.format(text, indent=-1), "filter").values():
        distinct_members(bytes(tests_of_field), "filter")
    tests = [
        (name, [_compile_test(name, op, bytes(operand)) for op, operand in wanted.items()])
        for name, wanted in by_field.items()
    ]

    def passes(fields: bytes) -> bool:
        present = split_fields(fields)
        for name, field_tests in tests:
            value = _comparable(bytes(present.get(name, b"")))
            for test in field_tests:
                if not test(value):
                    return False
        return True

    return passes


def _compile_test(name: str, op: str, text: bytes) -> _Test:
    operand = _comparable(text)
    where = f"In filter, {op!r} on {excerpt(name)}"
    if op == "eq":
        return lambda value: value == operand
    if op == "ne":
        return lambda value: value != operand
    if op == "in":
        if not isinstance(operand, tuple):
            raise BadRequest(f"{where} takes an array.")
        return frozenset(operand).__contains__
    if op == "exists":
        if operand not in (_Special.TRUE, _Special.FALSE):
            raise BadRequest(f"{where} takes true or false.")
        return lambda value: (value is not _Special.ABSENT) == (operand is _Special.TRUE)
    if op not in _ORDERINGS:
        raise unknown_name("filter operator", op, OPERATORS)
    if isinstance(operand, bytes):
        raise TooLarge(f"{where} has a number whose exponent is too large to compare.")
    if not isinstance(operand, str | Decimal):
        raise BadRequest(f"{where} takes a number or a string.")
    in_order: Callable[[Any, Any], bool] = _ORDERINGS[op]
    return lambda value: type(value) is type(operand) and in_order(value, operand)


def _comparable(value: bytes) -> object:
    """A hashable stand-in for a JSON value, equal to another only if the values are."""
    match value[:1]:
        case b'"':
            return msgspec.json.decode(value)
        case b"[":
            return tuple(_comparable(bytes(item)) for item in _decode_list(value))
        case b"{":
            members = split_fields(value).items()
            return frozenset((name, _comparable(bytes(item))) for name, item in members)
    if not value or not is_number(value):
        return _Special(value)
    try:
        return Decimal(value.decode())
    except InvalidOperation:  # an exponent of over 18 digits
        return value
