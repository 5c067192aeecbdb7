"""`kill -9` of each process, again and again, under load."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from sherpa import Client, OutcomeUnknown, Unavailable, Write
from tests.cluster import Cluster, is_running, until

WRITERS = 6
PADDING = {"padding": "x" * 4000}  # so that kills land in checkpoints and segment changes


class Load:
    """Each writer counts on keys of its own, and knows what every reply must be."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.rounds = [0] * WRITERS
        self._done = threading.Event()
        self._pool = ThreadPoolExecutor(WRITERS)

    def __enter__(self):
        self._writers = [self._pool.submit(self._write, writer) for writer in range(WRITERS)]
        return self

    def __exit__(self, *_):
        self._done.set()
        for writer in self._writers:
            writer.result()

    def run_for(self, rounds):
        goals = [done + rounds for done in self.rounds]
        until(lambda: self._failed() or all(map(int.__ge__, self.rounds, goals)))
        assert not self._failed(), self._failed()

    def _failed(self):
        return [writer.exception() for writer in self._writers if writer.done()]

    def _write(self, writer):
        deadline = time.monotonic() + 200
        while time.monotonic() < deadline:
            with suppress(Unavailable, OutcomeUnknown), self._client(writer) as db:
                return self._write_from(db.table("t"), writer)
        raise TimeoutError

    def _client(self, writer):
        return Client(self.cluster.url, direct=bool(writer % 2), retry_seconds=1)

    def _write_from(self, table, writer):
        while True:
            number = self.rounds[writer] + 1
            token = f"{writer}.{number}"
            saved = table.set(f"total/{writer}", increment={"n": 1}, idempotency_key=token)
            assert saved.fields == {"n": number}
            writes = [Write(f"row/{token}", PADDING), Write(f"gone/{token}")]
            writes.append(Write(f"gone/{writer}.{number - 1}", delete=True))
            for result in table.multiset(writes, idempotency_key=token):
                if isinstance(result, Exception):
                    raise result
            assert table.get(f"total/{writer}").fields == {"n": number}
            self.rounds[writer] = number
            if self._done.is_set():
                return

    def check(self):
        expected = {}
        for writer, rounds in enumerate(self.rounds):
            expected |= {f"total/{writer}": {"n": rounds}, f"gone/{writer}.{rounds}": {}}
            expected |= {f"row/{writer}.{number}": PADDING for number in range(1, rounds + 1)}
        with Client(self.cluster.url) as db:
            assert {record.key: record.fields for record in db.table("t").scan()} == expected
            assert sum(shard.records for shard in db.table("t").shards()) == len(expected)


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path, "--routers=1", "--write-buffer=1") as running:
        with Client(running.url) as db:
            db.create_table("t")
        yield running


def test_no_write_is_lost_or_doubled_whichever_process_dies(cluster):
    with Load(cluster) as load:
        for rounds, name in enumerate([*cluster.pids()] * 6):
            load.run_for(5 + rounds)
            cluster.kill(name)
        load.run_for(5)
    load.check()


@pytest.mark.parametrize("victims", ["the supervisor", "every process"])
def test_nor_when_the_whole_cluster_dies_and_none_is_left_behind(cluster, victims):
    with Load(cluster) as load:
        for rounds in range(20, 25):
            load.run_for(rounds)
            children = list(cluster.pids().values())
            cluster.process.send_signal(signal.SIGSTOP)  # or it would restart them
            for pid in children if victims == "every process" else ():
                os.kill(pid, signal.SIGKILL)
            cluster.stop(signal.SIGKILL)
            until(lambda pids=children: not any(map(is_running, pids)))
            cluster.start()
        load.run_for(5)
    load.check()


def test_a_table_change_that_a_kill_interrupts_is_finished(cluster):
    unit = cluster.pids()["local-2"]
    with Client(cluster.url, retry_seconds=30) as db, ThreadPoolExecutor() as pool:
        db.table("t").multiset([Write(str(number)) for number in range(100)])
        os.kill(unit, signal.SIGSTOP)
        dropping = pool.submit(db.drop_table, "t")
        until(lambda: not db.tables())
        cluster.kill("local-controller")
        assert isinstance(dropping.exception(), OutcomeUnknown)
        cluster.kill("local-2")
        assert list(db.create_table("t").scan()) == []
