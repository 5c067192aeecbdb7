"""The calls on subscriptions."""

import asyncio
import re
from contextlib import suppress
from typing import Literal

from msgspec.structs import replace
from starlette.requests import Request

from sherpa.api.admin.context import NOTHING, Context, may_see, require, small_body
from sherpa.api.bodies import Body, Shape
from sherpa.api.stream_parameters import checked_include
from sherpa.control.stream_calls import (
    GetPublishing,
    ReportPublishing,
    StartAgain,
    Subscribe,
    Unsubscribe,
)
from sherpa.feed import subscriptions
from sherpa.model import limits, replies
from sherpa.model.atlas import Region
from sherpa.model.errors import BadRequest, Conflict, SherpaError, excerpt
from sherpa.model.subscriptions import TOPIC_PATTERN, Subscription
from sherpa.model.tables import checked_name
from sherpa.router.directory import Directory
from sherpa.rpc.calls import ask


class _SubscriptionBody(Body, rename={"start": "from"}):
    topic: str | None = None
    include: tuple[str, ...] = ()
    start: Literal["snapshot", "now"] = "snapshot"


class _CommitBody(Body, kw_only=True):
    cursor: str


class _ReportBody(Body, kw_only=True):
    notifier: int
    problems: dict[str, str]


_SUBSCRIPTION, _COMMIT, _REPORT = Shape(_SubscriptionBody), Shape(_CommitBody), Shape(_ReportBody)


async def create(context: Context, request: Request) -> replies.SubscriptionInfo:
    asked = small_body(_SUBSCRIPTION, await request.body())
    name, include = checked_name(request.path_params["name"], "subscription"), asked.include
    wanted = Subscription(
        name, request.path_params["table"], asked.topic, checked_include(include), asked.start
    )
    _require_control(request, wanted)
    table = await context.table(request)
    if asked.topic is not None:
        await _check_topic(context, asked.topic)
    elif known := context.directory.subscriptions.get((table.name, name)):
        _require_control(request, known)
    hashed = table.definition.kind == "hash"
    await context.control(Subscribe(replace(wanted, table=table.id, hashed=hashed)))
    return await show(context, request)


async def show(context: Context, request: Request) -> replies.SubscriptionInfo:
    known = await _named(context, request)
    return await _view(context.directory, known, await _problems(context.directory))


async def listing(context: Context, request: Request) -> replies.SubscriptionList:
    directory = context.directory
    await directory.refresh_if_possible()
    listed = (each for _, each in sorted(directory.subscriptions.items()))
    shown = [each for each in listed if may_see(request, each.table_name, "subscribe", "admin")]
    problems = await _problems(directory)
    return replies.SubscriptionList(
        await asyncio.gather(*(_view(directory, each, problems) for each in shown))
    )


async def delete(context: Context, request: Request) -> replies.Dropped:
    _require_control(request, known := await _named(context, request))
    await context.control(Unsubscribe(known.table, known.name))
    return replies.Dropped(known.name)


async def restart(context: Context, request: Request) -> replies.SubscriptionInfo:
    small_body(NOTHING, await request.body())
    _require_control(request, known := await _named(context, request))
    await context.control(StartAgain(known.number))
    return await show(context, request)


async def commit(context: Context, request: Request) -> replies.Committed:
    asked, table = small_body(_COMMIT, await request.body()), request.path_params["table"]
    cursor, name = context.seal_for(table).cursor_in(asked.cursor), request.path_params["name"]
    known = await subscriptions.covering(context.directory, table, name, cursor)
    _require_control(request, known)
    await subscriptions.commit(context.directory, known, cursor)
    return replies.Committed()


async def notifier_report(context: Context, request: Request) -> replies.PublicationList:
    told = small_body(_REPORT, await request.body())
    if not 0 <= told.notifier < limits.UNITS:
        raise BadRequest(f"notifier must be from 0 to {limits.UNITS - 1}.")
    await context.control(ReportPublishing(told.notifier, told.problems))
    listed = context.directory.subscriptions.values()
    return replies.PublicationList(
        [
            replies.Publication(s.first_number, s.table_name, s.name, s.topic)
            for s in listed
            if s.topic
        ]
    )


def _require_control(request: Request, subscription: Subscription) -> None:
    """Only an admin decides what the notifier, with its own credentials, writes to Kafka."""
    if subscription.topic is not None:
        require(request, subscription.table_name, "admin")


async def _named(context: Context, request: Request) -> Subscription:
    table, name = request.path_params["table"], request.path_params["name"]
    return await subscriptions.current(context.directory, table, name)


async def _check_topic(context: Context, topic: str) -> None:
    async def check(peer: Region) -> None:
        try:
            theirs = await ask(directory.abroad(peer), GetPublishing())
        except SherpaError:
            return  # a region must be able to subscribe while it is cut off
        if theirs.brokers == brokers and topic in theirs.topics:
            raise Conflict(
                f"Region {peer.name} publishes to topic {topic!r} on the same Kafka, and two "
                "regions' sequences must not mix. Choose another topic."
            )

    if not re.fullmatch(TOPIC_PATTERN, topic):
        raise BadRequest(
            f"{excerpt(topic)} cannot name a topic. Use up to 249 letters, digits, '_', '-' and "
            "'.', and begin with a letter or digit."
        )
    directory = context.directory
    if not (brokers := (await context.control(GetPublishing())).brokers):
        raise Conflict(
            f"Region {directory.region.name} has no Kafka. Start it with `sherpa up --kafka "
            "HOST:PORT`, or leave the topic out and read the subscription over HTTP."
        )
    await asyncio.gather(*map(check, directory.atlas.peers_of(directory.region)))


async def _problems(directory: Directory) -> dict[str, str]:
    with suppress(SherpaError):
        return (await ask(directory.controller, GetPublishing())).problems
    return {}


async def _view(
    directory: Directory, known: Subscription, problems: dict[str, str]
) -> replies.SubscriptionInfo:
    state: replies.SubscriptionState = "starting"
    lag, committed, problem = None, None, problems.get(known.topic or "")
    if known.progress.since:
        state = "streaming" if known.progress.stage == "changes" else "snapshot"
        try:
            if (lag := await subscriptions.lag_seconds(directory, known.cursor)) is None:
                state = "overrun"
            committed = await subscriptions.has_committed(directory, known)
        except SherpaError as obstacle:
            problem = str(obstacle)
    if known.table not in directory.atlas.tables:
        state = "dropped"
    definition = known.table_name, known.name, known.topic, known.include, known.start
    return replies.SubscriptionInfo(*definition, state, lag, committed, problem)
