"""The administration calls, on Starlette."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import msgspec
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from sherpa.api.admin import cluster, peers, regions, shards, tables
from sherpa.api.admin.context import Context
from sherpa.api.parameters import Query
from sherpa.model.errors import MethodNotAllowed, NotFound, SherpaError, excerpt
from sherpa.runtime.answers import as_answer

type Endpoint = Callable[[Context, Request], Awaitable[object]]

_SHARD = "/V1/tables/{table}/shards/{id}"
_ENDPOINTS: dict[str, dict[str, Endpoint]] = {
    "/V1/tables": {"GET": tables.listing},
    "/V1/tables/{table}": {"GET": tables.show, "PUT": tables.create, "DELETE": tables.drop},
    "/V1/tables/{table}/routes": {"GET": tables.routes},
    "/V1/tables/{table}/heat": {"GET": tables.history},
    "/V1/tables/{table}/shards": {"GET": shards.listing},
    f"{_SHARD}/split": {"POST": shards.split},
    f"{_SHARD}/merge": {"POST": shards.merge},
    f"{_SHARD}/move": {"POST": shards.move},
    "/V1/units": {"POST": cluster.add_unit},
    "/V1/units/{unit}": {"DELETE": partial(cluster.set_unit_state, "leaving")},
    "/V1/units/{unit}/drain": {"POST": partial(cluster.set_unit_state, "draining")},
    "/V1/units/{unit}/undrain": {"POST": partial(cluster.set_unit_state, "active")},
    "/V1/tables/{table}/verify": {"POST": regions.verify},
    "/V1/tables/{table}/repair": {"POST": regions.repair},
    "/V1/regions": {"GET": regions.listing},
    "/V1/regions/{region}": {"PUT": regions.add},
    "/V1/evict": {"POST": regions.evict},
    "/V1/rejoin": {"POST": regions.rejoin},
    "/V1/peers/{region}/pause": {"POST": partial(peers.set_paused, True)},
    "/V1/peers/{region}/resume": {"POST": partial(peers.set_paused, False)},
    "/V1/heat": {"GET": cluster.heat},
    "/V1/yak": {"GET": partial(cluster.yak, None)},
    "/V1/yak/pause": {"POST": partial(cluster.yak, True)},
    "/V1/yak/resume": {"POST": partial(cluster.yak, False)},
    "/V1/yak/report": {"POST": cluster.yak_report},
    "/V1/status": {"GET": cluster.status},
    "/healthz": {"GET": cluster.health},
    "/openapi.json": {"GET": cluster.openapi},
}


def admin_app(context: Context) -> Starlette:
    app = Starlette(
        routes=[_route(context, path, by_method) for path, by_method in _ENDPOINTS.items()],
        exception_handlers={HTTPException: _no_such_call},
    )
    app.router.redirect_slashes = False
    return app


def _route(context: Context, path: str, by_method: dict[str, Endpoint]) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            Query(request.scope["query_string"], accepted=())
            method = "GET" if request.method == "HEAD" else request.method
            answer = await by_method[method](context, request)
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
