"""Reading request bodies. Sizes are checked before anything is built from them."""

import re
from collections import Counter
from contextlib import suppress
from functools import cache
from typing import Any

import msgspec
from msgspec import Raw

from sherpa.api.parameters import condition
from sherpa.api.request import checked_idempotency_key
from sherpa.model import limits
from sherpa.model.errors import BadRequest, SherpaError, TooLarge, excerpt, not_built, unknown_name
from sherpa.model.keys import encode_key
from sherpa.model.mutations import DELETE, NO_FIELDS, Mutation, record_too_large
from sherpa.model.values import (
    Fields,
    check_nesting,
    compact_object,
    distinct_members,
    is_number,
    split_fields,
    to_json,
    too_deep,
)
from sherpa.storage.calls import Write

type Writes = list[tuple[bytes, Write] | SherpaError]

_OMITTED = Raw()
_PLAIN_BYTES = 2 * limits.MIB  # such a body is built before it is counted
_UNKNOWN_MEMBER = re.compile(r"Object contains unknown field `(.*)`", re.DOTALL)
_decode_names = msgspec.json.Decoder(tuple[str, ...]).decode
_decode_items = msgspec.json.Decoder(list[Raw]).decode


class Body(msgspec.Struct, forbid_unknown_fields=True, kw_only=True, omit_defaults=True):
    pass


class Shape[B: "Body"]:
    """Decodes one type of body, with errors that a user can act on."""

    def __init__(self, body_type: type[B]) -> None:
        self._members = body_type.__struct_encode_fields__
        self._decode = msgspec.json.Decoder(body_type).decode

    def read(self, body: bytes) -> B:
        try:
            if not body.isascii():
                body.decode()  # a Raw would keep bytes that are not UTF-8
            return self.decode(msgspec.json.format(body, indent=-1))
        except UnicodeDecodeError as error:
            raise BadRequest(f"The body is not UTF-8 text, at byte {error.start}.") from None
        except msgspec.DecodeError as error:
            cause = str(error) if body.strip() else "it is empty"
            if "truncated" in cause and b"\\ud" in body.lower():
                cause = "it is cut short, or has half of a surrogate pair"
            raise BadRequest(f"The body must be a JSON object: {cause}.") from None
        except RecursionError:
            raise too_deep() from None

    def decode(self, compact: bytes | Raw) -> B:
        try:
            body = self._decode(compact)
        except msgspec.ValidationError as error:
            if unknown := _UNKNOWN_MEMBER.fullmatch(str(error)):
                raise self._unknown_member(unknown[1]) from None
            raise BadRequest(f"The body has the wrong shape: {error!s:.200}.") from None
        if len(to_json(body)) != len(compact):
            distinct_members(bytes(compact), "the body")
        return body

    def _unknown_member(self, name: str) -> BadRequest:
        known = [member for member in self._members if member not in ("ttl", "default_ttl")]
        refusal = unknown_name("body member", name, known)
        if "increment" in known:
            return BadRequest(f'{refusal} A record\'s own fields go inside "fields": {{...}}.')
        return refusal


class SetBody(Body):
    fields: Raw = _OMITTED
    remove: Raw = _OMITTED
    increment: Raw = _OMITTED
    replace: bool = False
    ttl: Raw = _OMITTED


class BatchWrite(SetBody, kw_only=True, rename="kebab"):
    key: str
    delete: bool = False
    if_version: str | msgspec.UnsetType = msgspec.UNSET
    if_absent: bool = False
    if_exists: bool = False
    idempotency_key: str | None = None


class MultisetBody(Body, kw_only=True):
    writes: Raw


class _PlainWrite(Body, gc=False):
    key: str
    fields: Fields
    replace: bool = False


class _PlainMultiset(Body):
    writes: list[_PlainWrite]


class MultigetBody(Body, kw_only=True):
    keys: Raw
    fields: Raw = _OMITTED


_SET, _BATCH_WRITE = Shape(SetBody), Shape(BatchWrite)
_decode_plain = msgspec.json.Decoder(_PlainMultiset).decode
_MULTISET, _MULTIGET = Shape(MultisetBody), Shape(MultigetBody)


def mutation_in(body: bytes) -> Mutation:
    return _mutation(_SET.read(body))


def multiget_in(body: bytes) -> tuple[list[bytes], list[str] | None]:
    """The keys, and the fields to return."""
    request = _MULTIGET.read(body)
    keys = [encode_key(key) for key in _names(_batch(request.keys, "keys"), "keys")]
    if len(request.fields) > limits.REQUEST_HEAD_BYTES:
        raise TooLarge(f"fields is over {limits.REQUEST_HEAD_BYTES:,} bytes. Leave it out.")
    return keys, list(_names(request.fields, "fields")) if request.fields else None


