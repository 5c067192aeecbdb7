"""Subscriptions on real Kafka."""

from contextlib import closing
from functools import partial
from itertools import chain

import pytest
from kafka import KafkaConsumer
from kafka.errors import KafkaError

import notifier
from sherpa import Conflict, Write
from tests.cluster import Cluster, until
from tests.notifier.reading import administer, messages_in, until_published, with_kafka_python
from tests.streams.examples import check_through_restarts, soccer_moms_are_right
from tests.streams.reading import outline
from tests.streams.test_events import AWKWARD_KEYS

pytestmark = pytest.mark.needs_tools


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, broker):
    with Cluster(tmp_path_factory.mktemp("publishing"), f"--kafka={broker.address}") as running:
        yield running


def test_kafka_carries_the_same_events_as_http(broker, db, table, name):
    table.multiset([Write(key, {"n": 2**64 + 1, "m": 0}) for key in AWKWARD_KEYS])
    table.subscribe("s", topic=name, include=["m"])
    with pytest.raises(Conflict, match="Another subscription has topic"):
        table.subscribe("other", topic=name)
    with pytest.raises(Conflict, match="Only its notifier reads"):
        next(table.watch(subscription="s"))
    watch = table.watch(start="now", include=["m"], follow=False)
    assert list(watch) == []
    table.multiset([Write(key, increment={"n": 1}) for key in AWKWARD_KEYS])
    until_published(table, "s")
    partitions = messages_in(broker, name)
    over_http = chain(*table.watch(start=watch.cursor, include=["m"], follow=False).raw_batches())
    updates = {m.value for m in chain(*partitions) if b'"update"' in m.value}
    assert updates == set(map(bytes, over_http))
    assert len(partitions) == 3
    for events in with_kafka_python(broker, name):
        count = len(events) // 2
        assert [e["op"] for e in events] == ["snapshot"] * count + ["snapshot_done"] + [
            "update"
        ] * count


@pytest.mark.parametrize("limit", [None, "1048588", "20000"])
def test_the_largest_event_is_delivered_in_order(broker, table, name, limit):
    """In a topic of the notifier's making, and in somebody else's."""
    if limit:
        with administer(broker) as admin:
            admin.create_topics({name: {"configs": {"max.message.bytes": limit}}})
    table.subscribe("s", topic=name, include=["*"], start="now")
    values = ["a", "b" * 15_000, "c", "d" * (2**20 - 10), "e" * (2**20 - 10), "f"]
    table.multiset([Write("k", {"v": value}, replace=True) for value in values])
    until_published(table, "s")
    firsts = {e["sequence"]: e["included"]["v"] for e in chain(*with_kafka_python(broker, name))}
    assert list(firsts.values()) == values


def test_the_helper_gives_each_event_once_and_a_marker_when_all_have_come_to_it(
    broker, db, table, name
):
    keys = [f"k{n}" for n in range(3000)]
    table.multiset([Write(key, {"n": 0}) for key in keys])
    table.subscribe("s", topic=name)
    until_published(table, "s")
    table.multiset([Write(key, {"n": 1}) for key in keys])
    db.drop_table(name)
    until(lambda: name not in [each.table for each in db.subscriptions()])
    options = {"bootstrap_servers": broker.address, "auto_offset_reset": "earliest"}
    with closing(KafkaConsumer(name, group_id=name, **options)) as consumer:
        events = list(notifier.events(consumer, follow=False))
    ops = [event.op for event in events]
    assert ops == ["snapshot"] * 3000 + ["snapshot_done"] + ["update"] * 3000 + ["drop"]
    assert {event.changes["n"].old for event in events[3001:-1]} == {0}


def test_a_consumer_that_stops_midway_gets_the_rest_next_time(broker, table, name):
    table.multiset([Write(str(n), {}) for n in range(100)])
    table.subscribe("s", topic=name)
    until_published(table, "s")
    options = {"bootstrap_servers": broker.address, "auto_offset_reset": "earliest"}
    handled = []
    with pytest.raises(OSError), closing(KafkaConsumer(name, group_id=name, **options)) as consumer:
        for event in notifier.events(consumer):
            if len(handled) == 10:
                raise OSError
            handled.append(event.key)
    with closing(KafkaConsumer(name, group_id=name, **options)) as consumer:
        handled += (event.key for event in notifier.events(consumer, follow=False))
    assert sorted(handled[:-1], key=int) == list(map(str, range(100)))
    with closing(KafkaConsumer("missing", **options)) as consumer, pytest.raises(KafkaError):
        next(notifier.events(consumer, follow=False))


@pytest.mark.parametrize("made_again", [False, True])
def test_a_topic_that_was_deleted_gets_a_gap_and_a_new_snapshot(broker, table, name, made_again):
    table.subscribe("s", topic=name, start="now")
    table.multiset([Write(str(n), {}) for n in range(20)])
    until_published(table, "s")
    with administer(broker) as admin:
        admin.delete_topics([name])
        if made_again:
            admin.create_topics([name], wait_for_metadata=True)
    table.set("later", {})
    until_published(table, "s")
    events = list(chain(*with_kafka_python(broker, name)))
    assert {e["key"] for e in events if e["op"] == "snapshot"} == {"later", *map(str, range(20))}
    assert outline(events).count(("gap", None)) == 3


def test_a_deleted_subscription_publishes_no_more(broker, table, name):
    table.subscribe("s", topic=name, start="now")
    table.set("first", {})
    until_published(table, "s")
    table.unsubscribe("s")
    table.subscribe("s", topic=f"{name}-new", start="now")
    table.set("second", {})
    until_published(table, "s")
    assert outline(chain(*with_kafka_python(broker, name))) == [("insert", "first")]
    assert outline(chain(*with_kafka_python(broker, f"{name}-new"))) == [("insert", "second")]


def test_soccer_moms_through_kafka(broker, cluster, db):
    example = "soccer_moms", f"--kafka={broker.address}"
    check_through_restarts(
        cluster, db.create_table("users"), example, partial(soccer_moms_are_right, db)
    )
