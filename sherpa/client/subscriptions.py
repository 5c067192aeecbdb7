"""Managing subscriptions."""

from collections.abc import Iterable
from typing import Literal

from sherpa.client.admin import change, fetch
from sherpa.client.delivery import Session
from sherpa.client.exchanges import Operation
from sherpa.client.targets import TableHandle, line, names
from sherpa.client.values import encode
from sherpa.model.replies import (
    Committed,
    Dropped,
    Publication,
    PublicationList,
    SubscriptionInfo,
    SubscriptionList,
)
from sherpa.model.tables import checked_name


def create(
    table: TableHandle,
    /,
    name: str,
    *,
    topic: str | None = None,
    include: Iterable[str] = (),
    start: Literal["snapshot", "now"] = "snapshot",
) -> Operation[SubscriptionInfo]:
    """Creates a subscription in this region, unless the same exists. With a `topic`, its events go
    to Kafka."""
    body = encode({"topic": topic, "include": names(include, "include"), "from": start})
    return fetch(table.session, _line(b"PUT", table, name), SubscriptionInfo, body)


def show(table: TableHandle, /, name: str) -> Operation[SubscriptionInfo]:
    """A subscription's definition, state and lag."""
    return fetch(table.session, _line(b"GET", table, name), SubscriptionInfo)


def delete(table: TableHandle, /, name: str) -> Operation[Dropped]:
    """Forgets a subscription. Its topic stays."""
    return change(table.session, _line(b"DELETE", table, name), Dropped)


def restart(table: TableHandle, /, name: str) -> Operation[SubscriptionInfo]:
    """Has a subscription send a gap, and then a new snapshot."""
    return change(table.session, _line(b"POST", table, name) + b"/restart", SubscriptionInfo)


def commit(table: TableHandle, /, name: str, cursor: str) -> Operation[Committed]:
    call = _line(b"POST", table, name) + b"/commit"
    return fetch(table.session, call, Committed, encode({"cursor": cursor}))


def listing(session: Session, /) -> Operation[list[SubscriptionInfo]]:
    """This region's subscriptions."""
    return (yield from fetch(session, b"GET /V1/subscriptions", SubscriptionList)).subscriptions


def report_publishing(
    session: Session, /, notifier: int, problems: dict[str, str]
) -> Operation[list[Publication]]:
    """For a notifier: records why topics are stuck, and returns what there is to publish."""
    body = encode({"notifier": notifier, "problems": problems})
    return (
        yield from fetch(session, b"POST /V1/notifier/report", PublicationList, body)
    ).publications


def _line(method: bytes, table: TableHandle, name: str) -> bytes:
    path = line(b"/V1/tables/", table)
    return b"%b %b/subscriptions/%b" % (method, path, checked_name(name, "subscription").encode())
