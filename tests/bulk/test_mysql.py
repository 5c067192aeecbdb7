"""The dumps here are spelled as MySQL 9.6 wrote these values with SELECT ... INTO OUTFILE."""

import json

import pytest

from tests.bulk.reading import LENIENT, read, refused

VALUES = ["a\tb", "a\nb", "\\", "\\N", None, "", "\0", "a\r", '"q",', "NULL"]
PLAIN = '0\ta\\\tb\n1\ta\\\nb\n2\t\\\\\n3\t\\\\N\n4\t\\N\n5\t\n6\t\\0\n7\ta\r\n8\t"q",\n9\tNULL\n'
ENCLOSED_CRLF = (
    '"0","a\tb"\r\n"1","a\nb"\r\n"2","\\\\"\r\n"3","\\\\N"\r\n"4",\\N\r\n"5",""\r\n'
    '"6","\\0"\r\n"7","a\\\r"\r\n"8","\\"q\\","\r\n"9","NULL"\r\n'
)
MYSQL = {"name": "t.txt", "format": "mysql", "columns": ["id", "v"]}


@pytest.mark.parametrize(
    ("dump", "options"), [(PLAIN, {}), (ENCLOSED_CRLF, {"delimiter": ",", "quote": '"'})]
)
def test_every_value_survives(dump, options):
    records = read(dump, **MYSQL, **options).records
    assert [json.loads(fields) for fields in records.values()] == [
        {"id": number, "v": value} for number, value in enumerate(VALUES)
    ]


def test_an_empty_string_is_not_null():
    assert read("a\t1\nb\t\n", **MYSQL).records["b"] == '{"id":"b","v":""}'
    assert read("a\t1\nb\t\\N\n", **MYSQL).types["v"] == "number"


def test_lines_are_counted_through_escaped_newlines():
    loaded = read("1\ta\\\nb\n\\N\tx\n2\n3\tcut\\", **MYSQL, policy=LENIENT)
    assert [problem.line for problem in loaded.problems] == [3, 4, 5]
    assert loaded.problems[0].message == "The key needs 'id', which is null."


def test_a_dump_read_as_tsv_points_to_the_format():
    assert "--format mysql" in refused(PLAIN, "t.txt", columns=["id", "v"])
    assert "--format mysql" in read("1\t\\N\n", "t.txt", columns=["id", "v"], nulls=["\\N"]).notes


@pytest.mark.parametrize(
    ("name", "text"), [("t.sql", "use d;\n"), ("dump", "INSERT INTO `t` VALUES (1,'a');\n")]
)
def test_sql_statements_are_refused_with_the_way_to_dump_rows(name, text):
    assert "mysqldump --tab" in refused(text, name)


QUOTED = {**MYSQL, "delimiter": ",", "quote": '"'}


@pytest.mark.parametrize("value", ["123", "true", "1,5"])
def test_quoted_values_stay_text_where_numbers_are_bare(value):
    loaded = read(f'1,"{value}"\n2,\\N\n', **QUOTED)
    assert loaded.records == {"1": f'{{"id":1,"v":"{value}"}}', "2": '{"id":2,"v":null}'}
    assert loaded.notes == ""


def test_a_quoted_key_stays_text_and_is_a_plain_string():
    [(key, fields)] = read('"1",2\n', **QUOTED).records.items()
    assert (type(key), fields) == (str, '{"id":"1","v":2}')


def test_quotes_yield_to_a_declared_type_and_mean_nothing_around_every_value():
    assert read('1,"123"\n', **QUOTED, types={"v": "number"}).types["v"] == "number"
    assert read('"1","123"\n"2",NULL\n', **QUOTED).types["v"] == "number"
