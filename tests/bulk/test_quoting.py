import pytest

from sherpa.bulk.rows import BATCH_ROWS
from tests.bulk.reading import LENIENT, read, refused

INCHES = 'id\tname\n1\t"Big\n2\tBob\n3\t12"\n4\t"Q"\n'


@pytest.mark.parametrize("delimiter", "\t,;|")
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\n\n"])
def test_a_quote_that_swallows_rows_needs_a_decision(delimiter, line_end):
    text = INCHES.replace("\t", delimiter).replace("\n", line_end)
    assert "look like rows of their own" in refused(text, policy=LENIENT)
    assert list(read(text, quote="").records) == ["1", "2", "3", "4"]
    assert list(read(text, quote='"').records) == ["1", "4"]


@pytest.mark.parametrize(
    "text",
    [
        'id\ta\tb\n1\t"x\ty\n2\tx\t12"\n3\tx\ty\n',
        'id\ta\n1\t"x\n2\n3\ty\n4\t12"\n',
        'id\ta\n0\t"x\n' + "".join(f"{n}\ty\n" for n in range(1, BATCH_ROWS + 9)) + 'z\t12"\n',
    ],
    ids=["closed in another column", "a ragged row among them", "many rows"],
)
def test_swallowed_rows_are_never_skipped(text):
    assert refused(text, policy=LENIENT).startswith("Line 2: A quoted value starts here")


@pytest.mark.parametrize(
    "text",
    [
        'id,a\n1,"12 Main St\nSpringfield, IL"\n',
        'id,a,b\n1,"x\ny,z",w\n',
        'id\ta\n1\t"two\nlines"\n2\t"Q"\n',
        'id\ta\n1\t"Q"\n2\t"a\tb"\n',
        'id\ta\n1\t"Q"\n2\t"12"""\n',
        '"id"\t"a"\n1\t"Q"\n',
        'id,a\n1,"Q"\n',
        'id\ta\n1\t12"\n',
    ],
)
def test_ordinary_quoting_earns_no_word(text):
    assert read(text).notes == ""


def test_needless_quotes_among_tabs_are_pointed_out():
    text = 'id\ta\n1\tLow\n2\t"Heroes"\n'
    assert "'\"Heroes\"' (line 3)" in read(text).notes
    assert read(text, quote='"').notes == ""
    assert read(text, quote="").records["2"] == r'{"id":2,"a":"\"Heroes\""}'


def test_quotes_are_not_dropped_from_a_file_that_has_them_as_text():
    assert "line 3 has a quote as plain text" in refused('id\ta\n1\t"Heroes"\n2\t12" single\n')
