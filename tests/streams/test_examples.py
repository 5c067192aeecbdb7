"""Each example starts from a table that has records, and survives `kill -9`."""

import json
import subprocess
from functools import partial

import pytest
from redis import Redis

from sherpa import Client
from tests.cluster import until
from tests.streams.examples import check_through_restarts, command, running, soccer_moms_are_right


def test_soccer_moms(own_cluster):
    with Client(own_cluster.url) as db:
        users, is_right = db.create_table("users"), partial(soccer_moms_are_right, db)
        check_through_restarts(own_cluster, users, ["soccer_moms"], is_right)
        users.unsubscribe("soccer_moms")
        for row in db.table("soccer_moms").scan(limit=2):
            users.delete(row.key)
        with running(own_cluster, "soccer_moms"):
            until(is_right)


def test_search(cluster, table, name, tmp_path):
    def find(*words):
        found = subprocess.check_output(command("search", tmp_path / "index", "find", *words))
        return set(found.decode().splitlines())

    def is_right():
        texts = {record.key: record.fields.get("about", "").split() for record in table.scan()}
        return all(
            find(*words) == {key for key, text in texts.items() if set(words) <= set(text)}
            for words in (["goat"], ["o'clock", "NEAR"])
        )

    example = "search", tmp_path / "index", "follow", name, "about"
    check_through_restarts(cluster, table, example, is_right)


@pytest.mark.needs_tools
def test_cache(cluster, table, name, tmp_path_factory):
    def is_right():
        entries = {key: cache.hgetall(key) for key in cache.keys(f"{name}:*")}
        held = {key: (e["version"], json.loads(e["fields"])) for key, e in entries.items() if e}
        return held == {f"{name}:{r.key}": (r.version, r.fields) for r in table.scan()}

    path = tmp_path_factory.mktemp("redis") / "socket"
    cache, example = (
        Redis.from_url(url := f"unix://{path}", decode_responses=True),
        ("cache", name, url),
    )
    with subprocess.Popen(
        ["redis-server", "--port", "0", "--unixsocket", path, "--save", ""]
    ) as redis:
        try:
            until(path.exists)
            check_through_restarts(cluster, table, example, is_right)
            with running(cluster, *example):
                until(is_right)
                cache.flushall()
                until(is_right)
        finally:
            redis.kill()
