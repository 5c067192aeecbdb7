"""Reading a data call's URL. Everything is decoded from the raw bytes, exactly once."""

import re
from urllib.parse import unquote_to_bytes

from sherpa.model import limits
from sherpa.model.errors import BadRequest, excerpt, unknown_name
from sherpa.model.filters import compile_filter
from sherpa.model.keys import checked_key
from sherpa.model.mutations import Condition
from sherpa.model.scans import Segment, Span
from sherpa.model.stamps import is_stamp
from sherpa.router.scans import PageRequest
from sherpa.storage.calls import Reading, Selection

_PAGE = ("limit", "field", "filter", "continuation")
ACCEPTED = {
    "get": ("field", "read", "min-version"),
    "write": ("if-version", "if-absent", "if-exists", "ack"),
    "multiget": ("read",),
    "multiset": ("ack",),
    "ordered_scan": ("start-key", "end-key", "prefix", "order", *_PAGE),
    "scan": ("segment", "segments", *_PAGE),
    "stream": ("from", "include", "limit", "wait", "subscription", "segment", "segments", "topic"),
}

_PERCENT = ord("%")  # `in` finds a number five times faster than a byte string
_STRAY_PERCENT = re.compile(rb"%(?![0-9A-Fa-f]{2})")


def decode(encoded: bytes, what: str) -> str:
    if _PERCENT not in encoded:
        return encoded.decode()  # the HTTP parser lets only ASCII through
    if _STRAY_PERCENT.search(encoded):
        raise BadRequest(f"{what} has a % that starts no escape. Write a percent sign as %25.")
    try:
        return unquote_to_bytes(encoded).decode()
    except UnicodeDecodeError:
        raise BadRequest(f"{what} is not UTF-8 text once percent-decoded.") from None


def key_in_path(encoded: bytes) -> bytes:
    return checked_key(decode(encoded, "The key").encode() if _PERCENT in encoded else encoded)


class Query:
    __slots__ = ("_values", "fields", "text")

    def __init__(self, query: bytes, accepted: tuple[str, ...]) -> None:
        self.fields: list[str] | None = None
        self._values: dict[str, str] = {}
        self.text = self._values.get
        escaped = _PERCENT in query
        for pair in filter(None, query.decode().replace("+", " ").split("&")):
            name, _, value = pair.partition("=")
            if escaped:
                name = decode(name.encode(), "A parameter's name")
            if name not in accepted:
                raise unknown_name("parameter", name, accepted)
            if name == "include":  # a comma in a field's name is escaped
                self.fields = self.fields or []
                self.fields += (decode(each.encode(), name) for each in value.split(","))
                continue
            if escaped:
                value = decode(value.encode(), name)
            if name == "field":
                self.fields = self.fields or []
                self.fields.append(value)
            elif name in self._values:
                raise BadRequest(f"{name} is given twice. Give it once.")
            else:
                self._values[name] = value

    def choice(self, name: str, default: str, other: str) -> bool:
        """Whether the parameter is `other`."""
        value = self._values.get(name, default)
        if value not in (default, other):
            raise BadRequest(f"{name} must be {default} or {other}, not {excerpt(value)}.")
        return value == other

    def number(self, name: str, low: int, high: int) -> int | None:
        value = self._values.get(name)
        if value is None:
            return None
        if value.isascii() and value.isdecimal() and len(value) < 10 and low <= int(value) <= high:
            return int(value)
        raise BadRequest(
            f"{name} must be a whole number from {low} to {high:,}, not {excerpt(value)}."
        )

    def bound(self, name: str) -> bytes | None:
        value = self._values.get(name)
        if value is None:
            return None
        return checked_key(value.encode()) if value else b""


def acks_remotely(query: Query) -> bool:
    return query.choice("ack", "local", "remote")


def reading(query: Query) -> Reading:
    min_version = query.text("min-version")
    if min_version is not None and not is_stamp(min_version.encode()):
        raise BadRequest(f"min-version must be a version from a reply, not {excerpt(min_version)}.")
    latest = query.choice("read", "any", "latest")
    return Reading(query.fields, latest, min_version.encode() if min_version else None)


def condition_in(query: Query) -> Condition | None:
    return condition(
        query.text("if-version"),
        query.choice("if-absent", "false", "true"),
        query.choice("if-exists", "false", "true"),
    )


def condition(version: str | None, absent: bool, exists: bool) -> Condition | None:
    if absent and (exists or version is not None):
        raise BadRequest("if-absent cannot hold together with if-exists or if-version. Give one.")
    if absent or exists:
        return Condition(version, exists)
    return None if version is None else Condition(version)


def ordered_page(query: Query) -> PageRequest:
    span = Span.of_keys(
        query.bound("start-key") or b"",
        query.bound("end-key"),
        query.bound("prefix") or b"",
        descending=query.choice("order", "asc", "desc"),
    )
    return _page(query, span, None, needs_order=True)


def storage_order_page(query: Query) -> PageRequest:
    return _page(query, Span(), segment_in(query), needs_order=False)


def segment_in(query: Query) -> Segment | None:
    count = query.number("segments", 1, limits.SCAN_SEGMENTS)
    number = query.number("segment", 0, (count or limits.SCAN_SEGMENTS) - 1)
    if count is None and number is None:
        return None
    if count is None or number is None:
        raise BadRequest("segment and segments go together, as in segment=0&segments=4.")
    return Segment(number, count)


def _page(query: Query, span: Span, segment: Segment | None, needs_order: bool) -> PageRequest:
    filter_json = None
    if (text := query.text("filter")) is not None:
        compile_filter(filter_json := text.encode())
    limit = query.number("limit", 1, limits.PAGE_RECORDS) or limits.DEFAULT_PAGE_RECORDS
    selection = Selection.of(query.fields, filter_json, segment)
    return PageRequest(span, selection, limit, query.text("continuation"), needs_order)
