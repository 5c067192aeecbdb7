import tracemalloc

import pytest

from sherpa.bulk.check import Policy
from sherpa.bulk.repeats import KeyLedger
from sherpa.bulk.template import KeyTemplate
from sherpa.model.errors import BadRequest
from tests.bulk.reading import read, refused


@pytest.mark.parametrize(
    ("template", "values", "key"),
    [
        ("first name", ["007"], "007"),
        ("{user}/{id:012d}", ["ann", "42"], "ann/000000000042"),
        ("{id:04}", ["12"], "0012"),
        ("{id:d}", [str(2**64 + 1)], str(2**64 + 1)),
        ("{x:023.2f}", [f"{2**64 + 1}.1"], f"{2**64 + 1}.10"),
        ("{code:_>4}", ["ab"], "__ab"),
        ("{{100%}}{0}", ["%s"], "{100%}%s"),
    ],
)
def test_templates(template, values, key):
    assert KeyTemplate(template).key(values) == key


@pytest.mark.parametrize(
    "template", ["", "{", "{}", "{{a}}", "{a!r}", "{a:q}", "{a:{b}}", "{a:0999999999999d}"]
)
def test_a_malformed_template_is_refused(template):
    with pytest.raises(BadRequest):
        KeyTemplate(template)


def test_dots_and_brackets_are_only_part_of_a_name():
    assert "Unknown column 'id.__class__'" in refused("id\nab\n", key="{id.__class__}")
    assert "Unknown column 'id[0]'" in refused("id\nab\n", key="{id[0]}")
    assert list(read("a.b\nx\n", key="{a.b}").records) == ["x"]


@pytest.mark.parametrize("value", ["1.5", "NA", "1_0"])
def test_a_value_that_does_not_fit_its_format_is_a_bad_row(value):
    assert "Line 2: The key's {id:04d} needs a whole" in refused(f"id\n{value}\n", key="{id:04d}")


@pytest.mark.parametrize(
    ("key", "values", "advice"),
    [
        ("u/{id}", ["9", "100"], "{id:03d}"),
        ("{id:02d}", ["9", "100"], "{id:03d}"),
        ("id", ["9.5", "10.25"], "{id:05.2f}"),
        ("{id:04d}", ["-1", "2"], "negative"),
    ],
)
def test_numbers_that_will_sort_as_text_are_pointed_out(key, values, advice):
    text = "\n".join(["id", *values])
    assert advice in read(text, key=key, ordered=True).notes
    assert read(text, key=key, ordered=False).notes == ""


def test_keys_that_sort_well_earn_no_advice():
    assert read("id\n9\n100\n", key="{id:03d}", ordered=True).notes == ""
    assert read("id\n9\n10\nx\n", ordered=True, types={"id": "text"}).notes == ""


def test_odd_keys_are_kept_and_pointed_out():
    loaded = read("id,n\na ,1\nTotal,1\n")
    assert list(loaded.records) == ["a ", "Total"]
    assert "'a ' (line 2)" in loaded.notes
    assert "(line 3) looks like a total" in loaded.notes


REPEATING = "id,v\n7,a\n8,b\n007,c\n7,d\n"


def test_repeats_are_found_among_finished_keys():
    message = refused(REPEATING, key="{id:d}")
    assert "Line 4: The key '7' is also on line 2." in message
    assert "Line 5: The key '7' is also on line 4." in message


@pytest.mark.parametrize(("keep", "value"), [("first", "a"), ("last", "d")])
def test_one_row_is_kept_for_a_repeated_key(keep, value):
    records = read(REPEATING, key="{id:d}", policy=Policy(repeats=keep)).records
    assert records == {"7": f'{{"id":"7","v":"{value}"}}', "8": '{"id":"8","v":"b"}'}


def test_a_long_list_of_problems_is_cut_to_the_earliest():
    rows = "".join(f"{number},x\n" for number in range(50))
    message = refused("id,v\n" + rows * 2 + "bad\n" * 5, policy=Policy(max_listed=2))
    assert "5 bad rows and 50 repeated keys" in message
    listed = [line.split()[1] for line in message.splitlines() if line.startswith("  Line")]
    assert listed == ["52:", "53:", "102:", "103:"]
    assert "and 51 more" in message


def test_skipping_every_row_is_a_failure():
    assert "No row is good" in refused("id,v\n1\n", policy=Policy(bad_rows="skip"))


def test_the_ledger_stays_small_whatever_the_keys():
    tracemalloc.start()
    try:
        ledger = KeyLedger()
        ledger.add(f"{number:01000d}" for number in range(20_000))
        assert list(ledger.repeats()) == []
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 32 * 20_000


@pytest.mark.parametrize(
    ("name", "text"), [("f.csv", "id\n1.0\n20.00\n"), ("f.json", '[{"id":1.0},{"id":20}]')]
)
def test_whole_numbers_saved_as_floats_are_pointed_out(name, text):
    assert "For '1', write '{id:d}' in --key" in read(text, name).notes
    assert "{id:02d}" in read(text, name, ordered=True).notes
    mended = read(text, name, key="{id:d}")
    assert (list(mended.records), mended.notes) == (["1", "20"], "")


def test_keys_with_real_fractions_earn_no_advice():
    assert read("id\n1.0\n1.1\n").notes == ""
