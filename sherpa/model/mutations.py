"""What a write asks for, and what it makes of a record."""

import msgspec

from sherpa.model import limits
from sherpa.model.errors import BadRequest, ConditionFailed, TooLarge, excerpt
from sherpa.model.records import Stored, fields_of, version_of
from sherpa.model.values import (
    Fields,
    add_exactly,
    distinct_members,
    is_number,
    split_fields,
    to_json,
)

NO_FIELDS = b"{}"


class Mutation(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """`fields` and `increment` are valid, compact JSON objects."""

    fields: bytes = NO_FIELDS
    remove: tuple[str, ...] = ()
    increment: bytes = NO_FIELDS
    replace: bool = False
    delete: bool = False


DELETE = Mutation(delete=True)


class Condition(msgspec.Struct, array_like=True, frozen=True, gc=False):
    version: str | None = None
    exists: bool | None = None


def check_condition(condition: Condition, record: Stored) -> None:
    current = version_of(record).decode() or None
    if current is None:
        if condition.exists or condition.version is not None:
            raise ConditionFailed("The record does not exist.")
    elif condition.exists is False:
        raise ConditionFailed("The record already exists.", current)
    elif condition.version not in (None, current):
        raise ConditionFailed("The record is at another version. Read it again.", current)


def apply_set(mutation: Mutation, record: Stored) -> tuple[bytes, bytes, bytes | None]:
    """The fields after a set, the old values of those it touched, and its increments' sums."""
    changed = distinct_members(mutation.fields, "fields")
    fields = split_fields(fields_of(record)) if record and not mutation.replace else {}
    sums = None
    if mutation.increment != NO_FIELDS:
        sums = _sums(fields, split_fields(mutation.increment))
        changed |= sums
    old = {}
    for name in changed if fields else ():
        if name in fields:
            old[name] = fields[name]
    for name in mutation.remove:
        if name in fields:
            old[name] = fields.pop(name)
    fields |= changed
    after = to_json(fields)
    if len(after) > limits.RECORD_BYTES:
        raise record_too_large(len(after))
    overwritten = fields_of(record) if mutation.replace and record else to_json(old)
    return after, overwritten, to_json(sums) if sums else None


def record_too_large(size: int) -> TooLarge:
    return TooLarge(
        f"The record would be {size:,} bytes. The limit is {limits.RECORD_BYTES:,}: "
        "spread it over several keys."
    )


def _sums(fields: Fields, increments: Fields) -> Fields:
    sums, size = {}, 0
    for name, amount in increments.items():
        current = bytes(fields.get(name, b"0"))
        if not is_number(current):
            # The value is not quoted: a token may be allowed to write it, and not to read it.
            raise BadRequest(f"Field {excerpt(name)} is not a number, so it cannot be incremented.")
        sums[name] = msgspec.Raw(add_exactly(current, bytes(amount)))
        if (size := size + len(sums[name])) > limits.RECORD_BYTES:  # 1e999 is a thousand digits
            raise record_too_large(size)
    return sums
