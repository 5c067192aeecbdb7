import gzip
import json
import os
import subprocess
from collections import Counter

import fsspec
import pytest

from sherpa import Client
from sherpa.bulk.check import Policy
from sherpa.bulk.loading import gathering, inputs, pacing, spills, workers
from sherpa.bulk.loading.loader import LoadStopped
from sherpa.bulk.loading.pacing import FULL, GENTLE, Pacer
from sherpa.bulk.loading.pairs import PairReader
from sherpa.model.errors import Forbidden
from tests.bulk.loads import lines, load, numbered, refused, saved, stored
from tests.bulk.reading import zipped
from tests.cluster import SHERPA, Cluster, until


@pytest.fixture
def in_pieces(monkeypatch):
    """So that a small input takes the path of a huge one."""
    monkeypatch.setattr(inputs, "PIECE_BYTES", 2000)
    monkeypatch.setattr(spills, "_FAN_IN", 4)
    monkeypatch.setattr(spills, "_CHUNK_BYTES", 100)


def test_a_directory_of_every_kind_of_part(db, name, tmp_path):
    spaced = '\ufeff{"fields": {"a": [1.10, 2], "\\u00e9": 1E5}, "key": 7}\r\n\r\n'
    saved(tmp_path / "part-0.jsonl", spaced + '{"key":"n","fields":{"a":[1, 2]}}')
    saved(tmp_path / "part-1", 'a b\t{"n": 18446744073709551617}\n{c}\t"text"\n')
    saved(tmp_path / "part-2.gz", gzip.compress(b"z\t3\n") + gzip.compress(b"y\tnull\n"))
    saved(tmp_path / "part-3", "")
    for url in tmp_path, tmp_path / "part-*":
        assert "has not finished" in refused(db, name, url)
    saved(tmp_path / "_SUCCESS", "")
    assert load(db, name, tmp_path).records == 6
    assert stored(db, name) == {
        "7": '{"a":[1.10,2],"é":1E5}',
        "n": '{"a":[1,2]}',
        "a b": '{"n":18446744073709551617}',
        "{c}": '{"value":"text"}',
        "z": '{"value":3}',
        "y": '{"value":null}',
    }
    assert load(db, name, f"{str(tmp_path)[:-1]}[0-9]").unchanged == 6
    staged = saved(tmp_path / "_job-20270101-000000-abcdef" / "map-0.1", "a\t1\n")
    assert "has not finished" in refused(db, name, staged)


