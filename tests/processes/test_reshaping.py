"""Splits, moves and merges of real processes' shards, under load."""

import os
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from random import Random

import pytest

from sherpa import Client, Conflict, OutcomeUnknown, TableNotFound, Unavailable, Write
from sherpa.model.errors import NotFound
from tests.cluster import Cluster, is_running, until
from tests.processes.load import Load

UNITS = ["local-1", "local-2", "local-3"]


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path, "--units=3", "--write-buffer=4", "--move-rate=100") as running:
        yield running


@pytest.fixture
def db(cluster):
    with Client(cluster.url) as client:
        yield client


def reshape(table, random):
    shards = table.shards()
    shard, kind = random.choice(shards), random.choice(["split", "move", "merge"])
    if kind == "split" and (shard.records or 0) > 3:
        table.split(shard.id)
    elif kind == "merge" and shard != shards[-1] and len(shards) > 3:
        table.merge(shard.id)
    elif kind == "move":
        table.move(shard.id, random.choice([unit for unit in UNITS if unit != shard.unit]))
    else:
        return []
    return [kind]


@pytest.mark.parametrize("kind", ["hash", "ordered"])
def test_clients_see_no_error(cluster, db, kind):
    table, random, done = db.create_table("t", kind=kind), Random(1), Counter()
    with Load(cluster, forgiving=False) as load:
        load.run_for(5)
        while done.total() < 200:
            done.update(reshape(table, random))
    load.check()
    assert min(done.values()) > 20


@pytest.mark.parametrize("kind", ["hash", "ordered"])
def test_nothing_is_lost_or_doubled_when_processes_die_among_them(cluster, db, kind):
    table, random, done = db.create_table("t", kind=kind), Random(2), Counter()

    def keep_reshaping():
        while done.total() < 200:
            with suppress(OutcomeUnknown, Unavailable, Conflict, NotFound):
                done.update(reshape(table, random))

    with Load(cluster) as load, ThreadPoolExecutor() as pool:
        load.run_for(5)
        reshaping = pool.submit(keep_reshaping)
        for number, name in enumerate([*cluster.pids()] * 4):
            until(lambda number=number: reshaping.done() or done.total() > 12 * number)
            cluster.kill(name)
        reshaping.result()
        until(lambda: not any(shard.busy for shard in db.heat().shards))
        load.run_for(5)
    load.check()


@pytest.fixture
def slow_move(tmp_path):
    """A move that has begun, and would take a minute."""
    with (
        Cluster(tmp_path, "--move-rate=1") as cluster,
        Client(Client(cluster.url).status().units[0].url) as db,  # the other may be stopped
        ThreadPoolExecutor() as pool,
    ):
        table = db.create_table("t", kind="ordered")
        table.multiset([Write(f"k{n}", {"text": "x" * 100_000}) for n in range(600)])
        (shard,) = table.shards()
        moving = pool.submit(table.move, shard.id, "local-2")
        until(lambda: table.shards()[0].moving_to == "local-2")
        yield cluster, db, shard, moving


def test_a_move_whose_target_is_stuck_is_undone(slow_move):
    cluster, db, shard, moving = slow_move
    table, target = db.table("t"), cluster.pids()["local-2"]
    with pytest.raises(Conflict, match="being split, merged or moved"):
        table.split(shard.id)
    os.kill(target, signal.SIGSTOP)
    try:
        assert "The move to local-2 was undone" in str(moving.exception())
    finally:
        os.kill(target, signal.SIGCONT)
    assert [(each.unit, each.records) for each in table.shards()] == [("local-1", 600)]
    low, _ = table.split(shard.id, "k1")
    table.delete("k0")  # the target had a copy of it
    assert table.move(low.id, "local-2")[0].records == 0
    assert table.get("k0") is None


def test_a_table_can_be_dropped_while_it_moves(slow_move):
    _, db, _, moving = slow_move
    db.drop_table("t")
    assert isinstance(moving.exception(), TableNotFound)
    assert list(db.create_table("t").scan()) == []
    assert db.remove_unit("local-2").removed


def test_a_move_outlasts_the_cluster(slow_move):
    cluster, _, _, moving = slow_move
    cluster.stop()
    assert isinstance(moving.exception(), OutcomeUnknown)
    cluster.options = ("--move-rate=500",)
    with Client(cluster.start().url) as db:
        until(lambda: db.table("t").shards()[0].unit == "local-2")
        assert len(list(db.table("t").scan(fields=["none"]))) == 600


def test_units_come_and_go_under_load(cluster, db):
    table = db.create_table("t", shards=6)
    with Load(cluster) as load:
        load.run_for(20)
        assert cluster.cli("unit", "add").stdout.startswith("Added local-4")
        assert cluster.cli("unit", "drain", "local-1").stdout == "Drained local-1.\n"
        assert "local-1" not in {shard.unit for shard in db.create_table("other").shards()}
        with pytest.raises(Conflict, match="being drained"):
            table.move(table.shards()[0].id, "local-1")
        assert db.undrain_unit("local-1").state == "active"
        leaving = cluster.pids()["local-2"]
        assert cluster.cli("unit", "remove", "local-2").stdout == "Removed local-2.\n"
        until(lambda: not is_running(leaving) and not (cluster.folder / "units/local-2").exists())
        load.run_for(20)
    cluster.stop()
    cluster.options = ()
    with Client(cluster.start().url) as db:
        assert [unit.id for unit in db.status().units] == ["local-1", "local-3", "local-4"]
        assert db.add_unit().id == "local-5"
    load.check()


def test_the_last_unit_stays(own_cluster):
    assert own_cluster.cli("unit", "remove", "local-1").returncode == 0
    assert "last unit" in own_cluster.cli("unit", "drain", "local-2").stderr
