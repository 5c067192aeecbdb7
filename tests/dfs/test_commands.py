"""`sherpa dfs`."""

import json
import os
import pty
import subprocess

import pytest
from click.testing import CliRunner

from sherpa.cli.main import main
from tests.dfs.rig import MIB, noise


@pytest.fixture
def run(dfs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=None, stdin=None):
        done = CliRunner().invoke(main, ["dfs", *arguments], stdin, {"SHERPA_URL": dfs.url}, False)
        assert (done.exit_code != 0) == bool(fails), done.output
        assert not fails or fails in done.stderr
        return json.loads(done.stdout) if "--json" in arguments else done.stdout

    return run


def test_a_tree_goes_in_and_comes_out_the_same(run, folder, tmp_path):
    files = {"a": noise(2 * MIB + 1), "sub/é [1]+%.txt": b"odd", "sub/empty": b""}
    (tmp_path / "in/sub/none").mkdir(parents=True)
    for name, content in files.items():
        (tmp_path / "in" / name).write_bytes(content)
    run("put", "in", f"dfs://{folder}", "--block-size=1MiB", "--replication=2")
    run("get", f"{folder}/in", "out")
    assert {name: (tmp_path / "out" / name).read_bytes() for name in files} == files
    assert (tmp_path / "out/sub/none").is_dir()
    assert [len(b["datanodes"]) for b in run("stat", f"{folder}/in/a", "--json")[0]["blocks"]] == [
        2
    ] * 3
    assert len(run("ls", "-R", folder, "--json")) == 6
    run("setrep", "3", folder)
    (usage,) = run("du", folder, "--json")
    assert (usage["files"], usage["space"]) == (3, 3 * (2 * MIB + 4))
    assert (
        run("cat", f"{folder}/*/sub/*.txt", f"{folder}/in/sub/é [1]+%.txt", "--offset=1") == "dddd"
    )


def test_nothing_is_replaced_unasked(run, folder, tmp_path):
    a, b = f"{folder}/a", f"{folder}/b"
    run("put", "-", a, stdin="first")
    run("put", "-", a, stdin="second", fails="already exists")
    run("put", "--append", "-", a, stdin="+")
    run("put", "-", b, stdin="other")
    run("mv", a, b, fails="already exists")
    (tmp_path / "a").write_text("local")
    run("get", a, ".", fails="--force")
    run("rm", folder, fails="recursively")
    run("rm", a, f"{folder}/missing", fails="does not exist")
    run("get", "-f", a, ".")
    assert (tmp_path / "a").read_text() == "first+"
    run("mv", "-f", a, b)
    run("truncate", "3", b)
    assert run("cat", b) == run("get", b, "-") == "fir"
    run("rm", "-r", f"{b}/..", fails="'..'")
    run("mv", b, f"{folder}/typo/b", fails="does not exist")
    run("put", "-", f"{folder}/new/", fails="name of the file")
    (tmp_path / "b").write_text("local")
    run("put", "a", "b", folder, fails="--force")
    os.mkfifo(tmp_path / "pipe")
    run("put", ".", folder, fails="a pipe")
    assert [each["name"] for each in run("ls", folder, "--json")] == [b]
    run("rm", "-rf", folder, f"{folder}-missing")
    run("ls", folder, fails="does not exist")


def test_quotas_reports_and_names_that_would_drive_a_terminal(run, folder):
    run("quota", folder, "--names=2", "--space=1KB")
    run("mkdir", f"{folder}/\x1b[2J")
    run("mkdir", f"{folder}/more", fails="allows 2 names")
    assert "\x1b" not in run("ls", folder)
    run("quota", folder, "--clear", "--space=1KiB")
    assert [(each["name_quota"], each["space_quota"]) for each in run("du", folder, "--json")] == [
        (None, 1024)
    ]
    assert "Files: 0" in run("fsck", folder)
    assert [each["up"] for each in run("report", "--json")["datanodes"]] == [True] * 3
    run("decommission", "datanode-11", fails="Did you mean 'datanode-1'")


def test_a_terminal_is_shown_progress(dfs, folder, tmp_path):
    (tmp_path / "f").write_bytes(bytes(MIB))
    ours, theirs = pty.openpty()
    command = [*dfs.command, "dfs", "put", tmp_path / "f", folder, f"--url={dfs.url}"]
    subprocess.run(command, stderr=theirs, check=True, env=os.environ | {"TERM": "xterm"})
    assert b"Putting" in os.read(ours, 65536)
    os.close(ours), os.close(theirs)
