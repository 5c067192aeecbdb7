"""Reading a stream's URL."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from sherpa.api.parameters import ACCEPTED, Query, segment_in
from sherpa.feed.pages import Wish
from sherpa.model import limits
from sherpa.model.errors import BadRequest, TooLarge, excerpt
from sherpa.model.events import STARTS

_SECONDS = re.compile(r"[0-9]{1,9}(\.[0-9]*)?([eE]-[0-9]{1,3})?")


class StreamRequest(NamedTuple):
    wish: Wish
    start: str | None  # a word or a cursor. None for a subscription's last commit
    wait: float


def stream_request(table: str, query_string: bytes, last_event_id: str | None) -> StreamRequest:
    """A browser that reconnects repeats its first URL, so its header outranks `from`."""
    query = Query(query_string, ACCEPTED["stream"])
    subscription, start = query.text("subscription"), last_event_id or query.text("from")
    limit = query.number("limit", 1, limits.PAGE_RECORDS) or limits.DEFAULT_PAGE_EVENTS
    include, topic = checked_include(query.fields or ()), query.text("topic")
    wish = Wish(table, limit, include, subscription, segment_in(query), topic)
    if subscription is None:
        if wish.segment or topic is not None:
            raise BadRequest("Only a subscription has segments, or a topic.")
        start = "snapshot" if start is None else start
    elif wish.include or start in STARTS:
        raise BadRequest(
            "A subscription has its own include and from. Give only a cursor of its, or nothing."
        )
    return StreamRequest(wish, start, _seconds(query.text("wait")))


def checked_include(names: Iterable[str]) -> tuple[str, ...]:
    distinct = tuple(dict.fromkeys(names))
    if len(distinct) > limits.INCLUDED_FIELDS or sum(map(len, distinct)) > limits.INCLUDED_LENGTH:
        raise TooLarge(
            f"include names at most {limits.INCLUDED_FIELDS} fields, in "
            f"{limits.INCLUDED_LENGTH:,} characters. Use * for the whole record."
        )
    return distinct


def _seconds(text: str | None) -> float:
    if text is None:
        return limits.DEFAULT_STREAM_WAIT_SECONDS
    if not _SECONDS.fullmatch(text) or float(text) > limits.STREAM_WAIT_SECONDS:
        raise BadRequest(
            f"wait must be from 0 to {limits.STREAM_WAIT_SECONDS} seconds, not {excerpt(text)}."
        )
    return float(text)
