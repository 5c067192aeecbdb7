"""Rates and quotas."""

import asyncio
import time
from collections import Counter
from contextlib import suppress
from itertools import count

import pytest

from sherpa import QuotaExceeded, Write
from sherpa.api.rates import Rates
from sherpa.control.quotas import full_tables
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


def test_an_import_waits_for_its_rate_and_stops_cleanly_at_a_refusal(guarded, admin, name):
    table, rows = admin.create_table(name), "id\n" + "".join(f"{n}\n" for n in range(9000))
    slow = admin.create_token(name, {name: ["write"]}, rate=5).token
    reader = admin.create_token(f"{name}-reader", {name: ["read"]}).token
    refused = guarded.cli("import", name, "-", "--key=id", stdin=rows, token=reader)
    assert "lacks write" in refused.stderr and "Traceback" not in refused.stderr
    assert guarded.cli("import", name, "-", "--key=id", stdin=rows, token=slow).returncode == 0
    assert sum(shard.records for shard in table.shards()) == 9000


def test_a_table_at_its_quota_can_only_shrink(cluster, db, name):
    table, other = db.create_table(name), db.create_table(f"{name}-other")
    counted = table.set("count", increment={"n": 1}, idempotency_key="once")
    assert "quota is 10,240 bytes" in cluster.cli("table", "quota", name, "10KiB").stdout
    table.multiset([Write(str(n), {"v": "x" * 1000}) for n in range(14)])
    numbers = count()

    def is_refused():
        return isinstance(table.multiset([Write(f"new {next(numbers)}", {})])[0], QuotaExceeded)

    until(is_refused)
    with pytest.raises(QuotaExceeded, match="no record may be added or grow"):
        until(lambda: not table.set("0", {str(next(numbers)): 2}))
    assert table.set("count", increment={"n": 1}, idempotency_key="once") == counted
    other.set("k", {})
    table.set("1", remove=["v"])
    assert all(each.deleted for each in table.multiset([Write(n, delete=True) for n in "23456789"]))
    until(lambda: not is_refused())
    table.set_quota(0)
    db.drop_table(name)
    assert db.create_table(name).describe().quota_bytes == 0
    until(is_refused)
    assert table.set_quota(None).quota_bytes is None
    until(lambda: not is_refused())


def test_a_full_table_stays_so_while_a_unit_is_unheard():
    assert full_tables({1: 10, 2: 10}, [{1: 4, 2: 4}, None], were_full=[1]) == [1]
    assert full_tables({1: 10, 2: 10}, [{1: 4, 2: 4}, {2: 6}], were_full=[1]) == [2]
