"""Rates and quotas."""

import asyncio
import time
from collections import Counter
from contextlib import suppress

import pytest

from sherpa import QuotaExceeded, Write
from sherpa.api.rates import Rates
from sherpa.control.region_calls import AddToken
from sherpa.model.errors import Overloaded
from sherpa.model.tokens import minted
from sherpa.rpc.calls import ask
from tests.cluster import until
from tests.simulation.scenario import simulate
from tests.wire import Api

RATE = 50


def test_a_tenant_at_ten_times_its_rate_is_refused_and_another_is_not(guarded, admin, name):
    admin.create_table(name).set("k", {})
    tokens = (admin.create_token(name + each, {name: ["read"]}, rate=RATE) for each in "gm")
    greedy, modest = ({"Authorization": f"Bearer {each.token}"} for each in tokens)
    apis = [Api(int(unit.url.rpartition(":")[2])) for unit in admin.status().units]
    replies, began = {"greedy": [], "modest": []}, time.monotonic()
    for number in range(3 * RATE):
        until(lambda due=began + number / RATE: time.monotonic() >= due)
        replies["modest"].append(apis[0]("GET", f"get/{name}/k", headers=modest))
        replies["greedy"] += (api("GET", f"get/{name}/k", headers=greedy) for api in apis * 5)
    seconds = time.monotonic() - began
    assert {reply.status for reply in replies["modest"]} == {200}
    refused = [reply for reply in replies["greedy"] if reply.status != 200]
    assert {(r.error, r.headers["retry-after"]) for r in refused} == {((429, "overloaded"), "1")}
    # Each unit may let a first second's worth through before it hears of the other.
    assert RATE <= len(replies["greedy"]) - len(refused) <= RATE * (seconds + 3)


@pytest.mark.parametrize("processes", [1, 2, 8])
def test_the_rate_is_the_region_s_however_many_processes_serve(processes):
    admitted = Counter()

    async def story(world):
        controller = (await world.start(units=1)).directory.controller
        token, _ = minted("t", (), RATE)
        await ask(controller, AddToken(token))
        gates = [Rates(controller) for _ in range(processes)]
        sharing = [asyncio.create_task(gate.run()) for gate in gates]
        for number in range(10 * RATE * 40):
            await asyncio.sleep(1 / (10 * RATE))
            with suppress(Overloaded):
                gates[number % processes].admit(token, RATE)
                admitted[number // (10 * RATE * 20)] += 1
        for task in sharing:
            task.cancel()

    simulate(story, seed=1)
    assert admitted[1] == pytest.approx(RATE * 20, rel=0.1)


def test_a_batch_costs_more_than_one_request(guarded, admin, name):
    admin.create_table(name)
    token = admin.create_token(name, {name: ["read"]}, rate=1).token
    api, bearer = Api(guarded.port), {"Authorization": f"Bearer {token}"}
    assert api("POST", f"multiget/{name}", {"keys": ["k"] * 10_000}, bearer).status == 200
    began = time.monotonic()
    while time.monotonic() < began + 1.5:  # by when one request would have been paid for
        assert api("GET", f"get/{name}/k", headers=bearer).status == 429


def test_a_table_over_its_quota_takes_only_deletes(cluster, db, name):
    table, other = db.create_table(name), db.create_table(f"{name}-other")
    assert "quota is 10,240 bytes" in cluster.cli("table", "quota", name, "10KiB").stdout
    table.multiset([Write(str(n), {"v": "x" * 1000}) for n in range(12)])

    def is_refused():
        return isinstance(table.multiset([Write("0", {"n": 1})])[0], QuotaExceeded)

    until(is_refused)
    with pytest.raises(QuotaExceeded, match="takes only deletes"):
        until(lambda: not table.set("0", {"n": 2}))
    other.set("k", {})
    assert table.delete("1").deleted
    assert all(each.deleted for each in table.multiset([Write(n, delete=True) for n in "2345"]))
    until(lambda: not is_refused())
    table.set_quota(0)
    until(is_refused)
    assert table.set_quota(None).quota_bytes is None
    until(lambda: not is_refused())
