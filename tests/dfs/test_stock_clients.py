"""Clients written for Apache HDFS, unchanged, against Sherpa."""

from random import Random
from urllib.parse import urlsplit
from uuid import uuid4

import pytest
from fsspec.implementations.webhdfs import WebHDFS
from hdfs import HdfsError, InsecureClient

from tools.hdfs import fs_shells

BLOCK_BYTES = 2**20
# More than one of the 4 MiB pieces that fsspec sends, and neither ends where a block does.
FIRST, MORE = Random(1).randbytes(4_500_000), Random(2).randbytes(1_200_000)
ODD_NAME = "a b+é=&.bin"


@pytest.fixture
def home():
    return f"/stock-{uuid4().hex[:8]}"


def test_fsspec(dfs_url, home):
    address = urlsplit(dfs_url)
    fs = WebHDFS(address.hostname, address.port, user="tester", skip_instance_cache=True)
    path, moved = f"{home}/in/{ODD_NAME}", f"{home}/moved"
    with fs.session:
        fs.makedirs(f"{home}/in")
        with fs.open(path, "wb") as file:
            file.write(FIRST[: 2**22])
            file.write(FIRST[2**22 :])
        assert [(each["name"], each["size"]) for each in fs.ls(f"{home}/in", detail=True)] == [
            (path, len(FIRST))
        ]
        assert fs.cat_file(path) == FIRST

        fs.mv(path, moved)
        assert fs.cat_file(moved, 2**22 - 5, 2**22 + 5) == FIRST[2**22 - 5 : 2**22 + 5]
        assert fs.find(home) == [moved]
        assert fs.content_summary(home)["length"] == len(FIRST)
        with fs.open(moved, "ab") as file:
            file.write(MORE)
        assert fs.cat_file(moved) == FIRST + MORE
        with pytest.raises(FileNotFoundError):
            fs.info(path)

        fs.rm(home, recursive=True)
        assert not fs.exists(home)


def test_hdfscli(dfs_url, home, tmp_path):
    client = InsecureClient(dfs_url, user="tester")
    path, moved = f"{home}/in/{ODD_NAME}", f"{home}/moved"
    (tmp_path / "first").write_bytes(FIRST)

    client.makedirs(f"{home}/in")
    client.upload(path, str(tmp_path / "first"), blocksize=BLOCK_BYTES)
    [(name, status)] = client.list(f"{home}/in", status=True)
    assert (name, status["length"], status["blockSize"]) == (ODD_NAME, len(FIRST), BLOCK_BYTES)
    with pytest.raises(HdfsError, match="already exists"):
        client.write(path, b"other")

    client.write(path, MORE, append=True)
    client.rename(path, moved)
    client.download(moved, str(tmp_path / "back"))
    assert (tmp_path / "back").read_bytes() == FIRST + MORE
    with client.read(moved, offset=BLOCK_BYTES - 5, length=10) as reader:
        assert reader.read() == FIRST[BLOCK_BYTES - 5 : BLOCK_BYTES + 5]
    assert client.status(path, strict=False) is None

    assert client.delete(home, recursive=True)
    assert not client.delete(home)


@pytest.mark.needs_tools
def test_hadoop_fs(dfs_url, home, tmp_path):
    root = dfs_url.replace("http://", "webhdfs://") + home
    path, moved, text = f"{root}/in/é+1.bin", f"{root}/moved", f"{root}/text"
    for name, content in {"first": FIRST, "more": MORE, "text": b"hello\n"}.items():
        (tmp_path / name).write_bytes(content)
    commands = {
        "mkdir": ["-mkdir", "-p", f"{root}/in"],
        "put": [f"-Ddfs.blocksize={BLOCK_BYTES}", "-put", tmp_path / "first", path],
        "put text": ["-put", tmp_path / "text", text],
        "put again": ["-put", tmp_path / "text", text],
        "ls": ["-ls", f"{root}/in"],
        "cat": ["-cat", text],
        "append": ["-appendToFile", tmp_path / "more", path],
        "mv": ["-mv", path, moved],
        "cat the old name": ["-cat", path],
        "get": ["-get", moved, tmp_path / "back"],
        "setrep": ["-setrep", "2", moved],
        "stat": ["-stat", "%b %o %r", moved],
        "truncate": ["-truncate", BLOCK_BYTES, moved],
        "du": ["-du", "-s", moved],
        "count": ["-count", root],
        "checksum": ["-checksum", text],
        "df": ["-df", root],
        "rm": ["-rm", "-r", root],
        "ls after rm": ["-ls", root],
    }
    done = dict(zip(commands, fs_shells(*commands.values()), strict=True))

    failed = {name: each.stderr for name, each in done.items() if each.returncode}
    assert list(failed) == ["put again", "cat the old name", "ls after rm"], failed
    assert "File exists" in failed["put again"]
    assert "No such file" in failed["cat the old name"]
    assert (tmp_path / "back").read_bytes() == FIRST + MORE
    assert done["cat"].stdout == "hello\n"
    words = {name: each.stdout.split() for name, each in done.items()}
    assert (words["ls"][1], words["ls"][-4], words["ls"][-1]) == ("1", str(len(FIRST)), path)
    assert words["stat"] == [str(len(FIRST + MORE)), str(BLOCK_BYTES), "2"]
    assert words["du"] == [str(BLOCK_BYTES), str(2 * BLOCK_BYTES), moved]
    assert words["count"] == ["2", "2", str(BLOCK_BYTES + 6), root]
