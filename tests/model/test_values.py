import json
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sherpa.model import records
from sherpa.model.errors import TooLarge
from sherpa.model.filters import compile_filter
from sherpa.model.values import add_exactly, check_nesting, to_json

NUMBERS = st.from_regex(
    r"-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,30})?([eE][-+]?[0-9]{1,2})?", fullmatch=True
)
TRICKY = st.lists(st.sampled_from(['"', "\\", ',"version":"', ',"fields":', "[", "é"])).map("".join)


@given(NUMBERS, NUMBERS)
def test_a_sum_is_exact_and_is_json(left, right):
    total = add_exactly(left.encode(), right.encode())
    assert json.loads(total, parse_float=Fraction) == Fraction(left) + Fraction(right)


@given(TRICKY, TRICKY)
def test_no_key_or_field_can_pass_for_a_record_s_structure(key, text):
    fields, version = to_json({"version": text, "fields": {text: 1}}), b"a" * 20
    record = records.record_of(to_json(key), version, records.master_label("east"), fields)
    parts = records.key_of(record), records.version_of(record), records.fields_of(record)
    assert parts == (key.encode(), version, fields)
    picked = json.loads(records.with_only(record, ["version", "absent"]))
    assert picked == json.loads(record) | {"fields": {"version": text}}


@given(TRICKY)
def test_brackets_in_text_are_not_nesting(text):
    value = text + "[" * 100
    for _ in range(64):
        value = [text, value]
    check_nesting(to_json({"a": value}))
    with pytest.raises(TooLarge):
        check_nesting(to_json({"a": [value]}))


@pytest.mark.parametrize(
    ("test", "passing", "failing"),
    [
        ('{"eq":1}', ["1", "1.00", "1e0"], ["true", '"1"', "[1]", ""]),
        ('{"eq":9007199254740993}', ["9007199254740993"], ["9007199254740992"]),
        ('{"eq":null}', ["null"], ["", "false", "0"]),
        ('{"eq":{"a":[1],"b":"é"}}', ['{"b":"\\u00e9","a":[1.0]}'], ['{"a":[true],"b":"é"}']),
        ('{"ne":1}', ["2", "true", ""], ["1.0"]),
        ('{"gte":18,"lt":65}', ["18", "64.999999999999999999"], ["65", '"20"', "null", ""]),
        ('{"gt":"a","lte":"b"}', ['"aa"', '"b"'], ['"a"', '"B"', "1"]),
        ('{"in":["Oslo",0,null]}', ['"Oslo"', "0.0", "null"], ["false", '"oslo"', ""]),
        ('{"exists":true}', ["null"], [""]),
        ('{"exists":false}', [""], ["null"]),
    ],
)
def test_filters(test, passing, failing):
    passes = compile_filter(f'{{"x":{test}}}'.encode())
    for value in passing + failing:
        fields = f'{{"x":{value}}}' if value else "{}"
        assert passes(fields.encode()) == (value in passing), value
