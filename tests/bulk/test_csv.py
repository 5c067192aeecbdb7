import pytest

from sherpa.bulk.rows import ROW_CHARS
from sherpa.model import limits
from tests.bulk.reading import LENIENT, read, refused

CLEAN = 'id,name,n\n1,Åse,1.50\n2,"Rao, Bo",7\n'
RECORDS = {"1": '{"id":1,"name":"Åse","n":1.50}', "2": '{"id":2,"name":"Rao, Bo","n":7}'}

AS_PEOPLE_SAVE_IT = {
    "clean": CLEAN,
    "semicolons": "id;name;n\n1;Åse;1.50\n2;Rao, Bo;7\n",
    "tabs": "id\tname\tn\n1\tÅse\t1.50\n2\tRao, Bo\t7\n",
    "pipes": "id|name|n\n1|Åse|1.50\n2|Rao, Bo|7\n",
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "title": "People, by id\nExported today,,\n\n" + CLEAN,
    "title that is the key's name": "id\n" + CLEAN,
    "comment": "# one, two, three, four\n" + CLEAN,
    "Excel's delimiter line": "sep=,\n" + CLEAN,
    "trailing delimiters": CLEAN.replace("\n", ",,\n"),
    "all quoted": '"id","name","n"\n"1","Åse","1.50"\n"2","Rao, Bo","7"\n',
    "spaces after commas": '"id", "name", "n"\n1, Åse, 1.50\n2, "Rao, Bo", 7\n',
    "padded names": CLEAN.replace("id,name", " id ,name "),
}


@pytest.mark.parametrize("form", AS_PEOPLE_SAVE_IT)
def test_loads_as_the_clean_file_does(form):
    assert read(AS_PEOPLE_SAVE_IT[form]).records == RECORDS


def test_a_skipped_title_is_mentioned():
    assert "Skipped 2 lines above the header" in read("People\n\n" + CLEAN).notes


def test_data_above_the_header_is_not_taken_for_a_title():
    text = "a,b,c\n" + CLEAN
    assert "--skip-lines 1" in refused(text)
    assert read(text, skip_lines=1).records == RECORDS


def test_a_value_equal_to_the_keys_name_is_not_the_header():
    assert list(read("id,note\n1,x\n2,id\n").records) == ["1", "2"]


def test_columns_name_a_file_without_a_header():
    body = CLEAN.partition("\n")[2]
    assert "--columns" in refused(body)
    assert read(body, columns=["id", "name", "n"]).records == RECORDS
    assert "--skip-lines 1" in refused(CLEAN, columns=["id", "name", "n"])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CLEAN, {"key": "nmae"}, "Did you mean 'name'?"),
        ("Title\n" + CLEAN + "1,2,3,4,5\n", {"key": "nmae"}, "Line 2 was taken as the header"),
        (CLEAN, {"key": "ID"}, "write 'id'"),
        (CLEAN, {"key": None}, "The columns: 'id', 'name', 'n'"),
        (CLEAN, {"types": {"nam": "text"}}, "Unknown column 'nam'"),
        ("id,a,a\n1,2,3\n", {}, "Line 1: 2 columns are named 'a'"),
        (",id\n0,a\n", {}, "Line 2: Column 1 has a value but no name"),
        (" \n\n", {}, "The file is empty"),
    ],
)
def test_a_header_that_does_not_fit_is_explained(text, options, message):
    assert message in refused(text, **options)


def test_bad_rows_are_reported_with_the_line_they_start_on():
    text = 'Title\nid,a\n1,"two\nlines"\n\n2\n3,x,\n,x\nid,a\n4,"x"y\n5,ok\n'
    loaded = read(text, policy=LENIENT)
    assert loaded.records == {"1": '{"id":1,"a":"two\\nlines"}', "5": '{"id":5,"a":"ok"}'}
    causes = {6: "1 value for 2", 7: "3 values", 8: "key is empty", 9: "repeats", 10: "quote"}
    assert [problem.line for problem in loaded.problems] == list(causes)
    assert all(causes[problem.line] in problem.message for problem in loaded.problems)


def test_an_open_quote_is_never_skipped_since_it_swallows_good_rows():
    assert refused('id,a\n1,"x\n2,y\n3,z\n', policy=LENIENT).startswith("Line 2: A quoted value")


def test_quotes_can_be_plain_text():
    text = 'id\ta\n1\t"Al" Y\n'
    assert "--quote none" in refused(text, "f.tsv")
    assert read(text, "f.tsv", quote="").records == {"1": r'{"id":1,"a":"\"Al\" Y"}'}


def test_a_record_may_fill_the_limit_but_not_pass_it():
    room = limits.RECORD_BYTES - len('{"id":"k","a":""}')
    assert len(read(f"id,a\nk,{'x' * room}\n").records["k"]) == limits.RECORD_BYTES
    assert "Line 2: The record would be 1,048,577" in refused(f"id,a\nk,{'x' * room}y\n")
    assert "Line 2: The record would be" in refused("id,a\nk," + "\x01" * (room // 5))


@pytest.mark.parametrize("piece", ["x", '"a\n",'])
def test_an_endless_row_is_not_gathered(piece):
    assert "Line 3: The row is over" in refused("id,a\n1,x\n" + piece * (ROW_CHARS + 1))
