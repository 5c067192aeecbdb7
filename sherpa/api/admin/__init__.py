"""The administration calls, on Starlette."""

from collections import defaultdict
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import msgspec
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from sherpa.api.admin import (
    archive,
    cluster,
    peers,
    regions,
    shards,
    standbys,
    streams,
    subscriptions,
    tables,
    tokens,
)
from sherpa.api.admin.context import Context, require
from sherpa.api.parameters import Query
from sherpa.api.refusals import WrongMethod, headers_for
from sherpa.model.errors import NotFound, SherpaError, excerpt
from sherpa.model.tokens import CLUSTER, NOBODY, RIGHTS, Right
from sherpa.runtime.answers import as_answer

type Endpoint = Callable[[Context, Request], Awaitable[object]]
type Check = Callable[[Request], None]


def _on_table(*any_of: Right) -> Check:
    return lambda request: require(request, request.path_params["table"], *any_of)


def _on_cluster(request: Request) -> None:
    require(request, CLUSTER, "admin")


def _any_token(request: Request) -> None:
    """The call lists only what the token covers."""
    if request.auth is NOBODY:
        _on_cluster(request)


_TABLE = "/V1/tables/{table}"
_SHARD = f"{_TABLE}/shards/{{id}}"
_SUBSCRIPTION = f"{_TABLE}/subscriptions/{{name}}"

# Who may make each call.
_ENDPOINTS: dict[Check, dict[str, Endpoint]] = {
    lambda _: None: {"GET /healthz": cluster.health, "GET /openapi.json": cluster.openapi},
    _any_token: {
        "GET /V1/tables": tables.listing,
        "GET /V1/subscriptions": subscriptions.listing,
        "GET /V1/dfs": cluster.dfs,
    },
    _on_table(*RIGHTS): {f"GET {_TABLE}": tables.show},
    _on_table("read", "admin"): {  # these show keys
        f"GET {_TABLE}/routes": tables.routes,
        f"GET {_TABLE}/heat": tables.history,
        f"GET {_TABLE}/shards": shards.listing,
    },
    _on_table("subscribe"): {
        "GET /V1/stream/{table}": streams.read,
        f"PUT {_SUBSCRIPTION}": subscriptions.create,
        f"POST {_SUBSCRIPTION}/commit": subscriptions.commit,
        f"POST {_SUBSCRIPTION}/restart": subscriptions.restart,
    },
    _on_table("subscribe", "admin"): {
        f"GET {_SUBSCRIPTION}": subscriptions.show,
        f"DELETE {_SUBSCRIPTION}": subscriptions.delete,
    },
    _on_table("admin"): {
        f"PUT {_TABLE}": tables.create,
        f"DELETE {_TABLE}": tables.drop,
        f"POST {_SHARD}/split": shards.split,
        f"POST {_SHARD}/merge": shards.merge,
        f"POST {_SHARD}/move": shards.move,
        f"POST {_TABLE}/verify": regions.verify,
        f"POST {_TABLE}/repair": regions.repair,
    },
    _on_cluster: {
        f"PUT {_TABLE}/quota": tables.set_quota,
        "GET /V1/tokens": tokens.listing,
        "POST /V1/tokens": tokens.create,
        "DELETE /V1/tokens/{name}": tokens.revoke,
        "POST /V1/units": cluster.add_unit,
        "DELETE /V1/units/{unit}": partial(cluster.set_unit_state, "leaving"),
        "POST /V1/units/{unit}/drain": partial(cluster.set_unit_state, "draining"),
        "POST /V1/units/{unit}/undrain": partial(cluster.set_unit_state, "active"),
        "POST /V1/units/{unit}/rebuild": archive.rebuild,
        "POST /V1/standbys/{name}/promote": standbys.promote,
        "DELETE /V1/standbys/{name}": standbys.remove,
        "GET /V1/archive": archive.show,
        "POST /V1/archive/flush": archive.flush,
        "GET /V1/regions": regions.listing,
        "PUT /V1/regions/{region}": regions.add,
        "POST /V1/evict": regions.evict,
        "POST /V1/rejoin": regions.rejoin,
        "POST /V1/peers/{region}/pause": partial(peers.set_paused, True),
        "POST /V1/peers/{region}/resume": partial(peers.set_paused, False),
        "GET /V1/heat": cluster.heat,
        "GET /V1/yak": partial(cluster.yak, None),
        "POST /V1/yak/pause": partial(cluster.yak, True),
        "POST /V1/yak/resume": partial(cluster.yak, False),
        "POST /V1/yak/report": cluster.yak_report,
        "POST /V1/notifier/report": subscriptions.notifier_report,
        "GET /V1/status": cluster.status,
    },
}


def admin_app(context: Context) -> Starlette:
    paths: dict[str, dict[str, tuple[Check, Endpoint]]] = defaultdict(dict)
    for check, calls in _ENDPOINTS.items():
        for call, endpoint in calls.items():
            method, path = call.split()
            paths[path][method] = check, endpoint
    app = Starlette(
        routes=[_route(context, path, by_method) for path, by_method in paths.items()],
        exception_handlers={HTTPException: _no_such_call},
    )
    app.router.redirect_slashes = False
    return app


def _route(context: Context, path: str, by_method: dict[str, tuple[Check, Endpoint]]) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            check, serve = by_method["GET" if request.method == "HEAD" else request.method]
            check(request)
            if serve is not streams.read:  # the only one with parameters
                Query(request.scope["query_string"], accepted=())
            answer = await serve(context, request)
        except Exception as error:  # noqa: BLE001 - the caller must get an answer
            return _error_response(as_answer(error))
        if isinstance(answer, Response):
            return answer
        return Response(msgspec.json.encode(answer), media_type="application/json")

    return Route(path, endpoint, methods=list(by_method))


def _no_such_call(request: Request, error: Any) -> Response:
    if error.status_code == WrongMethod.status:
        return _error_response(WrongMethod(error.headers["Allow"]))
    path = excerpt(request.scope["path"])
    return _error_response(NotFound(f"There is no call at {path}. /openapi.json lists them."))


def _error_response(error: SherpaError) -> Response:
    response = Response(error.to_json(), error.status, media_type="application/json")
    response.raw_headers += headers_for(error)
    return response
