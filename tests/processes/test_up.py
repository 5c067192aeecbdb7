import json
import shutil
import signal
import stat

import pytest

from sherpa import Client, Write
from tests.cluster import Cluster, is_running


def fill(cluster):
    with Client(cluster.url) as db:
        db.create_table("t").multiset([Write(str(number)) for number in range(50)])


def records(cluster):
    with Client(cluster.url) as db:
        return len(list(db.table("t").scan()))


def refusal(cluster, *options):
    done = cluster.cli("up", "--data", cluster.folder, "--port=0", *options)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    return done.stderr


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_it_announces_itself_stops_everything_and_reopens_as_it_was(tmp_path, how):
    with Cluster(tmp_path, "--units=3", yak=True) as cluster:
        announced = json.loads((cluster.folder / "cluster.json").read_text())
        assert announced["regions"] == {"local": {"url": cluster.url}}
        assert [each["role"] for each in announced["processes"]] == [
            "controller",
            *["unit"] * 3,
            "yak",
        ]
        fill(cluster)
        pids = cluster.pids().values()
        assert cluster.stop(how) == 0
        assert not any(map(is_running, pids))
        assert not (cluster.folder / "cluster.json").exists()
    with Cluster(tmp_path) as cluster:
        assert (len(cluster.pids()), records(cluster)) == (4, 50)


def test_a_second_cluster_on_the_folder_is_refused_and_harms_nothing(own_cluster):
    fill(own_cluster)
    pids = own_cluster.pids()
    assert "in use by another Sherpa" in refusal(own_cluster)
    assert (own_cluster.pids(), records(own_cluster)) == (pids, 50)


def test_a_port_in_use_is_named(cluster, tmp_path):
    done = cluster.cli("up", "--data", tmp_path / "other", f"--port={cluster.port}")
    assert f"Cannot listen on port {cluster.port}" in done.stderr


def test_units_can_be_added_but_not_taken_away(own_cluster):
    fill(own_cluster)
    own_cluster.stop()
    assert "holds 2 units" in refusal(own_cluster, "--units=1")
    own_cluster.options = ("--units=3",)
    own_cluster.start()
    with Client(own_cluster.url) as db:
        assert len({shard.unit for shard in db.create_table("wider").shards()}) == 3
    assert records(own_cluster) == 50


@pytest.mark.parametrize(
    "part", ["units/local-2", "units/local-2/log", "controllers/local", "sherpa.json"]
)
def test_a_missing_part_is_refused_until_it_is_put_back(own_cluster, tmp_path, part):
    fill(own_cluster)
    own_cluster.stop()
    path = own_cluster.folder / part
    path.rename(tmp_path / "aside")
    assert "is missing" in refusal(own_cluster)
    assert not path.exists()
    (tmp_path / "aside").rename(path)
    assert records(own_cluster.start()) == 50


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ("units/local-2", "was emptied or replaced"),
        ("controllers/local", "replaced by an older one"),
    ],
)
def test_a_part_from_another_cluster_is_refused(own_cluster, tmp_path_factory, part, message):
    fill(own_cluster)
    own_cluster.stop()
    with Cluster(
        tmp_path_factory.mktemp("other"), "--units=1" if "controller" in part else "--units=2"
    ) as other:
        pass
    shutil.rmtree(own_cluster.folder / part)
    (other.folder / part).rename(own_cluster.folder / part)
    assert message in refusal(own_cluster)


def test_the_data_is_private_to_its_user(cluster):
    for path in [cluster.folder, *cluster.folder.rglob("*")]:
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077, path
