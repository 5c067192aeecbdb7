"""Who may make each call. The calls come from the spec, so a new one needs its rule here."""

import re
from itertools import count

import pytest

from sherpa import Client
from sherpa.api.admin import _ENDPOINTS
from sherpa.api.openapi import specification
from tests.wire import Api

RIGHTS = "read", "write", "subscribe", "admin"
CALLS = {
    operation["operationId"]: (method.upper(), path)
    for path, methods in specification()["paths"].items()
    for method, operation in methods.items()
    if method != "parameters"
}
OPEN, LISTINGS = {"health"}, {"listTables", "listSubscriptions", "findDfs"}
ON_TABLE = {
    ("read",): "get multiget scan orderedScan",
    ("write",): "set delete deleteByMethod multiset",
    ("subscribe",): "stream subscribe commit restart",
    ("admin",): "createTable dropTable split merge move verify repair",
    ("read", "admin"): "listShards listRoutes tableHistory",
    ("subscribe", "admin"): "showSubscription unsubscribe",
    RIGHTS: "showTable",
}
NEEDS = {call: rights for rights, calls in ON_TABLE.items() for call in calls.split()}

_numbers = count()  # a worker can leave this module, and come back to the same cluster


@pytest.fixture(scope="module")
def tokens(guarded):
    grants = {right: {"mine": [right]} for right in RIGHTS}
    grants["prefix"] = {"mi*": RIGHTS}
    grants["other"] = dict.fromkeys(["min", "mine2", "mine_*", "Mine"], RIGHTS)
    grants["all-but-admin"] = {"*": RIGHTS[:3]}
    with Client(guarded.url, token=guarded.admin_token) as db:
        return {
            name: db.create_token(f"{name}-{next(_numbers)}", each).token
            for name, each in grants.items()
        }


def attempt(cluster, call, token):
    """The unknown parameter stops a call that is allowed, so that none has any effect."""
    method, path = CALLS[call]
    target = re.sub(r"{\w+}", "1", path.replace("{table}", "mine")) + "?unknown=1"
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return Api(cluster.port)(method, target, headers=headers)


def test_the_spec_lists_every_call():
    served = {call for calls in _ENDPOINTS.values() for call in calls}
    assert served - {" ".join(each) for each in CALLS.values()} == {"GET /openapi.json"}


@pytest.mark.parametrize("call", sorted(CALLS.keys() - OPEN))
def test_a_call_needs_its_right_on_its_table(guarded, tokens, call):
    for token in None, "sherpa_wrong", tokens["read"][:-1]:
        refusal = attempt(guarded, call, token)
        assert refusal.error == (401, "unauthenticated")
        assert refusal.headers["www-authenticate"] == "Bearer"
    allowed = set(tokens) if call in LISTINGS else set(NEEDS.get(call, ()))
    if call in NEEDS:
        allowed |= {"prefix", "all-but-admin"} if allowed != {"admin"} else {"prefix"}
    statuses = {name: attempt(guarded, call, token).status for name, token in tokens.items()}
    assert statuses == {name: 400 if name in allowed else 403 for name in tokens}
    assert attempt(guarded, call, guarded.admin_token).status == 400


def test_health_and_the_spec_are_open(guarded):
    assert [Api(guarded.port)("GET", p).status for p in ("/healthz", "/openapi.json")] == [200, 200]


def test_each_unit_s_own_port_is_guarded_too(admin):
    for unit in admin.status().units:
        api = Api(int(unit.url.rpartition(":")[2]))
        assert api("GET", "get/mine/k").error == (401, "unauthenticated")
