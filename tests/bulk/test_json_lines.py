import json

import pytest

from tests.bulk.reading import LENIENT, read, refused

RECORDS = {"1": '{"id":1,"v":[{"id":9}]}', "2": '{"id":2}'}


def pretty(key, indent=2):
    return json.dumps(json.loads(RECORDS[key]), indent=indent) + "\n"


@pytest.mark.parametrize("name", ["f.jsonl", "f.json", "<stdin>"])
@pytest.mark.parametrize(
    "text",
    [
        pretty("1") + pretty("2"),
        pretty("1", 0) + "\n" + pretty("2", 0),
        (pretty("1") + "\ufeff" + pretty("2")).replace("\n", "\r\n"),
        RECORDS["1"] + "\n" + pretty("2"),
        RECORDS["1"] + "\n\ufeff" + RECORDS["2"],
        '{"id": 1,\n "v": [{"id": 9}]}\n' + RECORDS["2"],
    ],
)
def test_pretty_printed_and_joined_records_load(text, name):
    assert read(text, name).records == RECORDS


def test_lines_are_counted_through_pretty_printed_records():
    assert "Line 6: Unknown key field" in refused('\n{\n\n "id": 1\n}\n{\n "x": 1\n}', "f.jsonl")


def test_broken_syntax_in_a_pretty_printed_record_is_never_skipped():
    text = '{\n "id": 1\n "v": 2\n}\n' + pretty("2")
    assert refused(text, "f.jsonl", policy=LENIENT).startswith("Line 3: This is not valid JSON")


def test_a_line_that_is_cut_short_can_still_be_skipped():
    loaded = read('{"id":1,\n{"id":2}\n{"id":\n', "f.jsonl", policy=LENIENT)
    assert list(loaded.records) == ["2"]
    assert [problem.line for problem in loaded.problems] == [1, 3]
    assert all("cut short" in problem.message for problem in loaded.problems)
