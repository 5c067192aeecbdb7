import pytest

from sherpa.bulk.rows import ROW_CHARS
from sherpa.model import limits
from tests.bulk.reading import LENIENT, read, refused

A = '{"id":1.10,"n":[18446744073709551617,-0,1E5,1e999],"s":"\\u00e9 é"}'
B = '{"id":"b","o":{"t":true}}'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("f.json", f"[{A},{B}]"),
        ("f.json", f"\ufeff[\r\n  {A.replace(',', ' , ')},\r\n  {B}\r\n]\r\n"),
        ("f.json", f'{{"x":{A},"y":{B}}}'),
        ("f.json", f"{A}\n{B}\n"),
        ("f.jsonl", f"\n{A}\r\n\r\n{B}"),
        ("f.jsonl", f"[{A},\n{B}]"),
        ("<stdin>", f"[{A},{B}]"),
        ("<stdin>", f"{A}\n{B}"),
    ],
)
def test_every_shape_gives_the_records_as_written(name, text):
    assert read(text, name).records == {"1.10": A, "b": B}


def test_member_names_are_the_keys_when_none_is_given():
    assert read(f'{{"x":{A},"\\u00e9":{B}}}', "f.json", key=None).records == {"x": A, "é": B}
    assert "--key FIELD" in refused(f"[{A}]", "f.json", key=None)


def test_a_repeated_member_name_is_a_repeated_key():
    message = refused('{"x":{},"y":{},"x":{}}', "f.json", key=None)
    assert "Line 1, record 3: The key 'x' is also on line 1, record 1." in message


def nested(depth):
    return '{"id":"k","v":' + "[" * depth + "]" * depth + "}"


BAD_RECORDS = {
    "[1]": "A record is a JSON object",
    '{"idd":1}': "Unknown key field 'id'",
    '{"id":null}': "which is null",
    '{"id":[1]}': "an array or object",
    '{"id":""}': "The key is empty",
    '{"id":1,"a":1,"a":2}': "more than one field named 'a'",
    '{"id":1,"a":"\\ud800"}': "surrogate",
    nested(limits.NESTING + 1): "nests more than 64",
    '{"id":"' + "é" * 513 + '"}': "The key is 1,026 bytes",
    '{"id":1,"a":"' + "x" * limits.RECORD_BYTES + '"}': "The record would be",
}
NOT_JSON = {
    '{"id":1,}': "not valid JSON",
    '{"id":1,"a":NaN}': "NaN is not JSON",
    '{"id":1} x': "not valid JSON",
    nested(100_000): "nests more than 64",
}


@pytest.mark.parametrize("bad", BAD_RECORDS | NOT_JSON, ids=lambda bad: bad[:24])
def test_a_bad_line_is_reported_and_can_be_skipped(bad):
    loaded = read(f"{A}\n\n{bad}\n{B}\n", "f.jsonl", policy=LENIENT)
    assert list(loaded.records) == ["1.10", "b"]
    [problem] = loaded.problems
    assert problem.line == 3
    assert (BAD_RECORDS | NOT_JSON)[bad] in problem.message


@pytest.mark.parametrize("bad", BAD_RECORDS | NOT_JSON, ids=lambda bad: bad[:24])
def test_a_bad_element_is_reported_with_its_line_and_number(bad):
    message = refused(f"[{A},\n\n{bad},\n{B}]", "f.json")
    assert "Line 3, record 2: " in message
    assert (BAD_RECORDS | NOT_JSON)[bad] in message


def test_nesting_may_reach_the_limit():
    assert list(read(nested(limits.NESTING), "f.jsonl").records) == ["k"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"[{A},", "cut short"),
        (f"[{A}]\n[{B}]", "Line 2: There is more after the closing ]"),
        (f'{{"data":[{A}]}}', "take them out first"),
        ('{"data":[' + f"{B}," * (ROW_CHARS // 10) + "{}]}", "take them out first"),
        ('[{"id":"' + "x" * 3 * ROW_CHARS + '"}]', "The row is over"),
    ],
    ids=["cut", "two arrays", "wrapped", "wrapped and large", "endless string"],
)
def test_a_document_that_is_not_a_list_of_records_is_explained(text, message):
    assert message in refused(text, "f.json")


def test_options_for_columns_are_refused_rather_than_ignored():
    assert "Leave out" in refused(f"[{A}]", "f.json", nulls=["NA"])


USERS = '"users":{"a":{"id":1},"b":{"id":2}}'


@pytest.mark.parametrize("key", [None, "id"])
@pytest.mark.parametrize("beside", ["", '"meta":{"n":2},', '"n":2,', '"tags":{"x":{}},'])
def test_a_wrapped_object_of_records_is_explained(beside, key):
    assert "take them out first" in refused(f"{{{beside}{USERS}}}", "f.json", key, LENIENT)


def test_records_may_hold_only_objects():
    assert list(read(f"{{{USERS}}}", "f.json", key=None, format="json").records) == ["users"]
    alike = '{"ann":{"home":{},"work":{}},"bo":{"home":{}}}'
    assert list(read(alike, "f.json", key=None).records) == ["ann", "bo"]
    many = ",".join(f'"{number}":{{"x{number}":{{}}}}' for number in range(20))
    assert len(read(f"{{{many}}}", "f.json", key=None).records) == 20
