"""Writing records. Each write carries an idempotency key, which makes sending it again safe."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from secrets import token_hex
from typing import Any, Literal

import msgspec

from sherpa.client.delivery import Attempts, Request, answer
from sherpa.client.exchanges import Operation
from sherpa.client.outcomes import combined, error_of, is_transient
from sherpa.client.targets import TableHandle, in_requests, line, names, query
from sherpa.client.values import Reader, encode
from sherpa.model import limits
from sherpa.model.errors import (
    BadRequest,
    Failure,
    Forbidden,
    OutcomeUnknown,
    SherpaError,
    TableNotFound,
    Unauthenticated,
    Unavailable,
)
from sherpa.model.keys import encode_key
from sherpa.model.replies import Deleted, Saved

type Fields = Mapping[str, Any] | msgspec.Raw  # a Raw is a JSON object that is sent as it is
type Increments = Mapping[str, int | float | Decimal]
type Ack = Literal["local", "remote"]  # remote waits until a second region has the write
type Result = Saved | Deleted | SherpaError

_IDEMPOTENCY_KEY = re.compile(rf"[!-~]{{1,{limits.IDEMPOTENCY_KEY_BYTES - 16}}}")


class Write(msgspec.Struct, omit_defaults=True, rename="kebab"):
    """One write of a multiset. It takes what `set` does, or `delete=True`."""

    key: str
    fields: Fields | None = None
    remove: Sequence[str] | None = None
    increment: Increments | None = None
    replace: bool = False
    delete: bool = False
    if_version: str | None = None
    if_absent: bool = False
    if_exists: bool = False


class _Set(msgspec.Struct, omit_defaults=True):
    fields: Fields | None
    remove: list[str] | None = None
    increment: Increments | None = None
    replace: bool = False


class _Result(msgspec.Struct):
    key: str = ""
    version: str | None = None
    fields: dict[str, Any] = {}
    deleted: bool | None = None
    error: Failure | None = None


class _Results(msgspec.Struct):
    results: list[_Result]


_SAVED, _DELETED, _RESULTS = Reader(Saved), Reader(Deleted), Reader(_Results)


def set_fields(
    table: TableHandle,
    /,
    key: str,
    fields: Fields | None = None,
    *,
    remove: Iterable[str] | None = None,
    increment: Increments | None = None,
    replace: bool = False,
    if_version: str | None = None,
    if_absent: bool = False,
    if_exists: bool = False,
    idempotency_key: str | None = None,
    ack: Ack = "local",
) -> Operation[Saved]:
    """Merges `fields` into the record, or creates it. With `replace`, its other fields go."""
    removed = None if remove is None else names(remove, "remove")
    body = encode(_Set({} if fields is None else fields, removed, increment, replace))
    request = _request(b"POST /V1/set/", table, key, body, idempotency_key)
    if if_version is not None or if_absent or if_exists or ack != "local":
        request.line += _options(ack, if_version, if_absent, if_exists)
    return _SAVED.read((yield from answer(table.session, request)))


def delete(
    table: TableHandle,
    /,
    key: str,
    *,
    if_version: str | None = None,
    if_exists: bool = False,
    idempotency_key: str | None = None,
    ack: Ack = "local",
) -> Operation[Deleted]:
    """Deletes the record. It is no error if there is none."""
    request = _request(b"POST /V1/delete/", table, key, b"", idempotency_key)
    request.line += _options(ack, if_version, False, if_exists)
    return _DELETED.read((yield from answer(table.session, request)))


def multiset(
    table: TableHandle,
    /,
    writes: Iterable[Write],
    *,
    idempotency_key: str | None = None,
    remember: bool = True,
    ack: Ack = "local",
) -> Operation[list[Result]]:
    """Makes any number of writes, each atomic alone, and returns each one's result *or error*.
    It raises only if nothing was written.

    With `remember=False` the server keeps no idempotency keys, which is faster, but a retry may
    make a write twice. That suits loading records that nobody else is writing.
    """
    writes = list(writes)
    if not all(isinstance(write, Write) for write in writes):
        raise BadRequest("multiset takes sherpa.Write objects, as in [Write(key, fields)].")
    if not remember and (idempotency_key or any(map(_depends_on_record, writes))):
        raise BadRequest("Increments, conditions and idempotency_key need remember=True.")
    token = _checked(idempotency_key) if remember else None
    keys = [encode_key(write.key) for write in writes]
    results: list[Result] = []
    call = line(b"POST /V1/multiset/", table) + _options(ack)
    for some in in_requests(_encoded(writes, token)):
        request = Request(call, b"", table.name, keys[len(results)])
        request.writes, request.idempotency_key = True, token
        sent = yield from _send_batch(table, request, some)
        if cause := _failure_of_all(sent):
            if not results and not isinstance(cause, OutcomeUnknown):
                raise cause
            unsent = Unavailable(f"Not sent, after an earlier write failed: {cause}")
            return results + sent + [unsent] * (len(writes) - len(results) - len(sent))
        results += sent
    return results


def _encoded(writes: list[Write], token: str | None) -> list[bytes]:
    """A record's later writes get keys of their own, so that no write's key depends on which
    request it falls in."""
    encoded = [encode(w, type(w.fields) is not msgspec.Raw or bool(w.increment)) for w in writes]
    earlier = Counter[str]()
    for at, write in enumerate(writes if token else ()):
        if count := earlier.get(write.key):
            own = encode(f"{token}\n{count}")
            encoded[at] = b'%b,"idempotency-key":%b}' % (encoded[at][:-1], own)
        earlier[write.key] = (count or 0) + 1
    return encoded


def _send_batch(
    table: TableHandle, request: Request, writes: Sequence[bytes]
) -> Operation[list[Result]]:
    attempts = Attempts(table.session, request)

    def send(some: Sequence[bytes]) -> Operation[list[Result]]:
        request.body = b'{"writes":[%b]}' % b",".join(some)
        reply = yield from attempts.next()
        if isinstance(reply, SherpaError):
            return [reply] * len(some)
        return [_result(each, request) for each in _RESULTS.read(reply).results]

    results = yield from send(writes)
    while unsettled := [at for at, each in enumerate(results) if is_transient(each, request)]:
        if not attempts.may_go_on():
            break
        again = yield from send([writes[at] for at in unsettled])
        for at, result in zip(unsettled, again, strict=True):
            results[at] = combined(results[at], result)
    return results


def _failure_of_all(results: list[Result]) -> SherpaError | None:
    """Why to give up, if a request met no unit that would take writes."""
    hopeless = (TableNotFound, Unavailable, OutcomeUnknown, Forbidden, Unauthenticated)
    first = results[0]
    if isinstance(first, hopeless) and all(isinstance(each, hopeless) for each in results):
        return next((each for each in results if isinstance(each, OutcomeUnknown)), first)
    return None


def _result(result: _Result, request: Request) -> Result:
    if result.error:
        return error_of(result.error, request)
    if result.deleted is None:
        return Saved(result.key, result.version or "", result.fields)
    return Deleted(result.key, result.deleted, result.version)


def _request(call: bytes, table: TableHandle, key: str, body: bytes, given: str | None) -> Request:
    encoded = encode_key(key)
    target = line(call, table, encoded)
    return Request(target, body, table.name, encoded, writes=True, idempotency_key=_checked(given))


def _options(
    ack: Ack, version: str | None = None, absent: bool = False, exists: bool = False
) -> bytes:
    conditions = {"if-version": version, "if-absent": absent, "if-exists": exists}
    return query({**conditions, "ack": None if ack == "local" else ack})


def _depends_on_record(write: Write) -> bool:
    conditional = write.if_version is not None or write.if_absent or write.if_exists
    return conditional or bool(write.increment)


def _checked(idempotency_key: str | None) -> str:
    if idempotency_key is None:
        return token_hex(16)
    if not _IDEMPOTENCY_KEY.fullmatch(idempotency_key):
        raise BadRequest("idempotency_key must be short ASCII text without spaces, such as a UUID.")
    return idempotency_key
