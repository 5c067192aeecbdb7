import os
import signal
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from sherpa import Client, SherpaError, TableNotFound, Write
from tests.cluster import until
from tests.wire import Api


def test_a_table_needs_no_definition_and_may_be_created_again(api, name):
    created = api("PUT", f"tables/{name}").json
    assert created == {
        "name": name,
        "kind": "hash",
        "consistency": "timeline",
        "regions": ["local"],
        "home": "local",
        "shards": 2,
        "quota_bytes": None,
    }
    assert api("PUT", f"tables/{name}", {"kind": "hash"}).json == created
    assert api("GET", f"tables/{name}").json == created
    assert created in api("GET", "tables").json["tables"]


def test_a_hash_table_spreads_evenly_over_the_units(db, name):
    table = db.create_table(name)
    table.multiset([Write(f"user{n}") for n in range(2000)])
    shards = table.shards()
    assert {shard.unit for shard in shards} == {"local-1", "local-2"}
    assert sum(shard.records for shard in shards) == 2000
    assert all(900 < shard.records < 1100 for shard in shards)


def test_shards_show_their_bounds_size_and_heat(table):
    table.set("a", {"text": "x" * 1000})
    low, high = table.shards()
    assert (low.start, low.end, high.start, high.end) == (None, "m", "m", None)
    assert (low.records, high.records, high.bytes) == (1, 0, 0)
    assert 1000 < low.bytes < 1200
    until(lambda: table.get("a") and table.shards()[0].heat > 1)
    table.delete("a")
    assert table.shards()[0].bytes == 0


def test_a_dropped_table_does_not_return_through_any_unit(db, table):
    clients = [Client(unit.url, direct=False) for unit in db.status().units]
    views = [client.table(table.name) for client in clients]
    for view in views:
        view.multiset([Write("a"), Write("z")])
    clients[0].drop_table(table.name)
    with pytest.raises(TableNotFound):
        views[1].get("a")
    clients[1].create_table(table.name)
    for view in views:
        assert (list(view.scan()), view.multiget(["a", "z"])) == ([], [None, None])


def test_racing_creations_make_one_table(cluster, name):
    def create_and_write(number):
        with Client(cluster.url) as db:
            db.create_table(name).set(str(number))
            return db.table(name)

    with ThreadPoolExecutor(8) as pool:
        tables = list(pool.map(create_and_write, range(8)))
    assert len(list(tables[0].scan())) == 8


def test_records_are_served_while_the_controller_is_stuck(own_cluster):
    with Client(own_cluster.url) as db:
        table = db.create_table("t")
        units = [Client(unit.url, direct=False) for unit in db.status().units]
        for unit in units:
            unit.tables()  # as each does by itself, once a second
        controller = own_cluster.pids()["local-controller"]
        os.kill(controller, signal.SIGSTOP)
        try:
            for number, unit in enumerate(units):
                unit.table("t").set("k", {"n": number})
                assert table.get("k").fields == {"n": number}
            assert not db.status().controller.up
        finally:
            os.kill(controller, signal.SIGCONT)


def test_a_stuck_unit_costs_only_its_own_keys(own_cluster):
    with Client(own_cluster.url) as db:
        table = db.create_table("t", kind="ordered", split_at=["m"])
        table.multiset([Write("a"), Write("z")])
        units = {unit.id: unit for unit in db.status().units}
        healthy, stuck = (units[shard.unit] for shard in table.shards())
    with Client(healthy.url, direct=False, retry_seconds=0) as db:
        table = db.table("t")
        table.get("z")
        os.kill(stuck.pid, signal.SIGSTOP)
        try:
            with ThreadPoolExecutor() as pool:
                lost = pool.submit(Api(urlsplit(healthy.url).port), "POST", "set/t/z", {})
                unread = pool.submit(table.get, "z")
                assert table.set("a", increment={"n": 1}).fields == {"n": 1}
                assert [unit.up for unit in db.status().units].count(False) == 1
            assert lost.result().error == (504, "outcome_unknown")
            assert isinstance(unread.exception(), SherpaError)
            assert unread.exception().code == "unavailable"
        finally:
            os.kill(stuck.pid, signal.SIGCONT)
        assert table.get("z")
