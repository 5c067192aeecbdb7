"""The administration calls, on Starlette."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from sherpa.api import views
from sherpa.api.bodies import Body, Shape
from sherpa.api.openapi import specification
from sherpa.api.parameters import Query
from sherpa.control.calls import CreateTable, DropTable
from sherpa.model import limits
from sherpa.model.errors import (
    BadRequest,
    MethodNotAllowed,
    NotFound,
    SherpaError,
    TooLarge,
    excerpt,
    not_built,
)
from sherpa.model.replies import Dropped, Health, TableList
from sherpa.model.tables import Consistency, Definition, Kind, Table, first_intervals
from sherpa.router.router import Router, persistently
from sherpa.rpc.calls import Call, R, ask
from sherpa.runtime.answers import as_answer
from sherpa.storage.calls import Report, UnitReport

Endpoint = Callable[[Request], Awaitable[object]]


class TableBody(Body):
    kind: Kind = "hash"
    consistency: Consistency = "timeline"
    regions: list[str] | None = None
    home: str | None = None
    shards: int | None = None
    split_at: tuple[str, ...] | None = None
    default_ttl: float | None = None


_TABLE_BODY = Shape(TableBody)


def definition_in(body: bytes, region: str) -> Definition:
    if len(body) > limits.RECORD_BYTES:
        raise TooLarge(f"A table's definition is at most {limits.RECORD_BYTES:,} bytes.")
    asked = _TABLE_BODY.read(body or b"{}")
    if asked.default_ttl is not None:
        raise not_built("default_ttl", "record expiry")
    if asked.regions not in (None, [region]) or asked.home not in (None, region):
        raise BadRequest(f"regions and home can name only {region!r}, this cluster's one region.")
    definition = Definition(asked.kind, asked.consistency, asked.shards, asked.split_at)
    first_intervals(definition, units=1)  # refuses a faulty one, even if the table exists
    return definition


class Admin:
    def __init__(self, router: Router, region: str) -> None:
        self._router = router
        self._directory = router.directory
        self._region = region

    def app(self) -> Starlette:
        table = {"GET": self._show, "PUT": self._create, "DELETE": self._drop}
        app = Starlette(
            routes=[
                _route("/V1/tables", GET=self._list),
                _route("/V1/tables/{table}", **table),
                _route("/V1/tables/{table}/shards", GET=self._shards),
                _route("/V1/tables/{table}/routes", GET=self._routes),
                _route("/V1/status", GET=self._status),
                _route("/healthz", GET=self._health),
                _route("/openapi.json", GET=self._specification),
            ],
            exception_handlers={HTTPException: _no_such_call},
        )
        app.router.redirect_slashes = False
        return app

    async def _list(self, _: Request) -> object:
        await persistently(self._directory.refresh)
        tables = sorted(self._directory.map.tables, key=lambda table: table.name)
        return TableList([views.table(table, self._region) for table in tables])

    async def _show(self, request: Request) -> object:
        return views.table(await self._current(request), self._region)

    async def _create(self, request: Request) -> object:
        definition = definition_in(await request.body(), self._region)
        table = await self._control(CreateTable(request.path_params["table"], definition))
        return views.table(table, self._region)

    async def _drop(self, request: Request) -> object:
        await self._control(DropTable(request.path_params["table"]))
        return Dropped(request.path_params["table"])

    async def _shards(self, request: Request) -> object:
        table = await self._current(request)
        return views.shards(table, await self._reports(Report(table.id)))

    async def _routes(self, request: Request) -> object:
        # Clients must be able to reach their data while the controller is down.
        await self._directory.refresh_if_possible()
        route = self._directory.routes.get(request.path_params["table"])
        table = route.table if route else await self._current(request)
        return views.routes(table, self._directory.map)

    async def _status(self, _: Request) -> object:
        controller_up = False
        with suppress(SherpaError):
            await self._directory.refresh()
            controller_up = True
        reports = await self._reports(Report())
        return views.status(self._region, self._directory.map, controller_up, reports)

    async def _health(self, _: Request) -> object:
        return Health(up=True)

    async def _specification(self, _: Request) -> object:
        return specification()

    async def _current(self, request: Request) -> Table:
        name = request.path_params["table"]
        return (await persistently(partial(self._router.current_route, name))).table

    async def _control(self, call: Call[R]) -> R:
        answer = await persistently(partial(ask, self._directory.controller, call))
        await self._directory.refresh_if_possible()
        return answer

    async def _reports(self, call: Report) -> dict[str, UnitReport]:
        """From the units that are up."""
        units = self._directory.units
        asked = (ask(link, call) for link in units.values())
        answers = zip(units, await asyncio.gather(*asked, return_exceptions=True), strict=True)
        return {unit: report for unit, report in answers if isinstance(report, UnitReport)}


def _route(path: str, **by_method: Endpoint) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            Query(request.scope["query_string"], accepted=())
            answer = await by_method["GET" if request.method == "HEAD" else request.method](request)
        except Exception as error:  # noqa: BLE001 - the caller must get an answer
            return _error_response(as_answer(error))
        return Response(msgspec.json.encode(answer), media_type="application/json")

    return Route(path, endpoint, methods=list(by_method))


def _no_such_call(request: Request, error: Any) -> Response:
    if error.status_code == MethodNotAllowed.status:
        refusal = MethodNotAllowed(f"This call takes {error.headers['Allow']}.")
        return _error_response(refusal, error.headers)
    path = excerpt(request.scope["path"])
    return _error_response(NotFound(f"There is no call at {path}. /openapi.json lists them."))


def _error_response(error: SherpaError, headers: dict[str, str] | None = None) -> Response:
    if error.status == 429:
        headers = {"Retry-After": "1"}
    return Response(error.to_json(), error.status, headers, media_type="application/json")
