"""What events say, over HTTP."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import islice
from random import Random

import msgspec
import pytest

from sherpa import Client, Write
from sherpa.model import limits
from tests.cluster import Cluster, own_memory
from tests.streams.reading import EventSource, drain, outline, poll
from tests.streams.replica import Replica, records_of
from tests.wire import Api, Socket, request

SSE = "Accept: text/event-stream\r\n"
AWKWARD_KEYS = ["a/b", "a%2Fb", "a+b", "a b", "?", "#", "..", "\0", "😀", "é", "e\u0301", '"\n\\']


def test_an_event_has_old_new_and_included_values(api, table, name):
    first = table.set("ann", {"gender": "female", "num_children": 0, "same": 1, "gone": None})
    _, cursor = drain(api, name, "now")
    second = table.set(
        "ann", {"nickname": "A", "same": 1}, increment={"num_children": 1}, remove=["gone"]
    )
    deleted = table.delete("ann")
    table.delete("ann")
    (update, delete), _ = drain(api, name, cursor, "include=gender,absent&include=nickname")
    assert update == {
        "table": name,
        "key": "ann",
        "op": "update",
        "origin": "local",
        "version": second.version,
        "previous_version": first.version,
        "sequence": update["sequence"],
        "changes": {
            "num_children": {"old": 0, "new": 1},
            "nickname": {"new": "A"},
            "gone": {"old": None},
        },
        "included": {"gender": "female", "nickname": "A"},
    }
    assert (delete["op"], delete["version"]) == ("delete", deleted.version)
    assert delete["included"] == {"gender": "female", "nickname": "A"}
    assert delete["changes"]["same"] == {"old": 1}
    assert delete["sequence"] > update["sequence"]


def test_a_comma_in_a_field_s_name_is_escaped(api, table, name):
    table.set("k", {"a,b": 1, "a": 2})
    assert poll(api, name, "include=a%2Cb")["events"][0]["included"] == {"a,b": 1}
    assert poll(api, name, "include=*")["events"][0]["included"] == {"a,b": 1, "a": 2}


@pytest.mark.parametrize("start", ["snapshot", "start"])
@pytest.mark.parametrize("kind", ["hash", "ordered"])
def test_keys_and_numbers_come_back_as_they_were_sent(api, db, name, kind, start):
    table, numbers = (
        db.create_table(name, kind=kind),
        b"[9007199254740993,18446744073709551617,1.10]",
    )
    table.multiset([Write(key, msgspec.Raw(b'{"n":%b}' % numbers)) for key in AWKWARD_KEYS])
    reply = api("GET", f"stream/{name}?from={start}")
    assert {event["key"] for event in reply.json["events"]} - {None} == set(AWKWARD_KEYS)
    assert reply.body.count(b'{"new":%b}' % numbers) == len(AWKWARD_KEYS)


def test_one_and_true_and_one_point_zero_are_different_values(api, table, name):
    for value in 1, True, 1.0:
        table.set("k", {"n": value})
    changes = [json.dumps(event["changes"]) for event in drain(api, name, "start")[0]]
    assert changes[1:] == ['{"n": {"old": 1, "new": true}}', '{"n": {"old": true, "new": 1.0}}']


@pytest.mark.parametrize("consistency", ["timeline", "eventual"])
@pytest.mark.parametrize("limit", [1, 7, 1000])
def test_pages_of_any_size_rebuild_the_table_with_no_repeat(api, db, name, consistency, limit):
    """The snapshot shows the stream's moment, whatever is written while it is read."""
    table, random = db.create_table(name, consistency=consistency), Random(limit)

    def write(count):
        def any_write():
            key, fields = f"k{random.randrange(40)}", {random.choice("abc"): random.randrange(3)}
            how = [{"delete": True}, {"remove": ["a"]}, {"fields": fields, "replace": True}]
            return Write(key, **random.choice([*how, {"fields": fields}, {"fields": fields}]))

        table.multiset([any_write() for _ in range(count)])

    write(100)
    at_first, events, cursor = records_of(table), [], "snapshot"
    for _ in range(12):
        page = poll(api, name, f"from={cursor}&limit={limit}")
        assert len(page["events"]) <= limit
        events, cursor = events + page["events"], page["cursor"]
        write(10)
    events += drain(api, name, cursor, f"limit={limit}")[0]
    done = outline(events).index(("snapshot_done", None))
    assert Replica().take(events[:done]).records == at_first
    replica = Replica().take(events)
    assert replica.records == records_of(table)
    assert sum(map(len, replica.versions.values())) == len(events[done + 1 :])


def test_changes_come_in_order_across_splits_and_moves(api, db, name):
    table = db.create_table(name, kind="ordered")
    versions = [table.set("k", {"n": 0}).version]
    for number in range(1, 5):
        shard = table.shards()[0]
        table.move(shard.id, {"local-1": "local-2", "local-2": "local-1"}[shard.unit])
        versions.append(table.set("k", {"n": number}).version)
        table.split(table.shards()[0].id, f"z{9 - number}")
    assert [event["version"] for event in drain(api, name, "start", "limit=1")[0]] == versions


