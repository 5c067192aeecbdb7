"""One writer to a file, and what is left when it dies."""

import errno
import subprocess
import sys
from contextlib import nullcontext

import pytest

from sherpa.dfs.client.failures import failure
from sherpa.dfs.client.filesystem import DfsFileSystem
from tests.cluster import until
from tests.dfs.rig import MIB, SlowUpload, exception_in, noise, send

DATA = noise(3 * MIB)
DYING_WRITER = """
import sys, fsspec
file = fsspec.filesystem("dfs", cluster=sys.argv[1]).open(sys.argv[2], "wb", block_size=2**20)
file.write(b"published")
file.publish()
file.write(bytes(2**21))
print(flush=True)
sys.stdin.read()
"""


def can_append(fs, path):
    try:
        with fs.open(path, "ab") as file:
            file.write(b"+")
    except OSError as error:
        assert error.errno == errno.EBUSY
        return False
    return True


def test_a_dead_writer_s_file_keeps_what_it_published(dfs, fs, folder):
    command = [sys.executable, "-c", DYING_WRITER, dfs.url, path := f"{folder}/log"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        assert fs.cat_file(path) == b"published"
        assert not can_append(fs, path)
        writer.kill()
    until(lambda: can_append(fs, path))
    assert fs.cat_file(path) == b"published+"


def test_a_writer_that_lives_keeps_its_lease(dfs, fs, folder):
    with fs.open(f"{folder}/kept", "wb") as file:
        file.write(b"first")
        assert send("PUT", f"{dfs.web}{folder}/lost?op=LEASE").status == 200
        until(lambda: can_append(fs, f"{folder}/lost"))  # by when a silent lease has run out
        assert not can_append(fs, f"{folder}/kept")
    assert fs.cat_file(f"{folder}/kept") == b"first"


@pytest.mark.parametrize(("method", "op"), [("PUT", "CREATE&overwrite=true"), ("POST", "APPEND")])
def test_an_upload_that_is_cut_short_changes_nothing(dfs, fs, folder, method, op):
    fs.pipe_file(path := f"{folder}/f", b"old", block_bytes=MIB)
    upload = SlowUpload(method, url := f"{dfs.web}{path}?blocksize={MIB}&op={op}", len(DATA))
    upload.send(DATA[:-1])
    until(lambda: send(method, url).status != 307)
    assert exception_in(send(method, url)) == "AlreadyBeingCreatedException"
    assert fs.cat_file(path) == b"old"
    upload.close()
    until(lambda: can_append(fs, path))
    assert fs.cat_file(path) == b"old+"


def test_a_file_follows_its_directory_while_it_is_written(fs, folder):
    with fs.open(f"{folder}/a/f", "wb", block_size=MIB) as file:
        file.write(DATA)
        fs.mv(f"{folder}/a", f"{folder}/b")
        file.write(b"end")
    assert fs.cat_file(f"{folder}/b/f") == DATA + b"end"


def test_a_writer_learns_that_its_file_was_deleted(fs, folder):
    file = fs.open(f"{folder}/a/f", "wb")
    fs.rm(f"{folder}/a", recursive=True)
    with pytest.raises(OSError, match="lease has ended"):
        file.close()
    assert fs.ls(folder) == []


def test_a_quota_stops_an_upload_and_keeps_the_old_file(fs, folder):
    fs.pipe_file(path := f"{folder}/f", DATA[:MIB])
    fs.set_quota(folder, space=3 * 2 * MIB)
    with pytest.raises(OSError, match="quota") as refusal:
        fs.pipe_file(path, DATA, block_bytes=MIB)
    assert refusal.value.errno == errno.EDQUOT
    assert fs.cat_file(path) == DATA[:MIB]
    fs.pipe_file(path, DATA[: 2 * MIB])
    assert fs.summary(folder).space_consumed == 3 * 2 * MIB


def test_a_source_that_gives_little_at_a_time_is_read_to_its_end(fs, folder):
    with subprocess.Popen(
        ["head", f"-c{MIB}", "/dev/zero"], stdout=subprocess.PIPE, bufsize=0
    ) as it:
        fs.put_stream(it.stdout, f"{folder}/f", "create")
    assert fs.size(f"{folder}/f") == MIB


@pytest.mark.parametrize("whose", ["ours", "theirs"])
def test_a_close_whose_reply_is_lost_succeeds_only_if_it_took_effect(dfs, folder, whose):
    fs = DfsFileSystem(dfs.url, skip_instance_cache=True)
    fs.pipe_file(path := f"{folder}/f", b"")
    file, at_datanode = fs.open(path, "ab"), fs.connection.at_datanode

    def losing_the_reply(method, op, path, failed, *arguments, **piece):
        fs.connection.at_datanode = at_datanode
        if whose == "ours":
            at_datanode(method, op, path, failed, *arguments, **piece)
        else:
            failed.append("a datanode")
            fs.connection.call("PUT", "RELEASE", path, lease=piece["lease"])
            assert can_append(dfs.fs, path)
        raise failure("outcome_unknown", "It went away.")

    fs.connection.at_datanode = losing_the_reply
    file.write(b"!")
    with nullcontext() if whose == "ours" else pytest.raises(OSError, match="lease has ended"):
        file.close()
    assert fs.cat_file(path) == {"ours": b"!", "theirs": b"+"}[whose]
