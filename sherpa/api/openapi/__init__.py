"""The OpenAPI description served at /openapi.json."""

from functools import cache
from importlib.metadata import version

from sherpa.api.openapi.inputs import BODIES, HEADER_KEY, PARAMETERS, PATH_PARTS, STREAM_PARAMETERS
from sherpa.api.openapi.outputs import ERRORS, REPLIES
from sherpa.api.openapi.schemas import Schema, content, reference
from sherpa.api.parameters import ACCEPTED

_ANY_CALL = (400, 401, 403, 408, 413, 429, 500, 503)
_OPTIONAL_BODIES = ("RebuildBody", "TableBody", "SplitBody", "YakReport", "SubscriptionBody")
_ON_TABLE = (404,)
_WRITING = (*_ON_TABLE, 409, 504, 507)


def _operation(
    name: str,
    summary: str,
    reply: str,
    errors: tuple[int, ...] = (),
    *,
    query: str | None = None,
    body: str | None = None,
    idempotent: bool = False,
) -> Schema:
    known = STREAM_PARAMETERS if query == "stream" else PARAMETERS
    parameters = [known[each] for each in (ACCEPTED[query] if query else ())]
    refusals = {str(n): {"$ref": f"#/components/responses/{n}"} for n in sorted(_ANY_CALL + errors)}
    operation = {
        "operationId": name,
        "summary": summary,
        "parameters": [*parameters, HEADER_KEY] if idempotent else parameters,
        "responses": {"200": {"description": "Done.", **content(reference(reply))}, **refusals},
    }
    if body:
        operation["requestBody"] = {
            "required": body not in _OPTIONAL_BODIES,
            **content(reference(body)),
        }
    return operation


def _write(name: str, summary: str, reply: str, body: str | None = None) -> Schema:
    errors = (*_WRITING, 412)
    return _operation(name, summary, reply, errors, query="write", body=body, idempotent=True)


