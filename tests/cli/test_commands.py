import json
import os
import signal
import subprocess

import pytest

from sherpa import Write
from tests.cluster import SHERPA


@pytest.fixture
def ok(cluster):
    def ok(*arguments, **options):
        done = cluster.cli(*arguments, **options)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return ok


def test_tables(ok, name):
    created = ok("table", "create", name, "--kind=ordered", "--split-at", "m\x1b[2J")
    assert created == f"Table {name}: ordered, timeline, 2 shards.\n"
    assert name in ok("table", "list")
    assert name in [table["name"] for table in json.loads(ok("table", "list", "--json"))["tables"]]
    assert "'m\\x1b[2J'" in ok("table", "show", name)
    assert len(json.loads(ok("table", "show", name, "--json"))["shards"]) == 2
    assert json.loads(ok("table", "drop", name, "--json")) == {"name": name, "dropped": True}


def test_records(ok, table):
    ok("set", table.name, "ann", "zip=00123", "age:=30", 'tags:=["a"]', "note=a=b")
    ok("set", table.name, "ann", "-", "--remove=note", stdin='\ufeff{\n "city": "Oslo"\n}\n')
    saved = json.loads(ok("set", table.name, "ann", "--increment", "age=0.50", "--json"))
    assert saved["fields"] == {"age": 30.5}
    fields = {"zip": "00123", "age": 30.5, "tags": ["a"], "city": "Oslo"}
    assert json.loads(ok("get", table.name, "ann"))["fields"] == fields
    assert json.loads(ok("get", table.name, "ann", "--field=zip"))["fields"] == {"zip": "00123"}
    assert ok("delete", table.name, "ann", "--if-version", saved["version"]) == "Deleted 'ann'.\n"
    assert json.loads(ok("delete", table.name, "ann", "--json")) == {"key": "ann", "deleted": False}


def test_scans(ok, table):
    assert (ok("scan", table.name), ok("scan", table.name, "--json")) == ("", "[]\n")
    table.multiset([Write(f"{n:04}", {"n": n}) for n in range(2500)])
    assert len(json.loads(ok("scan", table.name, "--json"))) == 2500
    options = "--order=desc", "--end=2000", "--limit=2", '--filter={"n": {"ne": 2000}}'
    lines = ok("scan", table.name, *options).splitlines()
    assert [json.loads(line)["key"] for line in lines] == ["1999", "1998"]


def test_a_reader_that_has_seen_enough_is_no_failure(cluster, table):
    table.multiset([Write(str(n), {"text": "x" * 100}) for n in range(5000)])
    command = [*SHERPA, "scan", table.name, "--url", cluster.url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as scan:
        scan.stdout.readline()
        scan.stdout.close()
        assert (scan.stderr.read(), scan.wait()) == (b"", 0)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("get", "T", "absent"), "no record with the key 'absent'"),
        (("get", "nowhere", "k"), "no table 'nowhere'"),
        (("get", "T", "\udcff"), "not valid Unicode"),
        (("get", "T", "k", "--url", "4080"), "not an address"),
        (("set", "T", "k"), "Give fields"),
        (("set", "T", "k", "city"), "NAME=TEXT"),
        (("set", "T", "k", "{city: Oslo}"), "not JSON"),
        (("set", "T", "k", "a:=yes"), "value of 'a' is not JSON"),
        (("set", "T", "k", "a=1", "a=2"), "given twice"),
        (("set", "T", "k", "a=\udcff"), "JSON"),
        (("set", "T", "k", "a=1", "--if-exists"), "does not exist"),
        (("scan", "T", "--filter", "age>1"), "--filter is not JSON"),
        (("table", "create", "T"), "exists with kind"),
        (("table", "create", "a/b"), "cannot name a table"),
    ],
)
def test_a_failure_is_one_message(cluster, table, arguments, cause):
    done = cluster.cli(*(table.name if each == "T" else each for each in arguments))
    assert (done.returncode != 0, done.stdout) == (True, "")
    assert cause in done.stderr.splitlines()[-1]
    assert list(table.scan()) == []


def test_status_fails_when_a_process_is_down(own_cluster):
    assert own_cluster.cli("status").stdout.count(" up ") == 2
    status = json.loads(own_cluster.cli("status", "--json").stdout)
    pids = own_cluster.pids()
    assert [unit["pid"] for unit in status["units"]] == [pids["local-1"], pids["local-2"]]
    os.kill(pids["local-2"], signal.SIGSTOP)
    done = own_cluster.cli("status", "--url", status["units"][0]["url"])
    os.kill(pids["local-2"], signal.SIGCONT)
    assert (done.returncode, done.stderr) == (1, "Error: Down: local-2.\n")
