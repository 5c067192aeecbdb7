import pytest

from sherpa.bulk.rows import BATCH_ROWS
from tests.bulk.reading import LENIENT, read, refused


def table(cells):
    return "id;v\n" + "".join(f"k{number};{cell}\n" for number, cell in enumerate(cells))


def stored(cells, **options):
    records = read(table(cells), **options).records
    return [fields.partition('"v":')[2][:-1] for fields in records.values()]


def test_numbers_keep_their_digits():
    numbers = [str(2**64 + 1), "1.10", "-0", "1E5", "1e-400", "9" * 5000]
    assert stored(numbers) == numbers


@pytest.mark.parametrize(
    "odd", ["00123", "NA", "+1", ".5", "1.", " 1", "1_0", "NaN", "\u0663", "1,5"]
)
def test_one_cell_that_is_no_json_number_makes_the_column_text(odd):
    assert stored(["1", odd]) == ['"1"', f'"{odd}"']
    assert f"v ({odd!r}, line 3)" in read(table(["1", odd])).notes


def test_the_type_is_decided_by_the_whole_file():
    assert stored(["1"] * 2 * BATCH_ROWS + ["x"])[0] == '"1"'


def test_an_empty_cell_is_null_unless_the_column_is_text():
    assert stored(["1", ""]) == ["1", "null"]
    assert stored(["x", ""]) == ['"x"', '""']
    assert stored(["x", ""], nulls=[""]) == ['"x"', "null"]


def test_a_null_marker_is_suggested_and_then_applied():
    assert "--null 'NA'" in read(table(["1", "NA"])).notes
    assert stored(["1", "NA"], nulls=["NA"]) == ["1", "null"]


def test_plain_text_earns_no_note():
    assert read(table(["1", "a", "b", "c", "d"])).notes == ""
    assert read(table(["2024-01-02", "10.0.0.1"])).notes == ""


@pytest.mark.parametrize("cell", ["$5", "5 %", "1,234.50", "1.234,50"])
def test_numbers_dressed_for_display_earn_a_note(cell):
    assert "plain digits" in read(table([cell])).notes


def test_booleans():
    assert stored(["true", "FALSE"]) == ["true", "false"]
    assert stored(["true", "1"]) == ['"true"', '"1"']


def test_decimal_commas_are_read_only_when_asked():
    assert "--decimal-comma" in read(table(["1,50"])).notes
    assert stored(["1,50", "2"], decimal_comma=True) == ["1.50", "2"]
    assert stored(["1,50", "1.234"], decimal_comma=True) == ['"1,50"', '"1.234"']


@pytest.mark.parametrize(
    ("kind", "cells", "expected"),
    [
        ("text", ["1", ""], ['"1"', '""']),
        (
            "number",
            ["007", "+1.50", "-.5", " 2. ", "00", ""],
            ["7", "1.50", "-0.5", "2", "0", "null"],
        ),
        ("boolean", ["1", "False"], ["true", "false"]),
        ("json", ["[1.10, {}]", ""], ["[1.10,{}]", "null"]),
    ],
)
def test_declared_types(kind, cells, expected):
    assert stored(cells, types={"v": kind}) == expected


@pytest.mark.parametrize(
    ("kind", "cell"),
    [
        ("number", "NA"),
        ("number", "."),
        ("boolean", "y"),
        ("json", "[1"),
        ("json", "[" * 65 + "]" * 65),
    ],
)
def test_a_cell_that_is_not_of_its_declared_type_is_a_bad_row(kind, cell):
    assert "Line 3: v is " in refused(table(["1", cell]), types={"v": kind})


def test_a_bad_row_has_no_say_in_the_types():
    assert read("id,v\na,1\n,total\n", policy=LENIENT).types == {"id": "text", "v": "number"}


def test_points_that_may_mark_thousands_need_a_decision():
    cells, number = ["1.234", "12.500", "7"], {"v": "number"}
    assert "may mark thousands: v ('1.234', line 2)" in refused(table(cells))
    assert stored(cells, types=number) == cells
    assert stored(cells, types=number, decimal_comma=True) == ["1234", "12500", "7"]


def test_only_whole_groups_are_read_as_thousands():
    options = {"types": {"v": "number"}, "decimal_comma": True}
    assert stored(["-1.234.567,50"], **options) == ["-1234567.50"]
    assert "not a number" in refused(table(["1.23"]), **options)


@pytest.mark.parametrize("proof", ["1.5", "0.125", "1234.567"])
def test_one_sure_decimal_point_settles_its_column(proof):
    assert read(table(["1.234"] * BATCH_ROWS + [proof])).notes == ""


def test_the_rest_of_the_file_has_a_say_in_what_points_mark():
    assert read("id,v\na,1.234\n").notes == ""
    assert "may mark thousands" in read("id;v;w\na;1.234;0.5\n").notes
    assert "may mark thousands" in refused("id;v;w;x\na;1.234;0.5;2,5\n")
