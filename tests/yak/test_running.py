"""YAK as a process of a real cluster, with settings that hurry it."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from random import Random

import pytest

from sherpa import Client, Write
from tests.cluster import Cluster, until

KEYS = [f"{number:04}" for number in range(4000)]


@pytest.fixture
def cluster(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/yak.toml").write_text("sustain_seconds = 1\nround_seconds = 0.25\n")
    with Cluster(tmp_path, "--units=3", yak=True) as running:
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


def test_a_mistake_in_its_settings_is_named(tmp_path, own_cluster):
    own_cluster.stop()
    (own_cluster.folder / "yak.toml").write_text("slow_sm = 5\n")
    done = own_cluster.cli("up", "--data", own_cluster.folder, "--port=0")
    assert (done.returncode, "`slow_sm`" in done.stderr) == (1, True)
