"""The calls on tokens."""

import asyncio
from operator import attrgetter
from typing import Annotated

import msgspec
from starlette.requests import Request

from sherpa.api.admin.context import Context, small_body
from sherpa.api.bodies import Body, Shape
from sherpa.control.region_calls import AddToken, RevokeToken
from sherpa.model import limits, replies
from sherpa.model.errors import Conflict
from sherpa.model.tables import checked_name
from sherpa.model.tokens import Grant, checked_grant, minted
from sherpa.router.directory import FOLLOW_SECONDS
from sherpa.rpc.retries import persistently


class _TokenBody(Body, kw_only=True):
    name: str
    grants: Annotated[list[Grant], msgspec.Meta(min_length=1, max_length=limits.TOKEN_GRANTS)]
    rate: Annotated[int, msgspec.Meta(ge=1, le=limits.TOKEN_RATE)] | None = None


_TOKEN = Shape(_TokenBody)


async def create(context: Context, request: Request) -> replies.NewToken:
    asked = small_body(_TOKEN, await request.body())
    grants = tuple(map(checked_grant, asked.grants))
    token, secret = minted(checked_name(asked.name, "token"), grants, asked.rate)
    if context.gate is None:
        raise Conflict(
            "This cluster serves everyone, so a token would protect nothing. "
            "Start it with `sherpa up --auth`."
        )
    await context.amend(AddToken(token))
    return replies.NewToken(token.name, token.grants, token.rate, token.created, secret)


async def listing(context: Context, _: Request) -> replies.TokenList:
    await persistently(context.directory.refresh)
    tokens = sorted(context.directory.atlas.tokens.values(), key=attrgetter("name"))
    return replies.TokenList(
        [replies.TokenInfo(t.name, t.grants, t.rate, t.created) for t in tokens]
    )


async def revoke(context: Context, request: Request) -> replies.Revoked:
    name = request.path_params["name"]
    unreached = await context.spread(await context.ask_keeper(RevokeToken(name)))
    await asyncio.sleep(2 * FOLLOW_SECONDS)  # by when every router has fetched the map
    return replies.Revoked(name, unreached)
