"""`kill -9` of each process, again and again, under load."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from sherpa import Client, OutcomeUnknown, Write
from tests.cluster import Cluster, is_running, until
from tests.processes.load import Load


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
