"""`sherpa import` against a real cluster."""

import json
import os
import pty
import subprocess
import sys
from urllib.request import urlopen

import pytest

from sherpa.model.errors import TableNotFound


@pytest.fixture
def run(cluster, name, tmp_path):
    def run(text, *options, file="f.csv"):
        path = tmp_path / file
        path.write_text(text)
        return cluster.cli("import", name, str(path), *options)

    return run


def stored(db, name):
    return {record.key: record.fields for record in db.table(name).scan()}


def test_a_missing_table_is_created_and_the_command_says_so(run, db, name):
    done = run("id,zip\n9,00123\n10,NA\n", "--key", "id", "--kind", "ordered")
    assert (done.returncode, done.stderr) == (0, "")
    assert f"Created the ordered table {name}.\nImported 2 records" in done.stdout
    assert "10 comes before 9" in done.stdout
    assert stored(db, name) == {"10": {"id": 10, "zip": "NA"}, "9": {"id": 9, "zip": "00123"}}


def test_a_record_replaces_the_stored_one(run, db, name):
    table = db.create_table(name)
    table.set("a", {"old": 1})
    table.set("b", {"old": 2})
    assert "Created" not in run("id,n\na,1\n", "--key", "id").stdout
    assert stored(db, name) == {"a": {"id": "a", "n": 1}, "b": {"old": 2}}
    assert "is hash, not ordered" in run("id\na\n", "--key", "id", "--kind", "ordered").stderr


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("f.csv", "id,a,b,c,d\nk,18446744073709551617,1.10,-0,1E5\n"),
        ("f.json", '[{"id": "k", "a": 18446744073709551617, "b": 1.10, "c": -0, "d": 1E5}]'),
    ],
)
def test_numbers_come_back_digit_for_digit(run, cluster, name, file, text):
    run(text, "--key", "id", file=file)
    with urlopen(f"{cluster.url}/V1/get/{name}/k") as reply:
        assert b'"a":18446744073709551617,"b":1.10,"c":-0,"d":1E5}' in reply.read()


FAULTY = "id,n\na,1\nb\na,2\n"


def test_a_faulty_file_writes_nothing(run, db, name):
    done = run(FAULTY, "--key", "id")
    assert (done.returncode, done.stdout) == (1, "")
    assert "Line 3: The row has 1 value" in done.stderr
    assert "Line 4: The key 'a' is also on line 2" in done.stderr
    with pytest.raises(TableNotFound):
        db.table(name).describe()


def test_the_summary_lists_what_was_left_out(run, db, name):
    done = run(FAULTY, "--key", "id", "--bad-rows", "skip", "--repeats", "last", "--json")
    summary = json.loads(done.stdout)
    assert [problem["line"] for problem in summary.pop("problems")] == [3, 4]
    assert summary == {
        "table": name,
        "kind": "hash",
        "created": True,
        "records": 1,
        "columns": {"id": "text", "n": "number"},
        "bad_rows": 1,
        "repeats": 1,
        "notes": [],
    }
    assert stored(db, name) == {"a": {"id": "a", "n": 2}}


def test_a_mysql_dump(run, db, name):
    options = "--format", "mysql", "--columns", "id, bio,admin", "--type", "admin=boolean"
    run("1\ta\\\nb\t1\n2\t\\N\t0\n", "--key", "{id:03d}", *options, file="users.txt")
    assert stored(db, name) == {
        "001": {"id": 1, "bio": "a\nb", "admin": True},
        "002": {"id": 2, "bio": None, "admin": False},
    }


@pytest.mark.parametrize(
    "options",
    [
        ("--key", "{id"),
        ("--type", "id=int"),
        ("--delimiter", "ab"),
        ("--quote", ",", "--delimiter", ","),
    ],
)
def test_a_bad_option_gets_a_message(run, options):
    done = run("id\n1\n", "--key", "id", *options)
    assert done.returncode != 0
    assert done.stderr
    assert "Traceback" not in done.stderr


def test_a_pipe_is_read_and_a_terminal_shows_progress(cluster, db, name):
    screen, terminal = pty.openpty()
    subprocess.run(
        [sys.executable, "-m", "sherpa", "import", name, "-", "--key", "id", "--url", cluster.url],
        input=b'{"id":"a"}\n',
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        check=True,
    )
    shown = os.read(screen, 65536)
    os.close(terminal)
    os.close(screen)
    assert b"Checking" in shown
    assert stored(db, name) == {"a": {"id": "a"}}