def multiset_in(body: bytes, idempotency_key: bytes | None) -> Writes:
    """Each write with its key, or what is wrong with it."""
    writes = _plain_writes(body) or _any_writes(body)
    if idempotency_key is not None:
        uses: Counter[bytes] = Counter()
        for key, write in (each for each in writes if isinstance(each, tuple)):
            if write.idempotency_key is None:
                # Two writes to one record need a receipt each. No header holds a newline.
                own = b"\n%d" % uses[key] if uses[key] else b""
                write.idempotency_key = idempotency_key + own
                uses[key] += 1
    return writes


def _plain_writes(body: bytes) -> Writes | None:
    """Writes of fields alone, all of them good, take one parse. If a body is no longer than what
    is made of it, then it has no name twice."""
    with suppress(ValueError, RecursionError, SherpaError):
        if len(body) <= _PLAIN_BYTES and (body.isascii() or body.decode()):
            is_spaced = not body.startswith(b'{"writes":[{')
            compact = msgspec.json.format(body, indent=-1) if is_spaced else body
            request = _decode_plain(compact)
            if len(request.writes) <= limits.BATCH_RECORDS and len(to_json(request)) == len(
                compact
            ):
                return list(map(_plain_write, request.writes))
    return None


def _plain_write(item: _PlainWrite) -> tuple[bytes, Write]:
    if len(fields := compact_object(item.fields)) > limits.RECORD_BYTES:
        raise record_too_large(len(fields))
    return encode_key(item.key), Write(Mutation(fields, replace=item.replace), is_plain=True)


def _any_writes(body: bytes) -> Writes:
    writes: Writes = []
    for item in _decode_items(_batch(_MULTISET.read(body).writes, "writes")):
        try:
            writes.append(_batch_write(_BATCH_WRITE.decode(item)))
        except SherpaError as error:
            writes.append(error.with_traceback(None))
    return writes


def _batch_write(item: BatchWrite) -> tuple[bytes, Write]:
    mutation = _mutation(item)
    if item.delete and mutation != Mutation():
        raise BadRequest("A write with delete cannot also change fields.")
    version = None if item.if_version is msgspec.UNSET else item.if_version
    when = condition(version, item.if_absent, item.if_exists)
    token = item.idempotency_key
    remembered = None if token is None else checked_idempotency_key(token.encode())
    return encode_key(item.key), Write(DELETE if item.delete else mutation, when, remembered)


def _mutation(body: SetBody) -> Mutation:
    if body.ttl:
        raise not_built("ttl", "record expiry")
    fields = _members(body.fields, "fields")
    check_nesting(fields)
    if not body.remove and not body.increment:
        return Mutation(fields, replace=body.replace)
    if len(body.remove) + len(body.increment) > limits.RECORD_BYTES:
        raise TooLarge(f"remove and increment are over {limits.RECORD_BYTES:,} bytes together.")
    remove = _names(body.remove, "remove") if body.remove else ()
    increment = _members(body.increment, "increment")
    amounts = distinct_members(increment, "increment")
    for name, amount in amounts.items():
        if not is_number(bytes(amount)):
            raise BadRequest(f"The increment of {excerpt(name)} must be a number.")
    for name, uses in Counter([*split_fields(fields), *dict.fromkeys(remove), *amounts]).items():
        if uses > 1:
            raise BadRequest(
                f"{excerpt(name)} is in more than one of fields, remove and increment."
            )
    return Mutation(fields, remove, increment, body.replace)


def _members(value: Raw, member: str) -> bytes:
    if len(value) > limits.RECORD_BYTES:
        raise record_too_large(len(value))
    members = bytes(value) or NO_FIELDS
    if members[:1] != b"{":
        raise BadRequest(f'{member} must be an object, as in "{member}": {{"age": 1}}.')
    return members


def _names(value: bytes | Raw, member: str) -> tuple[str, ...]:
    try:
        return _decode_names(value)
    except msgspec.ValidationError:
        raise BadRequest(f"{member} must be an array of strings.") from None


def _batch(value: Raw, member: str) -> bytes:
    items = bytes(value)
    if not items.startswith(b"["):
        raise BadRequest(f"{member} must be an array.")
    if items.count(b",") >= limits.BATCH_RECORDS and _first_items().decode(items).one_too_many:
        raise TooLarge(f"{member} has over {limits.BATCH_RECORDS:,} items. Send several requests.")
    return items


@cache
def _first_items() -> msgspec.json.Decoder[Any]:
    """Skips all of an array past the limit. A list would first be built whole: 400 MB, at worst."""
    names = [*(f"item{index}" for index in range(limits.BATCH_RECORDS)), "one_too_many"]
    members = [(name, Raw, _OMITTED) for name in names]
    return msgspec.json.Decoder(msgspec.defstruct("FirstItems", members, array_like=True))
