"""examples/delays.py on nycflights13, from a file to a table, against DuckDB: on Dask and the DFS,
and on Apache HDFS."""

import io
import signal
import subprocess
import zipfile
from pathlib import Path

import pytest

from sherpa import Client
from sherpa.dfs.client.places import Places
from tests.cluster import SHERPA, until
from tests.dfs.rig import MIB, Dfs
from tests.public_data import zipped_flights
from tools.dask_cluster import dask_cluster
from tools.hdfs import Hdfs
from tools.java import QUICK_START

JOB = Path(__file__).parents[2] / "examples" / "delays.py"
DELAYS = """
    select printf('%s-%s/%02d', origin, dest, month), count(*), sum(arr_delay) / count(*)
    from read_csv(?, nullstr = 'NA') where arr_delay is not null group by all
"""
STUCK_ON_ONE_WORKER = """
    import os, signal

    def map(line):
        if os.environ["WORKER"] == "datanode-2":
            signal.pause()
        yield line, None
"""


@pytest.fixture
def flights(tmp_path):
    with zipfile.ZipFile(io.BytesIO(zipped_flights())) as archive:
        return archive.extract("flights.csv", tmp_path)


@pytest.fixture
def delays(flights):
    import duckdb

    return sorted(duckdb.execute(DELAYS, [flights]).fetchall())


def load(cluster, name, url):
    done = cluster.cli("load", name, url, "--kind=ordered")
    assert done.returncode == 0, done.stderr


def scanned(url, name, **bounds):
    with Client(url) as db:
        return [(r.key, *r.fields.values()) for r in db.table(name).scan(order="asc", **bounds)]


def check_both_regions(cluster, name, delays):
    for url in map(cluster.url_of, ("east", "west")):
        until(lambda url=url: len(scanned(url, name)) == len(delays))
        assert scanned(url, name) == delays
        assert scanned(url, name, prefix="JFK-LAX/") == [d for d in delays if "JFK-LAX" in d[0]]
        with Client(url) as db:
            events = list(db.table(name).watch(start="start", include=["*"], follow=False))
        assert {event.op for event in events} == {"insert"}
        assert sorted((event.key, *event.included.values()) for event in events) == delays


def test_on_dask_workers_beside_datanodes(mr, tmp_path, monkeypatch, flights, delays):
    names = [f"datanode-{number}" for number in (1, 2, 3)]
    regions = Dfs(tmp_path, "--regions=east,west", datanodes=3)
    with regions as dfs, dask_cluster(tmp_path, names) as (address, workers):
        monkeypatch.setenv("SHERPA_URL", dfs.url)
        monkeypatch.delenv("SHERPA_JOBS")
        on_dask = f"--scheduler={address}"
        dfs.fs.put_file(flights, "/flights.csv", block_bytes=MIB, replication=2)

        maps = [
            a
            for a in mr("run", JOB, "dfs:///flights.csv", "dfs:///a", on_dask)["attempts"]
            if a["name"].startswith("map") and a["state"] == "done"
        ]
        assert sum(attempt["local"] for attempt in maps) >= 0.9 * len(maps) >= 27
        load(dfs, "delays", "dfs:///a")
        check_both_regions(dfs, "delays", delays)

        dfs.fs.pipe_file("/lines", b"1\n2\n3\n")
        job = mr(
            "run",
            "job.py",
            "dfs:///lines",
            "dfs:///b",
            on_dask,
            "--split-size=2",
            job=STUCK_ON_ONE_WORKER,
        )
        assert job["counters"]["records out"] == 3
        assert any(each.get("backup") and each["state"] == "done" for each in job["attempts"])
        mr("run", JOB, flights, "dfs:///c", on_dask, fails="this machine's disk")

        command = [
            *SHERPA,
            "mr",
            "run",
            JOB,
            "dfs:///flights.csv",
            "table://again",
            on_dask,
            "--reducers=3",
        ]
        with subprocess.Popen(command) as driver:
            until(lambda: dfs.fs.glob("/tmp/*/_job-*/scratch/0/map-*"))
            workers[0].send_signal(signal.SIGKILL)
        assert driver.returncode == 0
        with Client(dfs.url) as db:
            assert sorted((r.key, *r.fields.values()) for r in db.table("again").scan()) == delays
        assert [each["state"] for each in mr("list")] == ["succeeded"] * 3
        assert dfs.fs.ls("/", detail=False) == [
            "/a",
            "/b",
            "/flights.csv",
            "/jobs",
            "/lines",
            "/tmp",
        ]
        assert not dfs.fs.ls("/tmp")


@pytest.mark.needs_tools
def test_on_apache_hdfs(mr, tmp_path, flights, delays, cluster, name):
    properties = {"dfs.permissions.enabled": "false"}
    with Hdfs(tmp_path / "hdfs", 1, properties, QUICK_START) as hdfs:
        url = hdfs.url.replace("http", "webhdfs")
        fs, _ = Places().find(url)
        fs.put_file(flights, "/in/flights.csv")
        mr("run", JOB, f"{url}/in", f"{url}/delays", "--reducers=2")
        load(cluster, name, f"{url}/delays")
        assert scanned(cluster.url, name) == delays
        assert fs.ls("/") == ["/delays", "/in"]
