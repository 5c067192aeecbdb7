"""`table.watch()` and `sherpa watch`."""

import asyncio
import json
import os
import signal
import subprocess

import pytest

from sherpa import ABSENT, AsyncClient, Event, Repeats, Write
from sherpa.storage.snapshots import UNDO_BYTES
from tests.cluster import SHERPA


def test_events_are_typed_and_the_cursor_resumes_them(table):
    table.set("ann", {"n": 1, "big": 2**70})
    watch = table.watch(include=["big"])
    snapshot, done = next(watch), next(watch)
    assert (snapshot.op, snapshot.included, done.op) == (
        "snapshot",
        {"big": 2**70},
        "snapshot_done",
    )
    table.set("ann", {"m": None}, remove=["n"])
    (update,) = table.watch(start=watch.cursor, follow=False)
    assert (update.changes["m"].old, update.changes["m"].new) == (ABSENT, None)
    assert update.applied_to(snapshot.applied_to(None)) == table.get("ann").fields


def test_now_is_when_watch_was_called(table):
    watch = table.watch(start="now")
    table.set("a", {})
    assert next(watch).key == "a"


async def test_a_wait_that_is_cancelled_loses_nothing(cluster, table, name):
    async with AsyncClient(cluster.url) as db:
        watch = db.table(name).watch(start="now")
        while watch.cursor is None:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(anext(watch), 0.2)
        table.set("a", {})
        assert (await anext(watch)).key == "a"


def test_a_backlog_comes_whole_though_pages_are_asked_for_early(table):
    table.multiset([Write(f"k{n:04}", {"v": "x" * 1000}) for n in range(1000)])
    keys = [event.key for event in table.watch(start="start", follow=False, page_size=100)]
    assert keys == [f"k{n:04}" for n in range(1000)]


def test_an_event_that_was_not_handled_comes_again(table):
    table.subscribe("s", start="now")
    table.multiset([Write(key, {}) for key in "abc"])
    watch = table.watch(subscription="s")
    assert next(watch).key == "a"
    watch.commit()
    assert [event.key for event in table.watch(subscription="s", follow=False)] == ["a", "b", "c"]
    assert list(table.watch(subscription="s", follow=False)) == []


def test_a_snapshot_under_heavy_writes_joins_its_changes_exactly(db, name):
    table = db.create_table(name, kind="ordered")
    table.multiset([Write(key, {"n": 0}) for key in "abcdz"])
    watch = table.watch(follow=False, page_size=2)
    events = [next(watch)]
    for _ in range(UNDO_BYTES // 500_000):
        table.set("filler", {"v": "x" * 500_000})
    table.multiset([Write(key, increment={"n": 1}) for key in "acd"])
    table.multiset([Write(key, delete=True) for key in ("d", "filler")])
    events += (event for event in watch if event.key != "filler")
    assert [(event.op, event.key) for event in events] == [
        *(("snapshot", key) for key in "abcz"),
        ("snapshot_done", None),
        ("update", "a"),
    ]
    assert events[2].changes["n"].new == 1


async def test_asyncio_has_the_same(cluster, table, name):
    table.subscribe("s")
    table.set("a", {})
    async with AsyncClient(cluster.url) as db:
        watch = db.table(name).watch(subscription="s", follow=False)
        assert [event.op async for event in watch] == ["snapshot_done", "insert"]
        table.set("b", {})
        batches = db.table(name).watch(subscription="s").batches()
        assert [event.key for event in await anext(batches)] == ["b"]


def test_repeats_are_dropped_and_so_is_what_a_gap_has_overtaken():
    said = [("a", "insert", "2"), ("a", "update", "3"), ("a", "insert", "2"), (None, "gap", "5")]
    said += [(None, "gap", "5"), ("b", "update", "4"), ("a", "snapshot", "5")]
    repeats = Repeats()
    assert [repeats.is_news(Event("t", *each)) for each in said] == [1, 1, 0, 1, 0, 0, 1]


def test_the_command_prints_events_and_says_where_to_go_on(cluster, table, name):
    table.set("a", {"n": 1, "m": 2})
    # A shell's background job inherits Ctrl-C as ignored.
    command = ["env", "--default-signal=INT", *SHERPA, "watch", name, "--include=n,m"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | {"SHERPA_URL": cluster.url}, **pipes) as watch:
        printed = [json.loads(watch.stdout.readline()) for _ in range(2)]
        table.delete("a")
        printed.append(json.loads(watch.stdout.readline()))
        watch.send_signal(signal.SIGINT)
        advice = watch.stderr.read()
    assert [event["op"] for event in printed] == ["snapshot", "snapshot_done", "delete"]
    assert (watch.returncode, printed[2]["included"]) == (0, {"n": 1, "m": 2})
    table.set("b", {})
    again = cluster.cli("watch", name, "--no-follow", *advice.split()[-2:])
    assert json.loads(again.stdout.splitlines()[-1])["key"] == "b"
    assert "snapshot" not in again.stdout


def test_the_subscription_commands(cluster, table, name):
    assert cluster.cli("subscription", "create", name, "s", "--from=now").returncode == 0
    table.set("a", {})
    reading = "watch", name, "--subscription=s", "--no-follow"
    assert [len(cluster.cli(*reading).stdout.splitlines()) for _ in range(2)] == [1, 0]
    rows = [row.split() for row in cluster.cli("subscription", "list").stdout.splitlines()]
    assert [name, "s", "-", "0.0", "streaming"] in rows
    assert cluster.cli("subscription", "delete", name, "s").returncode == 0
    assert "has no subscription 's'" in cluster.cli(*reading).stderr


def test_a_watch_from_now_has_a_cursor_at_once(table):
    table.set("before", {"n": 1})
    cursor = table.watch(start="now").cursor
    table.set("after", {"n": 2})
    assert [event.key for event in table.watch(start=cursor, follow=False)] == ["after"]
