"""YAK as a process of a real cluster, with settings that hurry it."""

import json
import os
import resource
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from random import Random

import pytest

from sherpa import Client, Write
from tests.cluster import Cluster, until, with_small_disk

KEYS = [f"{number:04}" for number in range(4000)]


def balanced(folder, settings="", **options):
    (folder / "data").mkdir(exist_ok=True)
    (folder / "data/yak.toml").write_text(f"sustain_seconds = 1\nround_seconds = 0.25\n{settings}")
    return Cluster(folder, "--units=3", "--write-buffer=4", yak=True, **options)


@pytest.fixture
def cluster(tmp_path):
    with balanced(tmp_path) as running:
        yield running


@contextmanager
def reading(table, keys):
    done, random = threading.Event(), Random(1)

    def read():
        while not done.is_set():
            assert all(table.multiget(random.choices(keys, k=20)))

    with ThreadPoolExecutor() as pool:
        reader = pool.submit(read)
        try:
            yield
        finally:
            done.set()
        reader.result()


def test_it_plans_while_paused_and_spreads_the_load_when_resumed(cluster):
    assert "paused" in cluster.cli("yak", "pause").stdout
    cluster.kill("local-controller")
    with Client(cluster.url) as db:
        table = db.create_table("t", kind="ordered")
        table.multiset([Write(key) for key in KEYS])
        with reading(table, KEYS[1000:2000]):
            until(lambda: "split t shard" in cluster.cli("yak", "plan").stdout)
            assert (len(table.shards()), db.yak().decisions) == (1, [])
            cluster.cli("yak", "resume")
            until(lambda: len(table.shards()) > 1)
            cluster.kill("local-yak")

            def is_even():
                heats = [unit.heat for unit in db.status().units]
                return max(heats) < 1.15 * sum(heats) / 3

            until(is_even, seconds=120)
    status = json.loads(cluster.cli("yak", "status", "--json").stdout)
    assert (status["running"], status["settings"]["sustain_seconds"]) == (True, 1)
    assert {"split", "move"} <= {decision["action"] for decision in status["decisions"]}
    assert "for a share of" in cluster.cli("yak", "status").stdout


def even_table(db, text=""):
    table = db.create_table("t", shards=12)
    table.multiset([Write(key, {"text": text}) for key in KEYS], remember=False)
    return table


def reason_for_shedding(db, unit, seconds=90):
    until(lambda: sum(shard.unit == unit for shard in db.heat().shards) < 4, seconds)
    moves = until(lambda: [each for each in db.yak().decisions if f"from {unit}" in each.summary])
    return moves[0].reason


def test_a_slow_unit_sheds_shards_at_equal_request_counts(cluster):
    pid, done = cluster.pids()["local-3"], threading.Event()

    def stutter():
        while not done.wait(0.02):
            os.kill(pid, signal.SIGSTOP)
            done.wait(0.15)
            os.kill(pid, signal.SIGCONT)

    with Client(cluster.url) as db, reading(even_table(db), KEYS), ThreadPoolExecutor() as pool:
        pool.submit(stutter)
        try:
            assert "it was slow" in reason_for_shedding(db, "local-3")
        finally:
            done.set()


def test_a_unit_that_is_failing_writes_sheds_shards(cluster):
    """Its LMDB file is not allowed to grow, though the disk has room."""
    resource.prlimit(cluster.pids()["local-3"], resource.RLIMIT_FSIZE, (9 * 2**20,) * 2)
    with Client(cluster.url) as db:
        db.yak(paused=True)
        table = even_table(db, "x" * 12_000)
        stored, failing = len(list(table.scan(fields=["none"]))), db.status().units[2]
        assert stored < len(KEYS)
        until(lambda: db.status().units[2].errors)
        db.yak(paused=False)
        assert failing.id in reason_for_shedding(db, failing.id)
        assert len(list(table.scan(fields=["none"]))) == stored


def test_a_nearly_full_unit_sheds_shards(tmp_path):
    command = with_small_disk(tmp_path / "data/units/local-3", megabytes=200)
    with (
        balanced(
            tmp_path, "low_space_share = 0.9\nlow_space_mib = 180", command=command
        ) as cluster,
        Client(cluster.url) as db,
    ):
        table = even_table(db, "x" * 12_000)
        assert "nearly full" in reason_for_shedding(db, "local-3")
        assert all(table.multiget(KEYS))


def test_a_mistake_in_its_settings_is_named(tmp_path, own_cluster):
    own_cluster.stop()
    (own_cluster.folder / "yak.toml").write_text("slow_sm = 5\n")
    done = own_cluster.cli("up", "--data", own_cluster.folder, "--port=0")
    assert (done.returncode, "`slow_sm`" in done.stderr) == (1, True)
