"""Cursors that the server keeps."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from sherpa import BadRequest, Client, Conflict, CursorExpired, NotFound, Write
from tests.cluster import Cluster, until
from tests.streams.overrunning import SHORT_LOG, log_bytes, overrun
from tests.streams.reading import EventSource, drain, outline, poll
from tests.streams.replica import Replica, records_of
from tests.wire import Api


def commit(api, table, cursor, name="s"):
    return api("POST", f"tables/{table}/subscriptions/{name}/commit", {"cursor": cursor})


def test_a_reader_with_no_memory_goes_on_from_its_commits(api, db, name):
    table = db.create_table(name)
    table.multiset([Write(key, {"n": 0, "m": key}) for key in "abc"])
    assert table.subscribe("s", include=["m"]).state == "snapshot"
    table.multiset([Write(key, increment={"n": 1}) for key in "abca"])
    events = []
    while (page := poll(api, name, "subscription=s&limit=1"))["events"]:
        assert poll(api, name, "subscription=s&limit=1")["events"] == page["events"]
        assert table.subscription("s").lag_seconds > 0
        assert commit(api, name, page["cursor"]).json == {"committed": True}
        events += page["events"]
    assert [e["op"] for e in events] == ["snapshot"] * 3 + ["snapshot_done"] + ["update"] * 4
    assert all(event["included"] == {"m": event["key"]} for event in events if event["key"])
    assert Replica().take(events).records == records_of(table)
    assert api("GET", f"tables/{name}/subscriptions/s").json == {
        "table": name,
        "name": "s",
        "topic": None,
        "include": ["m"],
        "from": "snapshot",
        "state": "streaming",
        "lag_seconds": 0,
        "has_committed": True,
        "problem": None,
    }


def test_a_commit_never_goes_back_and_takes_only_its_own_cursors(api, table, name):
    table.set("before", {})
    for each in "s", "other":
        table.subscribe(each, start="now")
    early = poll(api, name, "subscription=s")["cursor"]
    table.set("after", {})
    events, late = drain(api, name, early, "subscription=s")
    assert outline(events) == [("insert", "after")]
    assert [commit(api, name, cursor).status for cursor in (late, early)] == [200, 200]
    assert poll(api, name, "subscription=s")["events"] == []
    assert "not from subscription 'other'" in commit(api, name, late, "other").message
    assert commit(api, name, poll(api, name)["cursor"]).status == 400


def test_another_reader_s_commit_skips_nothing_for_one_that_has_a_cursor(api, table, name):
    table.subscribe("s")
    in_snapshot = poll(api, name, "subscription=s")["cursor"]
    quick = table.watch(subscription="s", follow=False)
    assert [event.op for event in quick] == ["snapshot_done"]
    following = poll(api, name, "subscription=s")["cursor"]
    table.set("k", {})
    assert [event.key for event in table.watch(subscription="s", follow=False)] == ["k"]
    for cursor in in_snapshot, following:
        assert outline(drain(api, name, cursor, "subscription=s")[0]) == [("insert", "k")]


def test_a_restart_is_a_gap_and_a_new_snapshot(table):
    table.set("k", {})
    assert table.subscribe("s", start="now").has_committed is False
    table.restart_subscription("s")
    ops = [event.op for event in table.watch(subscription="s", follow=False)]
    assert ops == ["gap", "snapshot", "snapshot_done"]


def test_creating_listing_and_deleting(db, table, name):
    assert table.subscribe("s", include=["a", "b"]) == table.subscribe("s", include=["a", "b"])
    with pytest.raises(Conflict, match="exists with include"):
        table.subscribe("s")
    with pytest.raises(Conflict, match="has no Kafka"):
        table.subscribe("k", topic="t")
    with pytest.raises(BadRequest, match="cannot name a topic"):
        table.subscribe("k", topic="__consumer_offsets")
    assert [each.name for each in db.subscriptions() if each.table == name] == ["s"]
    watch = table.watch(subscription="s")
    next(watch)
    table.unsubscribe("s")
    with pytest.raises(NotFound):
        next(watch)


def test_a_subscription_ends_with_its_table_s_drop(db, table, name):
    table.subscribe("s", start="now")
    table.set("k", {})
    db.drop_table(name)
    assert table.subscription("s").state == "dropped"
    assert [event.op for event in table.watch(subscription="s")] == ["insert", "drop"]
    assert not [each for each in db.subscriptions() if each.table == name]


def test_segments_keep_a_moved_key_s_changes_in_order(api, db, name):
    table = db.create_table(name, kind="ordered")
    (shard,) = table.shards()
    table.subscribe("s", start="now")
    table.set("k", {})
    table.move(shard.id, {"local-1": "local-2", "local-2": "local-1"}[shard.unit])
    table.delete("k")
    number = int(shard.unit[-1]) % 2
    source, target = (f"subscription=s&segments=2&segment={n}" for n in (number, 1 - number))
    events, cursor = drain(api, name, None, source)
    assert outline(events) == [("insert", "k")]
    assert poll(api, name, target)["events"] == []
    commit(api, name, cursor)
    assert outline(poll(api, name, target)["events"]) == [("delete", "k")]


def test_readers_that_stop_past_retention_are_told_and_the_disk_stays_bounded(tmp_path):
    with Cluster(tmp_path, *SHORT_LOG) as cluster, Client(cluster.url) as db:
        api, table, quiet = Api(cluster.port), db.create_table("t"), db.create_table("quiet")
        table.multiset([Write(key, {"n": 0}) for key in ("kept", "changed", "deleted")])
        table.subscribe("s")
        quiet.subscribe("s", start="now")
        events, cursor = drain(api, "t", None, "subscription=s")
        commit(api, "t", cursor)
        plain, idle = (poll(api, each, "from=now")["cursor"] for each in ("t", "quiet"))
        table.multiset([Write("changed", {"n": 1}), Write("deleted", delete=True)])

        overrun(table, "s")
        assert log_bytes(cluster) <= 32 * 2**20
        assert api("GET", f"stream/t?from={plain}").error == (410, "cursor_expired")
        with EventSource(cluster.port, f"/V1/stream/t?from={plain}") as source:
            assert source.response.status == 410
        with pytest.raises(CursorExpired):
            next(table.watch(start="start"))
        later, _ = drain(api, "t", cursor, "subscription=s")
        replica = Replica().take(events + later)
        assert (later[0]["op"], replica.markers) == (
            "gap",
            ["snapshot_done", "gap", "snapshot_done"],
        )
        assert replica.records == records_of(table)
        assert commit(api, "t", cursor).status == 200
        assert poll(api, "t", "subscription=s")["events"][0]["op"] == "gap"

        assert poll(api, "quiet", f"from={idle}")["caught_up"]
        quiet.set("k", {})
        assert outline(poll(api, "quiet", "subscription=s")["events"]) == [("insert", "k")]


def test_streams_outlast_a_restart_and_a_unit_s_removal(own_cluster):
    with Client(own_cluster.url) as db:
        table = db.create_table("t")
        table.subscribe("s", start="now")
        table.multiset([Write(str(n), {"n": n}) for n in range(20)])
        watch = table.watch(start="start")
        assert len(next(watch.batches())) == 20
    own_cluster.stop()
    with Client(own_cluster.start().url, direct=False) as db, ThreadPoolExecutor() as pool:
        table = db.table("t")
        following = pool.submit(next, table.watch(start=watch.cursor))
        removal = pool.submit(db.remove_unit, "local-2")
        until(lambda: {shard.unit for shard in table.shards()} == {"local-1"})
        assert "local-2" in own_cluster.pids(), "it went with changes unread"
        assert len(list(table.watch(subscription="s", follow=False))) == 20
        removal.result()
        table.set("0", {"n": "later"})
        assert following.result().changes["n"].new == "later"
        assert [event.key for event in table.watch(subscription="s", follow=False)] == ["0"]
        with pytest.raises(CursorExpired, match="local-2 has been removed"):
            list(table.watch(start="start", follow=False))


def test_a_unit_s_removal_waits_only_for_readers_that_need_its_log(own_cluster):
    db = Client(own_cluster.url, direct=False)
    idle, busy = db.create_table("idle"), db.create_table("busy")
    for table in idle, busy:
        table.multiset([Write(str(n), {"n": 0}) for n in range(200)])
    idle.subscribe("s", start="now")
    paused, paging = idle.watch(follow=False, page_size=1), busy.watch(follow=False, page_size=1)
    events = [next(paused), next(paging)]
    busy.multiset([Write(str(n), {"n": 1}) for n in range(200)])
    with ThreadPoolExecutor() as pool:
        removal = pool.submit(db.remove_unit, "local-2")
        while len(events) < 140:  # for longer than a unit remembers a read
            assert not wait([removal], timeout=0.05).done
            events.append(next(paging))
        events += paging
        removal.result()
    assert {event.key for event in events if event.table == "busy"} == {*map(str, range(200)), None}
    assert len(list(paused)) == 200


def test_a_frozen_unit_holds_up_only_its_own_keys(own_cluster):
    db = Client(own_cluster.url, direct=False)
    table = db.create_table("t", kind="ordered", split_at=["m"])
    low, high = table.shards()
    (url,) = (unit.url for unit in db.status().units if unit.id == low.unit)
    table = Client(url, direct=False).table("t")
    watch = table.watch(start="now")
    os.kill(pid := own_cluster.pids()[high.unit], signal.SIGSTOP)
    try:
        for number in range(100):  # a timeout for each would outlast the test's
            table.set("a", {"n": number})
            assert next(watch).changes["n"].new == number
    finally:
        os.kill(pid, signal.SIGCONT)
    table.set("z", {})
    assert next(watch).key == "z"
