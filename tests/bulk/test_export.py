import json
import shutil
from pathlib import Path
from textwrap import dedent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sherpa.bulk import exporter
from sherpa.bulk.check import Policy
from sherpa.bulk.exporter import export_records
from sherpa.bulk.parquet.columns import Survey, row_of, stored_of
from sherpa.dfs.client.places import Places
from sherpa.model.errors import BadRequest, TableNotFound
from sherpa.model.values import split_fields
from tests.bulk.loads import lines, load, numbered, refused, saved, stored

KEYS = [*("a/b", "a%2Fb", " a b ", "..", "\0", "\t", "\r\n", "\u2028", "\ufeff", '"\\'), "😀" * 256]
KEYS += ["é", "e\u0301", "007", "\U0010ffff"]
VALUES = [
    *("null", "true", "0", "-0", "1", "1.0", "1.10", "1E5", "0.1", "1e999", "-0.0", "1e-999"),
    *map(str, (2**53 + 1, 2**63, -(2**63), 2**64 + 1)),
    *("9" * 5000, "0." + "3" * 50, '""', '"1"', '"null"', '"é"', '"\\u00e9\\/"', '"\\u0000\\n"'),
    *("[]", "{}", '[1.10,{"a":null,"a":2}]'),
]
NAMES = ["a", "A", "b", "key", "key_", "_exact", "", "a.b", "\\u0000"]


def object_of(members):
    return "{" + ",".join(f'"{name}":{value}' for name, value in members.items()) + "}"


def export(db, name, url, format):
    return export_records(db.table(name), Places(), str(url), format)


@settings(max_examples=200)
@given(st.lists(st.dictionaries(st.sampled_from(NAMES), st.sampled_from(VALUES)), max_size=3))
def test_any_record_comes_back_from_its_row(records):
    survey, texts = Survey(), [object_of(record).encode() for record in records]
    for text in texts:
        survey.see(split_fields(text))
    columns = survey.columns()
    assert [stored_of(row_of(text, columns), columns) for text in texts] == texts


@pytest.mark.parametrize("format", ["jsonl", "jsonl.gz", "parquet"])
def test_export_then_load_gives_an_identical_table(db, name, tmp_path, monkeypatch, format):
    monkeypatch.setattr(exporter, "PART_BYTES", 1)
    records = numbered(1600) | dict.fromkeys(KEYS, "{}")
    records |= {f"mixed{n}": object_of({"m": v, f"own{n}": v}) for n, v in enumerate(VALUES)}
    records |= {"names": object_of(dict.fromkeys(NAMES, "1")), "turned": '{"v":null,"n":1.5}'}
    load(db, name, saved(tmp_path / "f", lines(records)))
    out = tmp_path / "out"
    assert export(db, name, out, format).records == len(records)
    parts = [f"part-0000{n}.{format}" for n in (0, 1)]
    assert sorted(path.name for path in out.iterdir()) == ["_SUCCESS", *parts]
    load(db, f"{name}-copy", out, kind="ordered")
    assert stored(db, f"{name}-copy") == stored(db, name) == records

    db.create_table(f"{name}-empty")
    export(db, f"{name}-empty", tmp_path / "none", format)
    assert "empty" in refused(db, name, tmp_path / "none", replace=True)


def test_an_export_keeps_its_definition_and_shows_what_it_has_lost(db, name, tmp_path, monkeypatch):
    monkeypatch.setattr(exporter, "PART_BYTES", 1)
    db.create_table(name, kind="ordered", consistency="eventual")
    load(db, name, saved(tmp_path / "f", lines(records := numbered(1100))))
    export(db, name, out := tmp_path / "out", "jsonl")
    load(db, f"{name}-copy", out, key="key")
    about = db.table(f"{name}-copy").describe()
    assert (about.kind, about.consistency) == ("ordered", "eventual")
    assert stored(db, f"{name}-copy") == records

    part = out / "part-00001.jsonl"
    part.write_text(part.read_text().partition("\n")[2])
    assert "bytes, and not" in refused(db, name, out, replace=True)
    part.unlink()
    for url in out, out / "part-*":
        assert "part-00001.jsonl is missing" in refused(db, name, url, replace=True)
    saved(out / "_SUCCESS", "")
    saved(out / "part-00001.jsonl.gz", "")
    assert "cut short" in refused(db, name, out, replace=True)
    assert stored(db, name) == records


def test_duckdb_sees_typed_columns(db, cluster, name, tmp_path):
    import duckdb

    records = {
        "ann": '{"age":30,"price":1.10,"city":"Oslo","vip":true,"tags":["a"]}',
        "bob": '{"age":null,"price":2,"city":"Malm\\u00f6","vip":false}',
    }
    load(db, name, saved(tmp_path / "f", lines(records)), kind="ordered")
    out = tmp_path / "t.parquet"
    assert cluster.cli("export", name, out).returncode == 0
    rows = duckdb.sql(f"select * exclude (_exact) from '{out}/*.parquet'")
    assert list(map(str, rows.types)) == [
        "VARCHAR",
        "BIGINT",
        "DOUBLE",
        "VARCHAR",
        "BOOLEAN",
        "JSON",
    ]
    assert rows.fetchall() == [
        ("ann", 30, 1.1, "Oslo", True, '["a"]'),
        ("bob", None, 2.0, "Malmö", False, None),
    ]
    rows.write_parquet(str(tmp_path / "other"))
    assert "through a job" in refused(db, name, tmp_path / "other")
    cut = saved(tmp_path / "cut", (out / "part-00000.parquet").read_bytes()[:-9])
    assert "damaged or cut short" in refused(db, name, cut)


def test_an_export_is_whole_or_absent(db, name, tmp_path, monkeypatch):
    monkeypatch.setattr(exporter, "PART_BYTES", 1)
    load(db, name, saved(tmp_path / "f", lines(numbered(2100))))
    with pytest.raises(BadRequest, match="exists"):
        export(db, name, tmp_path / "f", "jsonl")

    def drop_midway(stage, fraction):
        if fraction > 0.9:
            assert list(tmp_path.glob("_job-*/part-*"))
            db.drop_table(name)

    with pytest.raises(TableNotFound):
        export_records(db.table(name), Places(), str(tmp_path / "out"), "jsonl", drop_midway)
    assert [path.name for path in tmp_path.iterdir()] == ["f"]


def test_a_job_reads_and_writes_tables(db, cluster, name, tmp_path):
    load(db, name, saved(tmp_path / "f", lines(numbered(10))))
    job = """
        def map(record):
            yield f"{record['fields']['n'] % 2}", record["fields"]["n"]
    """
    run = "mr", "run", saved(tmp_path / "job.py", dedent(job)), f"table://{name}"
    rest = f"table://{name}-sums", f"--history={tmp_path / 'history'}", "--processes=1", "--json"
    failure = cluster.cli(*run, *rest).stderr
    assert "8 repeated keys" in failure
    assert f"{name}-sums" not in [table.name for table in db.tables()]
    kept = Path(failure.split()[-1].rstrip("."))
    assert load(db, f"{name}-last", kept, policy=Policy(repeats="last")).records == 2
    shutil.rmtree(kept.parent)
    assert "lose their types" in cluster.cli(*run, *rest, "--output-format=text").stderr

    saved(tmp_path / "job.py", dedent(job) + "def combine(key, values): return sum(values)")
    record = json.loads(cluster.cli(*run, *rest).stdout)
    assert (record["output"], record["counters"]["records written"]) == (rest[0], 2)
    assert stored(db, f"{name}-sums") == {"0": '{"value":20}', "1": '{"value":25}'}
