"""Each call, as users in three real regions see it."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from sherpa import BadRequest, Client, ConditionFailed, Conflict, TableNotFound, Unavailable, Write
from tests.bulk.loads import load, saved
from tests.cluster import until
from tests.regions.helpers import NAMES, isolate, reconnect, until_shipped
from tests.wire import Api


def tables(at, name, **definition):
    at.east.create_table(name, kind="ordered", split_at=["m"], **definition)
    return [client.table(name) for client in (at.east, at.west, at.eu)]


def test_a_table_made_in_any_region_is_in_all_when_the_call_returns(at, name):
    info = at.eu.create_table(name).describe()
    assert (info.regions, info.home) == (NAMES, "eu")
    assert at.west.table(name).describe() == at.east.create_table(name).describe() == info
    with pytest.raises(Conflict, match="exists with home 'eu'"):
        at.east.create_table(name, home="east")
    at.west.drop_table(name)
    assert name not in [table.name for table in at.eu.tables()]


def test_a_table_chooses_its_regions(at, name):
    info = at.east.create_table(name, regions=["west", "eu"]).describe()
    assert (info.regions, info.home, info.shards) == (["west", "eu"], "west", 0)
    at.eu.table(name).set("k", {"n": 1})
    assert at.west.table(name).get("k").fields == {"n": 1}
    with pytest.raises(TableNotFound, match="kept only in west, eu"):
        at.east.table(name).get("k")
    for wrong, cause in [
        ({"regions": ["mars"]}, "no region 'mars'"),
        ({"regions": []}, "at least one"),
        ({"regions": ["eu"], "home": "east"}, "home must be one of"),
    ]:
        with pytest.raises(BadRequest, match=cause):
            at.west.create_table("never", **wrong)


def test_a_forwarded_write_is_in_the_next_local_read_and_scan(at, name):
    east, west, _ = tables(at, name)
    for number in range(40):
        key = f"{'az'[number % 2]}{number}"
        east.set(key, {"n": 0})
        saved = west.set(key, increment={"n": 1})
        assert saved.fields == {"n": 1}
        assert (west.get(key).version, west.get(key).master) == (saved.version, "east")
        assert [record.fields for record in west.scan(start=key, end=key)] == [{"n": 1}]
        west.delete(key)
        assert west.get(key) is None


def test_of_regions_inserting_one_key_exactly_one_wins(at, name):
    def insert(table, region, key):
        try:
            table.set(key, {"by": region}, if_absent=True)
        except ConditionFailed:
            return None
        return region

    everywhere = tables(at, name)
    with ThreadPoolExecutor() as pool:
        for key in map(str, range(30)):
            rivals = slice(int(key) % 2, None)  # with and without the home
            (winner,) = filter(None, pool.map(insert, everywhere[rivals], NAMES[rivals], [key] * 3))
            assert {table.get(key, latest=True).fields["by"] for table in everywhere} == {winner}


def test_latest_and_min_version_do_not_wait_for_replication(at, name):
    east, west, eu = tables(at, name)
    for number in range(20):
        version = east.set("k", {"n": number, "other": 1}).version
        assert west.get("k", min_version=version, fields=["n"]).fields == {"n": number}
        east.set("z", {"n": number})
        assert [r and r.fields["n"] for r in eu.multiget(["z", "no"], latest=True)] == [
            number,
            None,
        ]


def test_a_large_batch_goes_to_each_master(at, name):
    east, west, eu = tables(at, name)
    keys = [f"{'az'[n % 2]}{n}" for n in range(3000)]
    for table, some in (east, keys[::3]), (west, keys[1::3]):
        table.multiset([Write(key, {"n": 1, "pad": "x" * 1000}) for key in some])
    results = eu.multiset([Write(key, increment={"n": 1}) for key in keys])
    assert [saved.fields["n"] for saved in results] == [2, 2, 1] * 1000
    assert [record.version for record in eu.multiget(keys)] == [saved.version for saved in results]


@pytest.mark.parametrize("consistency", ["timeline", "eventual"])
def test_ack_remote_waits_for_a_second_region(at, name, consistency):
    east, west, _ = tables(at, name, consistency=consistency, regions=["east", "west"])
    for number in range(10):
        east.set("k", {"n": number}, ack="remote")
        assert west.get("k").fields == {"n": number}
        east.multiset([Write("a", {"n": number}), Write("z", {"n": number})], ack="remote")
        assert [record.fields["n"] for record in west.multiget(["a", "z"])] == [number] * 2
        east.delete("k", ack="remote")
        assert west.get("k") is None


def test_ack_remote_is_refused_where_there_is_no_second_region(at, name):
    table = at.east.create_table(name, regions=["east"])
    with pytest.raises(BadRequest, match="needs a second region"):
        table.set("k", {}, ack="remote")
    assert table.get("k") is None


def test_an_eventual_table_takes_writes_in_a_partition_and_merges_them(at, name):
    east, west, eu = everywhere = tables(at, name, consistency="eventual")
    for key in "merged", "replaced", "deleted":
        east.set(key, {"a": 0, "b": 0, "c": 0})
    until_shipped(at.east)
    isolate(at.west)
    east.set("merged", {"a": 1, "b": 1})
    west.set("merged", {"b": 2}, remove=["c"])
    west.set("replaced", {"early": 1})
    eu.set("replaced", {"only": 1}, replace=True)
    west.set("deleted", {"early": 1})
    east.delete("deleted")
    reconnect(at.west)
    until_shipped(at.west, at.east, at.eu)
    for table in everywhere:
        assert {r.key: r.fields for r in table.scan()} == {
            "merged": {"a": 1, "b": 2},
            "replaced": {"only": 1},
        }


def test_a_merge_may_pass_the_size_limit_and_the_record_can_still_shrink(at, name):
    east, west, _ = tables(at, name, consistency="eventual")
    isolate(at.west)
    for table, fields in (east, "ab"), (west, "cd"):
        table.set("k", dict.fromkeys(fields, "x" * 500_000))
    reconnect(at.west)
    until(lambda: len(west.get("k").fields) == 4)
    west.set("k", remove=["a"])
    until(lambda: sorted(east.get("k").fields) == ["b", "c", "d"])


def test_a_paused_link_shows_in_status_and_fails_forwarding_at_once(at, federation, name):
    east, west, _ = tables(at, name)
    east.set("k", {"n": 1})
    until_shipped(at.east)
    isolate(at.west)
    east.set("k", {"n": 2})
    until(lambda: at.east.status().peers[0].lag_seconds > 0.5)
    assert at.east.status().peers[0].problem == "west has paused its link with east."
    assert [peer.paused for peer in at.west.status().peers] == [True, True]
    assert "paused" in federation.cli("status", region="west").stdout
    api = Api(int(at.west.url.rpartition(":")[2]))
    assert api("POST", f"set/{name}/k", {"fields": {}}).error == (503, "unavailable")
    assert west.get("k").fields == {"n": 1}
    at.west.create_table(name, kind="ordered")
    with pytest.raises(Unavailable, match="paused"):
        Client(at.west.url, retry_seconds=0).create_table("never")
    reconnect(at.west)
    until(lambda: west.get("k").fields == {"n": 2})


def test_verify_and_repair_find_nothing_in_a_healthy_table(at, federation, name):
    east, _, _ = tables(at, name, regions=["east", "west"])
    east.multiset([Write(f"k{n}", {"n": n}) for n in range(2500)])
    assert "No difference in 2,500 records" in federation.cli("verify", name).stdout
    assert "from east: 0." in federation.cli("repair", name, "--from=east", region="west").stdout
    assert "another region" in federation.cli("repair", name, "--from=eu", region="west").stderr


def test_a_load_undoes_a_write_that_has_not_arrived(at, name, tmp_path):
    at.east.create_table(name, consistency="eventual")
    load(at.east, name, path := saved(tmp_path / "f", "a\t1\n"))
    until_shipped(at.east)
    isolate(at.west)
    at.west.table(name).set("a", {"value": 99})
    load(at.east, name, path)
    reconnect(at.west)
    until_shipped(at.east, at.west)
    assert at.west.table(name).get("a").fields == {"value": 1}