def _paths() -> dict[str, Schema]:
    call = _operation
    return {
        "/V1/get/{table}/{key}": {
            "get": call("get", "Read a record", "Record", (*_ON_TABLE, 412), query="get")
        },
        "/V1/set/{table}/{key}": {"post": _write("set", "Write a record", "Saved", "SetBody")},
        "/V1/delete/{table}/{key}": {
            "post": _write("delete", "Delete a record", "Deleted"),
            "delete": _write("deleteByMethod", "Delete a record", "Deleted"),
        },
        "/V1/multiget/{table}": {
            "post": call(
                "multiget", "Read records", "Found", _ON_TABLE, query="multiget", body="KeysBody"
            )
        },
        "/V1/multiset/{table}": {
            "post": call(
                "multiset",
                "Write records",
                "Results",
                _WRITING,
                query="multiset",
                body="WritesBody",
                idempotent=True,
            )
        },
        "/V1/ordered_scan/{table}": {
            "get": call("orderedScan", "Read a range", "Page", _ON_TABLE, query="ordered_scan")
        },
        "/V1/scan/{table}": {
            "get": call("scan", "Read a table in storage order", "Page", _ON_TABLE, query="scan")
        },
        "/V1/stream/{table}": {
            "get": call(
                "stream", "Read a table's events", "EventPage", (404, 409, 410, 507), query="stream"
            )
        },
        "/V1/subscriptions": {
            "get": call("listSubscriptions", "List the subscriptions", "SubscriptionList")
        },
        "/V1/tables/{table}/subscriptions/{name}": {
            "get": call("showSubscription", "Show a subscription", "SubscriptionInfo", _ON_TABLE),
            "put": call(
                "subscribe",
                "Create a subscription",
                "SubscriptionInfo",
                _WRITING,
                body="SubscriptionBody",
            ),
            "delete": call("unsubscribe", "Delete a subscription", "Dropped", _WRITING),
        },
        "/V1/tables/{table}/subscriptions/{name}/commit": {
            "post": call(
                "commit", "Save a subscription's cursor", "Committed", _WRITING, body="CommitBody"
            )
        },
        "/V1/tables/{table}/subscriptions/{name}/restart": {
            "post": call("restart", "Send a gap and a new snapshot", "SubscriptionInfo", _WRITING)
        },
        "/V1/notifier/report": {
            "post": call(
                "reportNotifier", "Find what to publish", "PublicationList", body="NotifierBody"
            )
        },
        "/V1/tokens": {
            "get": call("listTokens", "List the tokens", "TokenList"),
            "post": call("createToken", "Create a token", "NewToken", _WRITING, body="TokenBody"),
        },
        "/V1/tokens/{name}": {"delete": call("revokeToken", "Revoke a token", "Revoked", _WRITING)},
        "/V1/tables/{table}/quota": {
            "put": call("setQuota", "Limit a table's size", "TableInfo", _WRITING, body="QuotaBody")
        },
        "/V1/tables": {"get": call("listTables", "List the tables", "TableList")},
        "/V1/tables/{table}": {
            "get": call("showTable", "Show a table", "TableInfo", _ON_TABLE),
            "put": call("createTable", "Create a table", "TableInfo", _WRITING, body="TableBody"),
            "delete": call("dropTable", "Delete a table and its records", "Dropped", _WRITING),
        },
        "/V1/tables/{table}/shards": {
            "get": call("listShards", "List a table's shards", "ShardList", _ON_TABLE)
        },
        "/V1/tables/{table}/routes": {
            "get": call("listRoutes", "Find the unit that owns each key", "RouteList", _ON_TABLE)
        },
        "/V1/tables/{table}/heat": {
            "get": call("tableHistory", "Show a minute's traffic", "TableHistory", _ON_TABLE)
        },
        **{
            f"/V1/tables/{{table}}/shards/{{id}}/{how}": {
                "post": call(how, f"{how.title()} a shard", "ShardList", _WRITING, body=body)
            }
            for how, body in [("split", "SplitBody"), ("merge", None), ("move", "MoveBody")]
        },
        "/V1/units": {"post": call("addUnit", "Start another unit", "UnitStatus", (504, 507))},
        "/V1/units/{unit}": {
            "delete": call("removeUnit", "Drain and remove a unit", "Removed", _WRITING)
        },
        "/V1/units/{unit}/drain": {
            "post": call("drainUnit", "Move every shard off a unit", "UnitStatus", _WRITING)
        },
        "/V1/units/{unit}/undrain": {
            "post": call("undrainUnit", "Let a unit take shards again", "UnitStatus", _WRITING)
        },
        "/V1/standbys/{name}": {
            "delete": call("removeStandby", "Forget a standby that is gone", "Removed", _WRITING)
        },
        "/V1/standbys/{name}/promote": {
            "post": call(
                "promoteStandby",
                "Make a standby the primary",
                "CopyStatus",
                _WRITING,
                body="PromoteBody",
            )
        },
        "/V1/tables/{table}/verify": {
            "post": call("verify", "Compare the regions' copies", "Verification", _ON_TABLE)
        },
        "/V1/tables/{table}/repair": {
            "post": call("repair", "Mend this copy", "Repaired", _WRITING, body="RepairBody")
        },
        "/V1/regions": {"get": call("listRegions", "List the regions", "RegionList")},
        "/V1/regions/{region}": {"put": call("addRegion", "Add a region", "RegionList", _WRITING)},
        "/V1/evict": {
            "post": call("evict", "Give up on regions", "Eviction", _WRITING, body="EvictBody")
        },
        "/V1/rejoin": {"post": call("rejoin", "Bring this region back", "Losses", _WRITING)},
        **{
            f"/V1/peers/{{region}}/{how}": {
                "post": call(f"{how}Peer", f"{how.title()} a link", "PeerStatus", _WRITING)
            }
            for how in ("pause", "resume")
        },
        "/V1/heat": {"get": call("heat", "Show how busy each unit and shard is", "ClusterHeat")},
        "/V1/yak": {"get": call("yak", "Show the balancer's decisions", "YakStatus")},
        "/V1/yak/pause": {"post": call("pauseYak", "Pause the balancer", "YakStatus", (507,))},
        "/V1/yak/resume": {"post": call("resumeYak", "Resume the balancer", "YakStatus", (507,))},
        "/V1/yak/report": {
            "post": call(
                "reportYak", "Record a balancer's decisions", "YakStatus", body="YakReport"
            )
        },
        "/V1/units/{unit}/rebuild": {
            "post": call("rebuild", "Replace a lost unit", "Rebuild", _WRITING, body="RebuildBody")
        },
        "/V1/archive": {"get": call("archive", "Show the archive", "ArchiveInfo", (404,))},
        "/V1/archive/flush": {"post": call("flush", "Archive all now", "ArchiveInfo", (404,))},
        "/V1/dfs": {"get": call("findDfs", "Show where the DFS is served", "DfsInfo", (404,))},
        "/V1/status": {"get": call("status", "Show which processes are up", "Status")},
        "/healthz": {"get": call("health", "Check that this process serves", "Health")},
    }


@cache
def specification() -> Schema:
    return {
        "openapi": "3.1.0",
        "info": {"title": "Sherpa", "version": version("sherpa-store")},
        "paths": {
            path: {"parameters": [p for p in PATH_PARTS if f"{{{p['name']}}}" in path], **methods}
            for path, methods in _paths().items()
        },
        "security": [{}, {"token": []}],
        "components": {
            "schemas": BODIES | REPLIES,
            "responses": ERRORS,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