def test_what_import_reads_from_any_file_system(db, name):
    files = fsspec.filesystem("memory")
    files.pipe(f"/{name}/all.zip", zipped({"a.csv": "Title\nid;zip;n\n1;00123;1.10\n"}))
    files.pipe(f"/{name}/b.json.gz", gzip.compress(b'{"2": {"n": 2}}'))
    summary = load(db, name, f"memory://{name}/all.zip", key="{id:03d}")
    assert summary.columns == {"id": "number", "zip": "text", "n": "number"} and summary.notes
    load(db, name, f"memory://{name}/b.json.gz")
    assert stored(db, name) == {"001": '{"id":1,"zip":"00123","n":1.10}', "2": '{"n":2}'}
    assert "--key" in refused(db, name, f"memory://{name}/all.zip")
    assert load(db, name, f"memory://{name}/*.zip", key="{id:03d}").unchanged == 1
    files.pipe(f"/{name}/years.tsv", b"id\t2024\nann\t3\n")
    assert "--key" in refused(db, name, f"memory://{name}/years.tsv")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"key":"a","fields":{"n":1,"n":2}}', "twice"),
        (b'{"key":"a","key":"b","fields":{}}', "twice"),
        (b'{"key":"a","fields":{},"delete":true}', "delete"),
        (b'{"key":"a","fields":[]}', "must be a JSON object"),
        (b'{"key":"a"}', "--key"),
        (b'{"key":["a",1],"fields":{}}', "not text or a number"),
        (b'{"key":"","fields":{}}', "empty"),
        (b'{"key":"%b","fields":{}}' % (b"k" * 1025), "1,025 bytes"),
        (b'{"key":"a","fields":{"n":"%b"}}' % (b"x" * 2**20), "limit"),
        (b'{"key":"a","fields":{"n":%b%b}}' % (b"[" * 65, b"]" * 65), "nests"),
        (b'{"key":"a","fields":{"n":%b%b}}' % (b"[" * 200_000, b"]" * 200_000), "nests"),
        (b'{"key":"a","fields":{"n":"\xff"}}', "UTF-8"),
        (b'{"key":"a","fields":{"n":"\\ud800 and more"}}', "valid JSON"),
        (b'{"key":"a","fields":{"n":NaN}}', "valid JSON"),
        (b'{"key":"a","fields":{}}{"key":"b","fields":{}}', "valid JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_whatever_the_store_would_refuse_is_a_bad_row(line, cause):
    (batch,) = PairReader("objects").read([b"\n" + line])
    assert not batch.rows and batch.problems[0].line == 2 and cause in batch.problems[0].message


def test_problems_are_found_by_line_across_pieces_and_files(db, name, tmp_path, in_pieces):
    records = numbered(500)
    saved(tmp_path / "a.jsonl", lines(records) + "{\n" + lines({"k000000": '{"again":1}'}))
    saved(tmp_path / "b.jsonl", lines({"k000000": '{"again":2}'}))
    message = refused(db, name, tmp_path)
    assert "1 bad row and 2 repeated keys" in message and "Line 501 of a.jsonl" in message
    assert "Line 502 of a.jsonl: The key 'k000000' is also on line 1 of a.jsonl." in message
    assert "Line 1 of b.jsonl: The key 'k000000' is also on line 502 of a.jsonl." in message
    assert name not in [table.name for table in db.tables()]
    load(db, name, tmp_path, policy=Policy("skip", "first"))
    assert stored(db, name) == records
    load(db, name, tmp_path, policy=Policy("skip", "last"))
    assert stored(db, name) == records | {"k000000": '{"again":2}'}


def test_pieces_are_read_in_processes(db, name, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_WORTH_SHARING_BYTES", 0)
    saved(tmp_path / "a.csv", "id,n\n1,2\n")
    saved(tmp_path / "b.csv", "id,n\n2,3\n")
    load(db, name, tmp_path, key="{id:02d}")
    assert stored(db, name) == {"01": '{"id":1,"n":2}', "02": '{"id":2,"n":3}'}
    saved(tmp_path / "c.csv", b"id,n\n3,\xff\n")
    assert refused(db, name, tmp_path, key="id").startswith("c.csv: Line 2: This is not utf-8")


def test_a_file_that_changes_between_pieces(db, name, tmp_path, in_pieces, monkeypatch):
    path, write = saved(tmp_path / "f", lines(numbered(200))), spills.Spills.write

    def write_and_touch(self, entries):
        os.utime(path, (1, 1))
        return write(self, entries)

    monkeypatch.setattr(spills.Spills, "write", write_and_touch)
    assert "changed while" in refused(db, name, path)


@pytest.mark.parametrize("kind", ["hash", "ordered"])
def test_replace_changes_only_what_differs(db, name, tmp_path, in_pieces, kind):
    before = numbered(700) | {"!": "{}", "~": "{}", "same": '{"a":1,"b":2}', "n": '{"n":1}'}
    load(db, name, saved(tmp_path / "f", lines(before | {"less": '{"a":1,"b":2}'})), kind=kind)
    after = {key: fields for key, fields in numbered(700).items() if not key.endswith("00")}
    after |= {"new": "{}", "same": '{"b":2,"a":1}', "n": '{"n":1.0}', "less": '{"a":1}'}
    db.table(name).subscribe("s", start="now")
    summary = load(db, name, saved(tmp_path / "f", lines(after)), replace=True)
    assert (summary.written, summary.unchanged, summary.deleted) == (3, 694, 9)
    assert stored(db, name) == after | {"same": before["same"]}
    events = db.table(name).watch(subscription="s", follow=False)
    assert Counter(event.op for event in events) == {"insert": 1, "update": 2, "delete": 9}
    db.table(name).unsubscribe("s")

    assert "empty" in refused(db, name, saved(tmp_path / "f", "\n"), replace=True)
    skipping = Policy(bad_rows="skip")
    assert "--bad-rows" in refused(db, name, tmp_path / "f", replace=True, policy=skipping)
    assert load(db, name, tmp_path / "f").records == 0 and len(stored(db, name)) == len(after)


@pytest.mark.parametrize("exists", [False, True])
def test_shards_are_cut_and_placed_to_share_the_input(db, name, tmp_path, monkeypatch, exists):
    monkeypatch.setattr(gathering, "SPILL_BYTES", 1)
    if exists:
        db.create_table(name, kind="ordered").set("a", {})
    for _ in range(2):
        load(db, name, saved(tmp_path / "f", lines(numbered(2400))), kind="ordered")
        first, second = db.table(name).shards()
        assert first.unit != second.unit and second.start == "k001200"
    assert len(stored(db, name)) == 2400 + exists


def test_it_gives_way_to_traffic_on_its_table_or_another(own_cluster, tmp_path):
    path = saved(tmp_path / "f", lines(numbered(10)))
    with Client(own_cluster.url) as db:
        idle, busy = db.create_table("idle"), db.create_table("busy")
        assert not load(db, "small", path, gives_way=True).gave_way
        until(lambda: busy.multiget(["k"] * 200) and Pacer(db, idle, True).pace() == GENTLE)
        db.drop_table("small")
        until(
            lambda: busy.multiget(["k"] * 200) and load(db, "busy", path, gives_way=True).gave_way
        )
        assert not load(db, "busy", path, gives_way=False).gave_way


def test_a_gentle_load_rests_three_times_as_long_as_a_batch_took(monkeypatch):
    pacer, rests = Pacer(None, None, gives_way=False), []
    monkeypatch.setattr(pacing, "monotonic", iter([0, 0.125, 1, 1.125]).__next__)
    monkeypatch.setattr(pacer.ending, "wait", rests.append)
    for pace in FULL, GENTLE:
        monkeypatch.setattr(pacer, "_pace", pace)
        with pacer.turn():
            pass
    assert rests == [0.375]


def test_a_killed_load_resumes_and_a_tenant_can_load(tmp_path):
    records = numbered(3000)
    path = saved(tmp_path / "f", lines(records))
    with (
        Cluster(tmp_path, "--auth", "--units=1") as cluster,
        Client(cluster.url, token=cluster.admin_token) as db,
    ):
        table = db.create_table("t", kind="ordered")
        slow = db.create_token("slow", {"t": ["write"]}, rate=5).token  # 500 records a second
        environment = os.environ | {"SHERPA_TOKEN": slow, "TMPDIR": str(tmp_path)}
        command = [*SHERPA, "load", "t", path, f"--url={cluster.url}", "--json"]
        with subprocess.Popen(command, env=environment) as loading:
            until(lambda: len(stored(db, "t")) > 700)
            loading.kill()
        kept = {record.key: record.version for record in table.scan()}
        assert len(kept) < len(records) and list(tmp_path.glob("sherpa-bulk-*"))

        environment["SHERPA_TOKEN"] = db.create_token("rw", {"t": ["read", "write"]}).token
        summary = json.loads(subprocess.check_output(command, env=environment))
        assert stored(db, "t") == records and summary["unchanged"] >= len(kept)
        assert kept.items() <= {record.key: record.version for record in table.scan()}.items()
        assert not list(tmp_path.glob("sherpa-bulk-*"))

        with Client(cluster.url, token=slow) as blind, pytest.raises(Forbidden):
            load(blind, "t", path, replace=True)
        reading = Client(cluster.url, token=db.create_token("r", {"t": ["read"]}).token)
        with reading, pytest.raises(LoadStopped, match="at least 0 of 1 record in the table"):
            load(reading, "t", saved(path, "a\t1\n"))


def test_the_command_reads_a_pipe_and_fails_plainly(cluster, name):
    done = cluster.cli("load", name, "-", "--key=id", "--null=NA", stdin="id,n\n1,NA\n2,5\n")
    assert f"Loaded 2 records into {name}." in done.stdout and "number: id, n" in done.stdout
    done = cluster.cli("load", name, "absent")
    assert (done.returncode, done.stderr) == (1, "Error: The input absent does not exist.\n")
