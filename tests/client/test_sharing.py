"""One client, used from many threads, tasks or processes."""

import asyncio
import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from sherpa import AsyncClient, Client, Write
from sherpa.client.routes import Routes
from sherpa.model.values import to_json


def read_own_keys(table, worker):
    for number in range(200):
        key = f"{worker}.{number}"
        assert table.set(key).key == table.get(key).key == key
        table.set("total", increment={"n": 1})


def test_threads(cluster, name):
    with Client(cluster.url) as db, ThreadPoolExecutor(8) as pool:
        table = db.create_table(name)
        list(pool.map(read_own_keys, [table] * 8, range(8)))
        assert table.get("total").fields == {"n": 1600}


@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_processes(cluster, name):
    with Client(cluster.url) as db:
        table = db.create_table(name)
        read_own_keys(table, "parent")
        fork = multiprocessing.get_context("fork")
        children = [fork.Process(target=read_own_keys, args=(table, n)) for n in range(3)]
        for child in children:
            child.start()
        read_own_keys(table, "parent")
        assert [child.join() or child.exitcode for child in children] == [0, 0, 0]
        assert table.get("total").fields == {"n": 1000}


async def test_more_tasks_than_connections_and_some_cancelled(cluster, name):
    async with AsyncClient(cluster.url) as db:
        table, keys = await db.create_table(name), [str(n) for n in range(3000)]
        await table.multiset([Write(key) for key in keys])
        tasks = [asyncio.create_task(table.get(key)) for key in keys]
        await tasks[500]
        for task in tasks[::2]:
            task.cancel()
        assert [record.key for record in await asyncio.gather(*tasks[1::2])] == keys[1::2]


def test_one_event_loop_after_another(cluster, table):
    shared = AsyncClient(cluster.url).table(table.name)
    for number in range(1, 3):
        assert asyncio.run(shared.set("k", increment={"n": 1})).fields == {"n": number}


async def test_calls_to_a_stuck_unit_hold_up_no_others(own_cluster):
    async with AsyncClient(own_cluster.url, timeout_seconds=200) as db:
        table = await db.create_table("t", kind="ordered", split_at=["m"])
        await table.multiset([Write("a"), Write("z")])
        stuck = own_cluster.pids()[(await table.shards())[1].unit]
        os.kill(stuck, signal.SIGSTOP)
        try:
            waiting = [asyncio.create_task(table.get("z")) for _ in range(300)]
            assert await asyncio.create_task(table.get("a"))
            assert not any(task.done() for task in waiting)
        finally:
            os.kill(stuck, signal.SIGCONT)
        assert all(await asyncio.gather(*waiting))


@pytest.mark.parametrize("kind", ["hash", "ordered"])
def test_the_client_and_the_server_agree_on_owners(cluster, api, name, kind):
    with Client(cluster.url) as db:
        table = db.create_table(name, kind=kind, shards=9)
        keys = [f"{chr(33 + n % 94)}{n}" for n in range(500)]
        table.multiset([Write(key) for key in keys])
        routes = Routes(to_json(api("GET", f"tables/{name}/routes").json), needs_tls=False)
        for unit in db.status().units:
            held = sum(shard.records for shard in table.shards() if shard.unit == unit.id)
            assert held == sum(str(routes.owner(key.encode())) == unit.url for key in keys)


def test_a_type_checker_sees_the_calls(tmp_path):
    program = """
import sherpa
async def main(db: sherpa.Client, other: sherpa.AsyncClient) -> None:
    reveal_type(db.create_table("t", kind="ordered").get("k"))
    reveal_type(await other.table("t").set("k", {"a": 1}))
    db.table("t").scan(order="sideways")
"""
    mypy = [
        sys.executable,
        "-m",
        "mypy",
        f"--cache-dir={tmp_path}",
        "--config-file=",
        "-c",
        program,
    ]
    report = subprocess.run(mypy, capture_output=True, text=True).stdout
    assert "replies.Record | None" in report
    assert "replies.Saved" in report
    assert report.count("error:") == report.count('"order"') == 1