def test_a_poll_waits_for_its_own_table_s_next_change(cluster, api, db, table, name):
    other, cursor = db.create_table(f"{name}-other"), poll(api, name, "from=now")["cursor"]
    assert poll(api, name, f"from={cursor}&wait=0.05")["events"] == []
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(poll, Api(cluster.port), name, f"from={cursor}&wait=60")
        other.multiset([Write(key, {}) for key in "az"])
        table.set("z", {})
        assert outline(waiting.result(20)["events"]) == [("insert", "z")]


def test_replacing_the_largest_record_is_one_event_and_others_follow(api, table, name):
    old, new = ({"v": letter * (2**20 - 10)} for letter in "ab")
    for fields in old, new, old, new:
        table.set("k", fields, replace=True)
    table.set("l", {})
    events, _ = drain(api, name, "start", "include=*")
    assert [event["included"] for event in events] == [old, new, old, new, {}]
    assert events[1]["changes"] == {"v": {"old": old["v"], "new": new["v"]}}


def test_a_dropped_table_s_last_changes_come_before_its_drop(api, db, table, name):
    cursor = poll(api, name, "from=now")["cursor"]
    table.set("last", {})
    db.drop_table(name)
    db.create_table(name).set("of the new table", {})
    events, cursor = drain(api, name, cursor)
    assert outline(events) == [("insert", "last"), ("drop", None)]
    assert api("GET", f"stream/{name}?from={cursor}").error == (404, "table_not_found")
    assert outline(drain(api, name, "start")[0]) == [("insert", "of the new table")]


def test_server_sent_events_resume_after_any_event(cluster, db, name):
    table, path = db.create_table(name), f"/V1/stream/{name}?from=snapshot"
    table.multiset([Write(key, {"n": 0}) for key in "abcd"])
    events, headers = [], {}
    for number in range(11):
        with EventSource(cluster.port, path, headers) as source:
            assert source.response.getheader("content-type").startswith("text/event-stream")
            events.append(next(source))
            headers = {"Last-Event-ID": source.last_id}
        if number == 1:
            table.multiset([Write(key, increment={"n": 1}) for key in "abcdaa"])
    assert [event["op"] for event in events] == ["snapshot"] * 4 + ["snapshot_done"] + [
        "update"
    ] * 6
    assert Replica().take(events).records == records_of(table)


def test_server_sent_events_follow_the_table_and_end_with_it(cluster, db, table, name):
    with EventSource(cluster.port, f"/V1/stream/{name}?from=now") as source:
        table.set("a", {})
        assert outline(islice(source, 1)) == [("insert", "a")]
        db.drop_table(name)
        assert outline(source) == [("drop", None)]


@pytest.mark.parametrize(
    ("query", "status", "words"),
    [
        ("from=yesterday", 400, "not a cursor"),
        ("from=", 400, "not a cursor"),
        ("from=%C3%A9", 400, "not a cursor"),
        ("form=now", 400, "Did you mean 'from'"),
        ("wait=61", 400, "wait must be from 0 to 60"),
        ("wait=nan", 400, "wait must be"),
        ("limit=0", 400, "limit must be"),
        ("segment=0&segments=2", 400, "Only a subscription"),
        ("subscription=s&from=now", 400, "has its own"),
        ("subscription=s", 404, "no subscription 's'"),
        ("include=" + ",".join(map(str, range(101))), 413, "at most 100"),
    ],
)
def test_a_faulty_request_is_told_why(api, table, name, query, status, words):
    reply = api("GET", f"stream/{name}?{query}", headers={"Accept": "text/event-stream"})
    assert reply.status == status
    assert words in reply.message


def test_a_cursor_opens_only_its_own_table(api, db, table, name):
    db.create_table(f"{name}-other")
    cursor = poll(api, name)["cursor"]
    assert api("GET", f"stream/{name}-other?from={cursor}").error == (400, "bad_request")
    assert api("GET", "stream/missing").error == (404, "table_not_found")


def test_readers_that_have_stalled_cannot_exhaust_a_unit_s_memory(tmp_path):
    with Cluster(tmp_path, "--units=1") as cluster, ExitStack() as stack:
        table, pid = Client(cluster.url).create_table("t"), cluster.pids()["local-1"]
        table.multiset([Write(str(n), {"v": "x" * 900_000}) for n in range(20)])
        before, asked = own_memory(pid), request("GET /V1/stream/t", headers=SSE)
        readers = [stack.enter_context(Socket(cluster.port)) for _ in range(150)]
        for reader in readers:
            reader.send(asked)
        assert {reader.stream.read(12)[-3:] for reader in readers} <= {b"200", b"429"}
        assert table.get("absent") is None
        assert own_memory(pid) - before < 2.5 * limits.BUFFERED_BYTES
