"""However a file is cut, each record is read once."""

import csv
import gzip
import io
import json

import fsspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sherpa.dfs.client.places import Places
from sherpa.mapreduce.errors import BadJob
from sherpa.mapreduce.inputs.reading import Reading
from sherpa.mapreduce.inputs.splits import InputFile, Split, input_files

sizes = st.integers(1, 40)


def read(name, data, split_bytes=1000, batch_bytes=1000, **options):
    fsspec.filesystem("memory").pipe_file(url := f"memory:///{name}", data)
    reading, found = Reading(**options), []
    for file in input_files(Places(), url, None):
        splits = file.split_at(file.cuts(split_bytes))
        if file.whole.format in ("csv", "parquet"):
            splits = reading.survey(Places(), file, split_bytes)
        for split in splits:
            found += (r for batch in reading.records(Places(), split, batch_bytes) for r in batch)
    return found


@given(st.text("aé\r\n \x0b\u2028"), sizes, sizes, st.booleans(), st.sampled_from(["", "\ufeff"]))
def test_text(text, split_bytes, batch_bytes, packed, mark):
    data = (mark + text).encode()
    name, data = ("f.gz", gzip.compress(data)) if packed else ("f", data)
    lines = [line.removesuffix("\n") for line in io.StringIO(text, newline=None)]
    assert read(name, data, split_bytes, batch_bytes) == lines


@given(st.lists(st.dictionaries(st.text(max_size=3), st.integers() | st.text())), sizes, sizes)
def test_json_lines(values, split_bytes, batch_bytes):
    data = "\r\n\n".join(json.dumps(value, ensure_ascii=False) for value in values).encode()
    assert read("f.jsonl", data, split_bytes, batch_bytes) == values


@given(
    st.lists(st.tuples(*[st.text('a,"\r\né')] * 2)), sizes, sizes, st.sampled_from(["", "\ufeff"])
)
def test_csv(rows, split_bytes, batch_bytes, mark):
    csv.writer(text := io.StringIO(newline="")).writerows([(), ("x\nx", "y"), *rows])
    found = read("f.csv", (mark + text.getvalue()).encode(), split_bytes, batch_bytes)
    assert found == [{"x\nx": x, "y": y} for x, y in rows]


@given(st.text('a,""\n\n'), sizes, sizes)
def test_any_csv_is_read_as_the_csv_module_reads_it_or_refused(text, split_bytes, batch_bytes):
    try:
        rows = csv.reader(io.StringIO(text, newline=""), strict=True)
        rows = (row for row in rows if row and not (len(row) == 1 and row[0].isspace()))
        expected = [dict(zip("xy", row, strict=True)) for row in rows]
    except csv.Error, ValueError:
        with pytest.raises(BadJob):
            read("f.csv", f"x,y\n{text}".encode(), split_bytes, batch_bytes)
    else:
        assert read("f.csv", f"x,y\n{text}".encode(), split_bytes, batch_bytes) == expected


@pytest.mark.parametrize("split_bytes", [100, 10**6])
def test_parquet(split_bytes):
    import pyarrow as pa
    import pyarrow.parquet as pq

    rows = [{"n": n, "text": f"é{n}" if n % 3 else None} for n in range(100)]
    pq.write_table(pa.Table.from_pylist(rows), file := io.BytesIO(), row_group_size=7)
    assert read("f.parquet", file.getvalue(), split_bytes) == rows
    folder = fsspec.filesystem("memory")
    folder.pipe_file("/set/year=2013/part-0.parquet", file.getvalue())
    assert input_files(Places(), "memory:///set", None)[0].whole.from_path == (("year", "2013"),)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("f", b"caf\xe9", "--encoding"),
        ("f", gzip.compress(b"a"), "gzipped"),
        ("f.gz", gzip.compress(bytes(range(32, 127)) * 9)[:-20], "cut short"),
        ("f.zip", b"PK", "Unpack"),
        ("f.csv", b"a;b|c\n1;2\n", "--delimiter"),
        ("f.csv", b"a,a\n1,2\n", "repeats"),
        ("f.csv", b"a,b\n1,2,3\n", "this row has 3"),
        ("f.jsonl", b'{"a": 1} 2\n', "not one JSON value"),
        ("f.tsv", b'a\tb\n"x\t1\nz"\t3\n', "--no-quotes"),
        ("f.parquet", b"text", "not valid Parquet"),
    ],
    ids=range(10),
)
def test_bad_input_is_explained(name, data, message):
    with pytest.raises(BadJob, match=message):
        read(name, data)


def test_options():
    assert read("f.csv", b"a;b\n\xe9;2", encoding="cp1252", delimiter=";") == [{"a": "é", "b": "2"}]
    assert read("f.csv", b"a; b;\n  \n1;2;\n") == [{"a": "1", "b": "2", "column 3": ""}]
    assert read("f.tsv", b'a\tb\n"x\t1\n', quoted=False) == [{"a": '"x', "b": "1"}]
    assert read("f.tsv", b"a\tb\n1,5\t2\n") == [{"a": "1,5", "b": "2"}]


def test_splits_follow_blocks():
    file = InputFile(Split("f", "text", 0, 250), 100, [frozenset(name) for name in "abc"])
    splits = file.split_at(file.cuts(60))
    assert [(s.start, *file.holders_of(s)) for s in splits] == list(
        zip(range(0, 250, 50), "aabbc", strict=True)
    )
