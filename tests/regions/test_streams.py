"""Each region's stream holds every region's changes."""

from tests.regions.helpers import isolate, reconnect, until_shipped
from tests.streams.reading import poll
from tests.wire import Api


def port_of(client):
    return int(client.url.rpartition(":")[2])


def test_events_name_their_origin_and_a_cursor_stays_in_its_region(at, name):
    at.east.create_table(name).set("k", {"n": 1})
    at.west.table(name).set("other", {})
    at.east.table(name).set("k", {"n": 2})
    until_shipped(at.east, at.west)
    events = list(at.eu.table(name).watch(start="start", follow=False))
    assert [(e.op, e.origin) for e in events if e.key == "k"] == [
        ("insert", "east"),
        ("update", "east"),
    ]
    cursor = poll(Api(port_of(at.east)), name)["cursor"]
    refusal = Api(port_of(at.west))("GET", f"stream/{name}?from={cursor}")
    assert "in region west" in refusal.message


def test_a_concurrent_value_that_lost_is_a_conflict_in_both_regions(at, name):
    east, west = at.east.create_table(name, consistency="eventual"), at.west.table(name)
    isolate(at.west)
    lost = west.set("k", {"city": "Pune", "same": 1, "only": "west"})
    east.set("k", {"city": "Oslo", "same": 1})
    reconnect(at.west)
    until_shipped(at.east, at.west)
    arrivals = [list(table.watch(start="start", follow=False))[-1] for table in (east, west)]
    for event in arrivals:
        (conflict,) = event.conflicts
        assert (conflict.field, conflict.value) == ("city", "Pune")
        assert (conflict.origin, conflict.version) == ("west", lost.version)
    assert [list(event.changes) for event in arrivals] == [["only"], ["city"]]
