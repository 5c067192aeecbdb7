import json

import pytest

from sherpa import Client, Write
from tests.cluster import until


def other_than(unit):
    return {"local-1": "local-2", "local-2": "local-1"}[unit]


@pytest.mark.parametrize("kind", ["hash", "ordered"])
def test_the_middle_halves_a_shard_s_bytes(db, name, kind):
    table = db.create_table(name, kind=kind, shards=1)
    table.multiset([Write(f"{n:04}", {"text": "x" * (n // 10)}) for n in range(3000)])
    (whole,) = table.shards()
    low, high = table.split(whole.id)
    assert (low.records + high.records, low.bytes + high.bytes) == (3000, whole.bytes)
    assert abs(low.bytes - high.bytes) < 0.1 * whole.bytes
    table.move(high.id, other_than(high.unit))
    (merged,) = table.merge(low.id)
    assert (merged.unit, merged.records, merged.bytes) == (low.unit, 3000, whole.bytes)


@pytest.mark.parametrize("order", ["asc", "desc"])
def test_a_scan_meets_a_change_between_every_two_pages(api, db, name, order):
    table, keys = db.create_table(name, kind="ordered"), [f"k{n:02}" for n in range(60)]
    table.multiset([Write(key) for key in keys])
    found = []
    for number, page in enumerate(api.pages(f"ordered_scan/{name}?order={order}&limit=3")):
        found += (record["key"] for record in page)
        shards = table.shards()
        here = next(s for s in reversed(shards) if (s.start or "") <= found[-1])
        if number % 3 == 0 and here.start != found[-1]:
            table.split(here.id, found[-1])
        elif number % 3 == 1 or len(shards) == 1:
            table.move(here.id, other_than(here.unit))
        else:
            table.merge(shards[0].id)
    assert found == sorted(keys, reverse=order == "desc")


@pytest.mark.parametrize("key", ["a", "a\0", "z"])
def test_a_retry_that_follows_a_move_is_applied_once(db, name, key):
    table = db.create_table(name, kind="ordered", split_at=["a\0"])
    first = table.set(key, increment={"n": 1}, idempotency_key="once")
    shard = next(shard for shard in table.shards() if shard.records)
    table.move(shard.id, other_than(shard.unit))
    assert table.set(key, increment={"n": 1}, idempotency_key="once") == first


def test_a_key_deleted_while_its_shard_was_away_stays_deleted(own_cluster):
    with Client(own_cluster.url) as db:
        table = db.create_table("t", kind="ordered")
        table.multiset([Write("gone"), Write("kept")])
        (shard,) = table.shards()
        table.move(shard.id, other_than(shard.unit))
        table.delete("gone")
        table.move(shard.id, shard.unit)
        own_cluster.kill(shard.unit)
        assert [record.key for record in table.scan()] == ["kept"]


@pytest.mark.parametrize(
    ("call", "body", "error", "cause"),
    [
        ("LOW/split", {"at": "z"}, "bad_request", "is in shard"),
        ("HIGH/split", {"at": "m"}, "bad_request", "already starts"),
        ("LOW/split", {}, "conflict", "too few records"),
        ("LOW/split", {"key": "a"}, "bad_request", "Unknown body member"),
        ("HIGH/merge", {}, "bad_request", "last"),
        ("LOW/move", {}, "bad_request", "`to`"),
        ("LOW/move", {"to": "mars"}, "bad_request", "local-1"),
        ("0/move", {"to": "local-1"}, "not_found", "no shard 0"),
        ("x/merge", {}, "bad_request", "whole number"),
    ],
)
def test_refusal(api, table, call, body, error, cause):
    table.set("a")
    low, high = before = [(shard.id, shard.unit) for shard in table.shards()]
    path = call.replace("LOW", str(low[0])).replace("HIGH", str(high[0]))
    reply = api("POST", f"tables/{table.name}/shards/{path}", body)
    assert (reply.error[1], cause in reply.message) == (error, True), reply.message
    assert [(shard.id, shard.unit) for shard in table.shards()] == before


def test_commands(cluster, table):
    low, high = table.shards()
    split = cluster.cli("shard", "split", table.name, str(low.id), "--at=f", "--json")
    _, middle, _ = json.loads(split.stdout)["shards"]
    moved = cluster.cli("shard", "move", table.name, str(middle["id"]), "--to", high.unit)
    assert moved.stdout.count(high.unit) == 2
    cluster.cli("shard", "merge", table.name, str(middle["id"]))
    assert [shard.start for shard in table.shards()] == [None, "f"]


def test_heat_has_a_history_and_samples_and_goes_with_its_shard(db, table):
    for _ in range(300):
        table.get("b")
        table.set("c")
    until(lambda: sum(second.requests for second in table.history().history) == 600)
    low, high = table.history().shards
    assert sum(second.requests for second in high.history) == 0
    assert (low.history[-1].records, max(s.latency_ms for s in low.history) > 0) == (1, True)
    (seen,) = (shard for shard in db.heat().shards if shard.id == low.id)
    assert seen.heat > 0
    assert {key for key, _ in seen.samples} <= {"b", "c"}
    table.move(low.id, other_than(seen.unit))
    assert sum(second.requests for second in table.history().history) == 600
