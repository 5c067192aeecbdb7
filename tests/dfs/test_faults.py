"""Five datanodes on two racks, as real processes."""

import errno
import os
import shutil
import signal
from collections import Counter

import fsspec
import pytest

from sherpa.dfs.client.filesystem import DfsFileSystem
from tests.cluster import until
from tests.dfs.rig import MIB, Dfs, SlowUpload, exception_in, flip, noise, send

DATA = noise(6 * MIB + 12345)
NAMES = [f"datanode-{number}" for number in range(1, 6)]


@pytest.fixture
def five(tmp_path):
    with Dfs(tmp_path, "--racks=2", "--dfs-timeout=2", "--scrub-every=1", datanodes=5) as running:
        yield running


def racks_of(names):
    return sorted(Counter(int(name[-1]) % 2 for name in names).values())


def test_two_datanodes_and_the_namenode_die_in_mid_write(five):
    five.fs.pipe_file("/closed", DATA, block_bytes=MIB)
    plain = SlowUpload("PUT", f"{five.web}/plain?op=CREATE&near=datanode-1", len(DATA))
    plain.send(DATA[: 3 * MIB])
    until(lambda: sum(f.stat().st_size == 3 * MIB for n in NAMES for f in five.block_files(n)) == 3)
    in_pipeline = [
        n for n in NAMES if any(f.stat().st_size == 3 * MIB for f in five.block_files(n))
    ]
    victims = [name for name in in_pipeline if name != "datanode-1"]
    assert len(victims) == 2

    beside_a_victim = DfsFileSystem(five.url, near=victims[0])
    with beside_a_victim.open("/ours", "wb", block_size=MIB, block_bytes=4 * MIB) as ours:
        ours.write(DATA[:MIB])
        five.kill("namenode")
        ours.write(DATA[MIB : 4 * MIB])
        with five.down(*victims):
            plain.send(DATA[3 * MIB :])
            assert plain.reply().status == 201
            # Two of a block's three replicas can be on the victims, and no more.
            ours.write(DATA[4 * MIB :])
            ours.close()
            five.kill("namenode")
            until(lambda: not five.report().safe_mode)
            for path in "/closed", "/plain", "/ours":
                assert five.fs.cat_file(path) == DATA
                until(lambda path=path: all(len(each) == 3 for each in five.holders(path)))
                assert not {name for each in five.holders(path) for name in each} & set(victims)
    five.until_healthy()
    until(lambda: sum(each.used for each in five.report().datanodes) == 3 * 3 * len(DATA))


def test_flipped_bytes_are_never_read_and_are_mended(five):
    five.fs.pipe_file("/read", DATA)
    holders = five.holders("/read")[0]
    for chunk, name in enumerate(holders):  # no replica is whole, but together they are
        flip(five.block_files(name)[0], chunk * 100_000)
    for name in NAMES:
        assert DfsFileSystem(five.url, near=name).cat_file("/read") == DATA

    def whole_replicas():
        return sum(
            DATA.startswith(f.read_bytes() or b"?") for n in NAMES for f in five.block_files(n)
        )

    def is_mended():
        try:
            return whole_replicas() == 3 == sum(len(five.block_files(name)) for name in NAMES)
        except FileNotFoundError:
            return False

    until(is_mended)
    five.until_healthy()
    flip(five.block_files(five.holders("/read")[0][0])[0], 5 * MIB)  # only the scrubber reads it
    until(is_mended)

    five.fs.pipe_file("/lone", b"x" * MIB, replication=1)
    (name,) = five.holders("/lone")[0]
    flip(next(file for file in five.block_files(name) if file.stat().st_size == MIB), 7)
    with pytest.raises(OSError, match="damaged"):
        five.fs.cat_file("/lone")
    stock = fsspec.filesystem(
        "webhdfs", host="127.0.0.1", port=five.web.split(":")[2].split("/")[0]
    )
    with pytest.raises(OSError, match="IncompleteRead"):
        stock.cat_file("/lone")
    until(lambda: five.fsck().blocks.get("corrupt"))
    checked = five.cli("dfs", "fsck")
    assert checked.returncode == 1
    assert "corrupt" in checked.stdout and "/lone" in checked.stdout


def test_placement_decommissioning_and_the_balancer(five):
    DfsFileSystem(five.url, near="datanode-2").pipe_file("/f", data := DATA * 4, block_bytes=MIB)
    for holders in five.holders("/f"):
        others = [name for name in holders if name != "datanode-2"]
        assert (len(others), racks_of(others), racks_of(holders)) == (2, [2], [1, 2])
    reads = {
        send("GET", f"{five.web}/f?op=OPEN&near=datanode-4").headers["location"] for _ in range(9)
    }
    (on_its_rack,) = (each.url for each in five.report().datanodes if each.name == "datanode-2")
    assert all(location.startswith(on_its_rack) for location in reads)

    assert five.cli("dfs", "decommission", "datanode-2").returncode == 0
    assert five.block_files("datanode-2") == []
    five.fs.pipe_file("/new", b"new")
    for holders in five.holders("/f") + five.holders("/new"):
        assert "datanode-2" not in holders and racks_of(holders) == [1, 2]

    assert five.cli("dfs", "recommission", "datanode-2").returncode == 0
    assert "Moved" in five.cli("dfs", "balance").stdout
    five.until_healthy()
    used = Counter(name for holders in five.holders("/f") for name in holders)
    assert len(used) == 5 and max(used.values()) - min(used.values()) <= 3
    assert all(racks_of(holders) == [1, 2] for holders in five.holders("/f"))

    for replication in 5, 1:
        five.fs.set_replication("/f", replication)
        until(lambda n=replication: {len(each) for each in five.holders("/f")} == {n})
    assert five.fs.cat_file("/f") == data
    five.fs.rm("/f")
    until(lambda: not any(map(five.block_files, NAMES)))


def test_a_namenode_that_lost_its_folder_has_no_block_deleted(tmp_path):
    dfs = Dfs(tmp_path, datanodes=2)
    namenode, older, newest = dfs.folder_of("namenode"), tmp_path / "older", tmp_path / "newest"
    with dfs:
        dfs.fs.pipe_file("/old", b"old")
        shutil.copytree(namenode, older)
        dfs.fs.pipe_file("/new", DATA)
        files = dfs.block_files("datanode-1")

        os.kill(dfs.pids()["namenode"], signal.SIGSTOP)
        namenode.rename(newest)
        dfs.kill("namenode")
        until(lambda: "emptied" in (dfs.report().safe_mode or ""))
        until(lambda: dfs.log.read_text().count("blocks of another namespace") >= 2)
        for method, op in ("PUT", "MKDIRS"), ("GET", "LISTSTATUS"):
            assert exception_in(send(method, f"{dfs.web}/?op={op}")) == "SafeModeException"

    shutil.rmtree(namenode)
    older.rename(namenode)
    with dfs:
        assert "older copy" in dfs.cli("dfs", "report").stderr
        with pytest.raises(OSError, match="safe mode") as refusal:
            dfs.fs.rm("/old")
        assert refusal.value.errno == errno.EROFS
        assert dfs.fs.cat_file("/old") == b"old"
        asked = dfs.cli("dfs", "safemode", "leave", stdin="n\n")
        assert asked.returncode == 1 and "deletes the blocks" in asked.stderr

    shutil.rmtree(namenode)
    newest.rename(namenode)
    with dfs:
        assert dfs.block_files("datanode-1") == files
        assert dfs.fs.cat_file("/new") == DATA
        assert not dfs.fsck().problems
