"""Users' JSON values. They stay bytes, so that every digit comes back as it was sent."""

import re
from collections.abc import Iterator
from decimal import Context, Decimal, DecimalException, Inexact, InvalidOperation, Subnormal
from itertools import accumulate
from operator import countOf

import msgspec

from sherpa.model import limits
from sherpa.model.errors import BadRequest, TooLarge

type Fields = dict[str, msgspec.Raw]

split_fields = msgspec.json.Decoder(Fields).decode
to_json = msgspec.json.Encoder().encode

_STRINGS = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"')
_NOT_STRUCTURE = bytes(byte for byte in range(256) if byte not in b"[]{}:")
_ARRAY, _OBJECT, _COLON = b"[{:"
_DEPTH_STEP = {_ARRAY: 1, _OBJECT: 1, _COLON: 0, ord("]"): -1, ord("}"): -1}

_EXACT = Context(
    prec=limits.INCREMENT_DIGITS,
    Emax=limits.INCREMENT_DIGITS - 1,
    Emin=-limits.INCREMENT_DIGITS,
    traps=[Inexact, Subnormal, InvalidOperation],
)


def too_deep() -> TooLarge:
    return TooLarge(f"A value nests more than {limits.NESTING} arrays and objects. Flatten it.")


def check_nesting(members: bytes) -> None:
    """Refuse a valid JSON object if one of its values nests too deeply."""
    allowed = limits.NESTING + 1
    flat = len(members) <= 2 * allowed or (_ARRAY not in members and _OBJECT not in members[1:])
    if flat or members.count(_ARRAY) + members.count(_OBJECT) <= allowed:
        return
    if max(_depths(_structure(members))) > allowed:
        raise too_deep()


def compact_object(members: Fields) -> bytes:
    """Of values that were parsed and no more. Refuses one that nests too deeply."""
    joined = to_json(members)
    if _ARRAY in joined or joined.rfind(_OBJECT):
        check_nesting(joined := msgspec.json.format(joined, indent=-1))
    return joined


def distinct_members(compact: bytes, what: str) -> Fields:
    """A valid, compact JSON object's members. A parser would drop all but the last of one name."""
    members = split_fields(compact)
    if len(to_json(members)) != len(compact):  # or else a name is only escaped another way
        marks = _structure(compact)
        if countOf(zip(marks, _depths(marks), strict=True), (_COLON, 1)) > len(members):
            raise BadRequest(f"A name is given twice in {what}. Give each once.")
    return members


def _structure(text: bytes) -> bytes:
    return _STRINGS.sub(b"", text).translate(None, _NOT_STRUCTURE)


def _depths(structure: bytes) -> Iterator[int]:
    return accumulate(map(_DEPTH_STEP.__getitem__, structure))


def is_number(value: bytes) -> bool:
    return value[0] in b"-0123456789"


def add_exactly(left: bytes, right: bytes) -> bytes:
    """The sum of two JSON numbers, in decimal and unrounded: 0.1 + 0.2 is 0.3."""
    try:
        total = _EXACT.add(Decimal(left.decode()), Decimal(right.decode()))
    except DecimalException:
        raise TooLarge(
            f"The exact sum would need more than {limits.INCREMENT_DIGITS:,} digits."
        ) from None
    return format(total, "f").encode()
