"""`dfs://`, by fsspec's own tests and by ours."""

import pickle
import posixpath
import subprocess
import sys

import fsspec
import pytest
from fsspec.tests import abstract

from sherpa.dfs.client.filesystem import DfsFileSystem
from tests.dfs.rig import MIB, noise, send


class OnDfs(abstract.AbstractFixtures):
    @pytest.fixture
    def fs(self, dfs):
        return dfs.fs

    @pytest.fixture
    def fs_path(self, folder):
        return folder

    @pytest.fixture
    def fs_join(self):
        return posixpath.join


class TestCopy(abstract.AbstractCopyTests, OnDfs): ...


class TestGet(abstract.AbstractGetTests, OnDfs): ...


class TestPut(abstract.AbstractPutTests, OnDfs): ...


class TestOpen(abstract.AbstractOpenTests, OnDfs): ...


class TestPipe(abstract.AbstractPipeTests, OnDfs): ...


def test_pyarrow_writes_and_reads_parquet(fs, folder):
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = pa.table({"n": range(200_000), "part": [n % 3 for n in range(200_000)]})
    pq.write_table(table, f"{folder}/one.parquet", filesystem=fs, row_group_size=30_000)
    assert pq.read_table(f"{folder}/one.parquet", filesystem=fs) == table
    pq.write_to_dataset(table, f"{folder}/set", ["part"], filesystem=fs)
    some = pq.read_table(f"{folder}/set", filesystem=fs, filters=[("part", "=", 1)])
    assert sorted(some["n"].to_pylist()) == list(range(1, 200_000, 3))


def test_a_url_finds_the_cluster_or_its_namenode(dfs, dfs_url, folder):
    with fsspec.open(
        f"dfs://{folder}/é b+%.gz", "wt", compression="infer", cluster=dfs.url
    ) as file:
        file.write("text")
    opened = fsspec.open(f"dfs://{folder}/é b+%.gz", "rt", compression="infer", cluster=dfs_url)
    assert fsspec.url_to_fs(f"dfs://{folder}", cluster=dfs.url)[1] == folder
    with pickle.loads(pickle.dumps(opened)) as file:
        assert file.read() == "text"


def test_ranges_appends_and_truncation(fs, folder):
    data, path = noise(2 * MIB + 70_001), f"{folder}/f"
    for start in range(0, len(data), 700_001):
        with fs.open(path, "ab", block_bytes=MIB) as file:
            assert file.tell() == start
            file.write(data[start : start + 700_001])
    assert [block.length for block in fs.block_locations(path)] == [MIB, MIB, 70_001]
    for start, end in (None, None), (MIB - 1, MIB + 1), (-5, None), (9, -9), (5, 5), (10**9, None):
        assert fs.cat_file(path, start, end) == data[start:end]
    fs.truncate(path, MIB + 100_000)
    with fs.open(path, "ab") as file:
        file.write(b"end")
    assert fs.cat_file(path) == data[: MIB + 100_000] + b"end"


def test_a_forked_process_shares_no_connection(dfs, folder):
    program = """if True:
        import fsspec, os, sys
        fs, folder = fsspec.filesystem("dfs", cluster=sys.argv[1]), sys.argv[2]
        fs.pipe({f"{folder}/{n}": b"%d" % n for n in range(2)})
        fs.cat_file(f"{folder}/0")
        number = int(os.fork() == 0)
        assert all(fs.cat_file(f"{folder}/{number}") == b"%d" % number for _ in range(100))
        assert number or os.wait()[1] == 0
    """
    subprocess.run([sys.executable, "-c", program, dfs.url, folder], check=True, timeout=60)


@pytest.mark.parametrize("mode", ["overwrite", "append"])
def test_a_reader_never_joins_two_files(fs, folder, mode):
    fs.pipe_file(path := f"{folder}/f", b"a" * 100)
    with fs.open(path, cache_type="none") as file:
        assert file.read(10) == b"a" * 10
        if mode == "append":
            fs.truncate(path, 0)
        fs.pipe_file(path, b"b" * 100, mode)
        with pytest.raises(FileNotFoundError, match="replaced"):
            file.read()


def test_a_failure_in_a_with_block_or_a_transaction_leaves_the_old_file(dfs, folder):
    fs = DfsFileSystem(dfs.url, skip_instance_cache=True)
    fs.pipe_file(path := f"{folder}/f", b"old")
    with pytest.raises(ZeroDivisionError), fs.open(path, "wb") as file:
        file.write(b"new" + 1 // 0)
    with pytest.raises(ZeroDivisionError), fs.transaction:
        fs.put_file(__file__, path)
        _ = 1 // 0
    with pytest.warns(RuntimeWarning, match="never closed"):
        fs.open(path, "wb").write(b"half")
    with fs.transaction:
        fs.pipe_file(path, b"newer")
        assert fs.cat_file(path) == b"old"
    assert fs.cat_file(path) == b"newer"


def test_errors_are_those_of_local_files(fs, folder):
    fs.pipe({f"{folder}/d/f": b"", f"{folder}/[x]": b"", f"{folder}/x": b""})
    for error, act in {
        FileNotFoundError: lambda: fs.mv(f"{folder}/none", f"{folder}/new/g"),
        FileExistsError: lambda: fs.mkdir(f"{folder}/d"),
        IsADirectoryError: lambda: fs.cat_file(f"{folder}/d"),
        NotADirectoryError: lambda: fs.pipe_file(f"{folder}/x/y", b""),
        OSError: lambda: fs.rm(f"{folder}/d"),
    }.items():
        with pytest.raises(error):
            act()
    assert fs.cat(f"{folder}/[x]") == b""
    fs.rm(f"{folder}/[x]")
    assert fs.find(folder, withdirs=True) == [folder + end for end in ("", "/d", "/d/f", "/x")]


def test_a_listing_goes_on_past_one_page(dfs, fs, folder):
    names = sorted(f"{number}" for number in range(1003))
    for name in names:
        fs.makedirs(f"{folder}/{name}", exist_ok=True)
    assert fs.ls(folder, detail=False) == [f"{folder}/{name}" for name in names]
    whole = send("GET", f"{dfs.web}{folder}?op=LISTSTATUS").json["FileStatuses"]["FileStatus"]
    assert [each["pathSuffix"] for each in whole] == names


def test_a_cluster_without_a_dfs_does_not_look_like_an_empty_one(cluster):
    with pytest.raises(OSError, match="runs no DFS"):
        DfsFileSystem(cluster.url).exists("/a")
