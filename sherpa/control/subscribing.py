"""Subscriptions coming, going and advancing, as changes to the catalog. No I/O."""

from typing import get_args

from msgspec.structs import replace

from sherpa.control.catalog import Catalog, with_cursor
from sherpa.model import limits
from sherpa.model.errors import Conflict, NotYet, TooLarge
from sherpa.model.stamps import Stamp
from sherpa.model.subscriptions import Progress, Stage, Subscription

_STAGES = get_args(Stage)


def with_subscription(catalog: Catalog, wanted: Subscription) -> Catalog:
    """Asking again for the same is fine."""
    known = find(catalog, wanted.table_name, wanted.name)
    if known and known.table == wanted.table:
        _check_same(known, wanted)
        return catalog
    if known and known.topic:
        raise NotYet(
            f"Subscription {known.name!r} has yet to publish that an earlier table of this name "
            "was dropped. Retry shortly, or delete it."
        )
    catalog = without(catalog, known)
    for other in catalog.subscriptions.values():
        if wanted.topic and other.topic == wanted.topic:
            raise Conflict(f"Another subscription has topic {wanted.topic!r}. Choose another.")
    of_table = sum(each.table_name == wanted.table_name for each in catalog.subscriptions.values())
    for whose, count, most in (
        ("table", of_table, limits.TABLE_SUBSCRIPTIONS),
        ("region", len(catalog.subscriptions), limits.REGION_SUBSCRIPTIONS),
    ):
        if count >= most:
            raise TooLarge(f"A {whose} has at most {most:,} subscriptions. Delete some.")
    return _with_new(catalog, wanted, "snapshot" if wanted.start == "snapshot" else "changes")


def started_again(catalog: Catalog, number: int) -> Catalog:
    """Under a new number, so that units refuse any reader that has not heard of the gap."""
    overrun = catalog.subscriptions.get(number)
    return _with_new(without(catalog, overrun), overrun, "gap") if overrun else catalog


def opened(catalog: Catalog, number: int, since: Stamp) -> Catalog:
    known = catalog.subscriptions.get(number)
    if known is None or known.progress.since:
        return catalog
    return _with(catalog, replace(known, progress=replace(known.progress, since=since)))


def advanced(catalog: Catalog, number: int, progress: Progress) -> Catalog:
    known = catalog.subscriptions.get(number)
    if known is None or _rank(progress) <= _rank(known.progress):
        return catalog
    if progress.stage == "ended":
        return without(catalog, known)
    return _with(catalog, replace(known, progress=progress))


def without(catalog: Catalog, gone: Subscription | None) -> Catalog:
    if gone is None:
        return catalog
    others = {n: each for n, each in catalog.subscriptions.items() if n != gone.number}
    return with_cursor(replace(catalog, subscriptions=others), gone.cursor, kept=False)


def find(catalog: Catalog, table: str | int, name: str) -> Subscription | None:
    listed = catalog.subscriptions.values()
    return next((s for s in listed if s.name == name and table in (s.table, s.table_name)), None)


def _with_new(catalog: Catalog, wanted: Subscription, stage: Stage) -> Catalog:
    number = catalog.last_subscription + 1
    catalog, progress = replace(catalog, last_subscription=number), Progress(b"", stage)
    first = wanted.first_number or number
    new = replace(wanted, number=number, first_number=first, progress=progress)
    return with_cursor(_with(catalog, new), new.cursor, kept=True)


def _with(catalog: Catalog, subscription: Subscription) -> Catalog:
    return replace(
        catalog, subscriptions=catalog.subscriptions | {subscription.number: subscription}
    )


def _rank(progress: Progress) -> tuple[int, bytes]:
    return _STAGES.index(progress.stage), progress.edge


def _check_same(known: Subscription, wanted: Subscription) -> None:
    for member, present, asked in (
        ("topic", known.topic, wanted.topic),
        ("include", sorted(known.include), sorted(wanted.include)),
        ("from", known.start, wanted.start),
    ):
        if present != asked:
            raise Conflict(
                f"Subscription {known.name!r} exists with {member} {present!r:.200}. "
                "Delete it first, or choose another name."
            )
