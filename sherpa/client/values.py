"""Between Python's values and JSON, without changing a number on the way."""

import json
import math
from collections.abc import Mapping
from decimal import Decimal
from typing import Self

import msgspec

from sherpa.model.errors import BadRequest
from sherpa.model.values import to_json, too_deep


class ExactFloat(float):
    """A float that is written back as it was read: `1.10`, or with more digits than it can hold."""

    __slots__ = ("digits",)
    digits: str

    def __new__(cls, digits: str) -> Self:
        number = super().__new__(cls, digits)
        number.digits = digits
        return number

    def __repr__(self) -> str:
        return self.digits

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.digits,)


def _float(digits: str) -> float:
    number = float(digits)
    return number if to_json(number) == digits.encode() else ExactFloat(digits)


def _integer(digits: str) -> int | float:
    try:
        return int(digits)
    except ValueError:  # Python refuses to read more than 4,300 digits
        return ExactFloat(digits)


class Reader[T]:
    def __init__(self, reply_type: type[T]) -> None:
        self._type = reply_type
        self._decode = msgspec.json.Decoder(reply_type, float_hook=_float).decode

    def read(self, reply: bytes) -> T:
        try:
            return self._decode(reply)
        except msgspec.ValidationError:
            # One endless integer must not make its whole page unreadable.
            plain = json.loads(reply, parse_float=_float, parse_int=_integer)
            return msgspec.convert(plain, self._type)


def _unusual(value: object) -> object:
    if isinstance(value, ExactFloat):
        return msgspec.Raw(value.digits)
    if isinstance(value, float):  # numpy's, for one
        return float(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"JSON has no {type(value).__name__}")


_encode = msgspec.json.Encoder(enc_hook=_unusual, decimal_format="number").encode


def encode(value: object, may_have_floats: bool = True) -> bytes:
    try:
        encoded = _encode(value)
    except (TypeError, ValueError) as error:
        raise BadRequest(f"A value cannot be written as JSON: {error}.") from None
    except RecursionError:
        raise too_deep() from None
    if may_have_floats and b"null" in encoded:  # which is what msgspec makes of NaN
        _check_finite(msgspec.to_builtins(value, enc_hook=_opaque, builtin_types=(Decimal,)))
    return encoded


def _opaque(value: object) -> object:
    return None if isinstance(value, ExactFloat | msgspec.Raw) else _unusual(value)


def _check_finite(value: object) -> None:
    if isinstance(value, float):
        if not math.isfinite(value):
            raise BadRequest(f"JSON has no {value}. Use None, or text.")
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            _check_finite(item)
