import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from itertools import cycle
from random import Random
from threading import Event

import pytest

from sherpa import Client
from sherpa.dfs.client.filesystem import DfsFileSystem
from sherpa.model.errors import Conflict, TableNotFound
from tests.cluster import Cluster


def now():
    return datetime.now(UTC).isoformat()


def contents_of(table):
    return {record.key: record.fields for record in table.scan()}


@pytest.fixture
def restore(cluster):
    return lambda *words: cluster.cli("restore", *words, token=cluster.admin_token)


def keep_moving(table, stop):
    moves, units = 0, cycle(["local-1", "local-2"])
    while not stop.is_set():
        unit = next(units)
        for shard in table.shards():
            with suppress(Conflict):
                table.move(shard.id, unit)
                moves += shard.unit != unit
    return moves


@pytest.mark.parametrize("kind", ["hash", "ordered"])
def test_a_moment_amid_writes_and_moves_equals_the_model(db, restore, name, kind):
    table, random = db.create_table(name, kind=kind, shards=2), Random(1)
    model, moments, stop = {}, {}, Event()
    with ThreadPoolExecutor() as pool:
        moving = pool.submit(keep_moving, table, stop)
        for number in range(1, 601):
            key = f"é{random.randrange(80)}"
            if random.random() < 0.2:
                table.delete(key)
                model.pop(key, None)
            else:
                table.set(key, fields := {random.choice("abc"): number * 10**20})
                model[key] = model.get(key, {}) | fields
            if number % 250 == 0:
                moments[now()] = dict(model)
        stop.set()
        assert moving.result() > 2
    for number, (moment, expected) in enumerate(moments.items()):
        done = restore(name, "--at", moment, "--as", copy := f"{name}_{number}", "--json")
        assert json.loads(done.stdout)["records"] == len(expected), done.stderr
        assert contents_of(db.table(copy)) == expected
        assert db.table(copy).describe().kind == kind


def test_a_dropped_table_comes_back_though_its_name_is_used_again(db, restore, name):
    too_early = now()
    db.create_table(name).set("ann", {"life": 1})
    first = now()
    db.drop_table(name)
    between = now()
    db.create_table(name, kind="ordered").set("bob", {"life": 2})
    db.drop_table(name)

    choices = restore(name, "--as", name).stderr
    assert "Several tables were named" in choices
    assert restore(name, "--at", choices.split()[-1].rstrip("."), "--as", name).returncode == 0
    assert contents_of(db.table(name)) == {"bob": {"life": 2}}
    assert restore(name, "--at", first, "--as", f"{name}_1").returncode == 0
    assert contents_of(db.table(f"{name}_1")) == {"ann": {"life": 1}}
    for moment, cause in [
        (too_early, "was created only at"),
        (between, "was dropped at"),
        ("9d ago", "The archive goes from"),
        ("noonish", "Give a time such as"),
    ]:
        assert cause in restore(name, "--at", moment, "--as", "never").stderr
    assert "There is a table" in restore(name, "--as", f"{name}_1").stderr
    assert contents_of(db.table(f"{name}_1")) == {"ann": {"life": 1}}
    with pytest.raises(TableNotFound):
        db.table("never").describe()


def test_only_admins_reach_the_archive(cluster, db):
    root = db.archive(flush=True).url.removeprefix("dfs://")
    (*_, path) = DfsFileSystem(cluster.url, token=cluster.admin_token).find(root)
    grants = {"/": ["read", "write", "admin"], "*": ["read", "write", "subscribe"]}
    fs = DfsFileSystem(cluster.url, token=db.create_token("all-else", grants).token)
    for attempt in [
        lambda: fs.cat_file(path),
        lambda: fs.ls("/archive"),
        lambda: fs.mv("/archive", "/mine"),
        lambda: fs.rm("/archive", recursive=True),
        lambda: fs.pipe_file(f"{root}/contents/9", b""),
    ]:
        with pytest.raises(PermissionError):
            attempt()


def test_another_cluster_restores_from_a_folder_and_refuses_a_damaged_file(tmp_path, db, restore):
    with Cluster(tmp_path, "--units=1", "--archive=kept") as other, Client(other.url) as there:
        there.create_table("far").set("ann", {"n": 1})
        there.archive(flush=True)
        there.drop_table("far")
        url = there.archive(flush=True).url
    assert restore("far", "--as", "near", "--archive", url).returncode == 0
    assert contents_of(db.table("near")) == {"ann": {"n": 1}}

    segment = max(tmp_path.glob("kept/*/logs/*/*"), key=lambda path: path.stat().st_size)
    segment.write_bytes(segment.read_bytes()[:-1])
    assert "is damaged" in restore("far", "--as", "partly", "--archive", url).stderr
    shutil.rmtree(segment.parent)
    assert "has a gap" in restore("far", "--as", "partly", "--archive", url).stderr
    assert "no archive there" in restore("far", "--as", "partly", "--archive", tmp_path).stderr
    assert "partly" not in [table.name for table in db.tables()]
