import csv
import gzip
import io
import json
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from sherpa.bulk.readers import json_splitting
from sherpa.bulk.rows import BadFile
from sherpa.model.errors import SherpaError
from sherpa.model.values import split_fields
from tests.bulk.reading import LENIENT, read, zipped

quick = settings(max_examples=200, derandomize=True, deadline=None, database=None)

awkward_text = st.text('a1 ,;|\t\r\n"\\N\0é😀\x85%{[', max_size=6)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | awkward_text,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(awkward_text, inner, max_size=2),
    max_leaves=4,
)


def soup(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=25).map("".join)


def pairs(values):
    return st.lists(st.tuples(values, values), min_size=1, max_size=5)


def values_of(loaded):
    return [(fields["a"], fields["b"]) for fields in map(json.loads, loaded.records.values())]


def loads_or_is_refused(data, name, **options):
    try:
        loaded = read(data, name, policy=LENIENT, ordered=True, **options)
    except SherpaError as error:
        assert str(error).encode()
    else:
        for key, fields in loaded.records.items():
            assert key
            assert split_fields(fields)


@quick
@given(pairs(awkward_text), st.sampled_from(",;\t|"))
def test_what_a_csv_writer_wrote_is_read_back(rows, delimiter):
    text = io.StringIO()
    numbered = [(number, *row) for number, row in enumerate(rows)]
    csv.writer(text, delimiter=delimiter).writerows([("id", "a", "b"), *numbered])
    assert values_of(read(text.getvalue(), quote='"', types={"a": "text", "b": "text"})) == rows


@quick
@given(pairs(st.none() | awkward_text))
def test_what_mysql_would_dump_is_read_back(rows):
    escapes = str.maketrans({"\\": "\\\\", "\t": "\\\t", "\n": "\\\n", "\0": "\\0"})

    def dumped(value):
        return "\\N" if value is None else value.translate(escapes)

    text = "".join(f"{dumped(a)}\t{dumped(b)}\t{number}\n" for number, (a, b) in enumerate(rows))
    options = {"columns": ["a", "b", "id"], "types": {"a": "text", "b": "text"}}
    assert values_of(read(text, format="mysql", **options)) == rows


@quick
@given(st.lists(json_values, max_size=12), st.sampled_from([None, 1]), st.integers(0, 900))
def test_json_is_split_the_same_wherever_the_window_ends(values, indent, offset):
    text = "\n" * offset + json.dumps(values, indent=indent)
    longest = max((len(json.dumps([value], indent=indent)) for value in values), default=1)
    with patch.object(json_splitting, "ROW_CHARS", longest):
        items = list(json_splitting.split_document(io.StringIO(text)))
    assert [json.loads(item.text) for item in items] == values
    lines = text.split("\n")
    assert all(item.text.split("\n")[0] in lines[item.line - 1] for item in items)


JSON_SOUP = soup(*'[]{},:"\\ \n', '"id"', '{"id":1}', '"a":', "1", "-", "1e5", "NaN", "\\ud800")


@quick
@given(st.sampled_from(["[", "{", '[{"id":1}', '{"a":']), JSON_SOUP, st.sampled_from("]}"))
def test_a_document_is_split_exactly_if_it_is_json(start, middle, end):
    text = start + middle + end
    try:
        json.loads(text, parse_constant=int)
        valid = True
    except ValueError:
        valid = False
    try:
        list(json_splitting.split_document(io.StringIO(text)))
    except BadFile:
        assert not valid
    else:
        assert valid


@quick
@given(JSON_SOUP, st.sampled_from(["f.json", "f.jsonl", "f"]))
def test_broken_json_gets_a_message(text, name):
    loads_or_is_refused(text, name)


@quick
@given(
    st.sampled_from(["", "id,a\n", "id\ta\n", "id, a,\n"]),
    soup(*',,\t\t\n\n\r"\\ #-.\0', "id", "a", "1", "01", "\\N", "true", "[]"),
    st.sampled_from(["csv", "mysql"]),
    st.fixed_dictionaries(
        {},
        optional={
            "key": st.sampled_from([None, "{id:03d}", "{a}/{id:.1f}"]),
            "quote": st.sampled_from(["", '"', "-"]),
            "columns": st.just(["id", "a"]),
            "skip_lines": st.integers(0, 2),
            "decimal_comma": st.booleans(),
            "types": st.sampled_from([{"a": "number"}, {"a": "json"}, {"a": "boolean"}]),
        },
    ),
)
def test_broken_tables_get_a_message(header, body, kind, options):
    loads_or_is_refused(header + body, "f", format=kind, **options)


@quick
@given(soup(*"{{}}:!.[]0d9f%_<,", "id", "{id:"))
def test_broken_templates_get_a_message(template):
    loads_or_is_refused("id\n1\nx\n-1.5\n", "f.csv", key=template)


def test_an_archive_damaged_at_any_byte_gets_a_message():
    for archive in gzip.compress(b"id\n1\n"), zipped({"f.csv": "id\n1\n"}):
        for at in range(len(archive)):
            for byte in b"\0", b"\x0c", b"\x0e", b"\xff":
                loads_or_is_refused(archive[:at] + byte + archive[at + 1 :], "f")
