import pytest

from tests.bulk.reading import LENIENT, read, refused

RECORDS = {"1": '{"id":1,"name":"A"}', "2": '{"id":2,"name":"B"}'}


@pytest.mark.parametrize(
    "again", ["id,name", "\ufeffid,name", '\ufeff"id","name"', "id,name ", " id , name", "ID,Name"]
)
def test_a_repeated_header_is_a_bad_row_however_it_is_spelled(again):
    text = f"id,name\n1,A\n{again}\n2,B\n"
    assert "Line 3: The row repeats the columns' names." in refused(text)
    assert read(text, policy=LENIENT).records == RECORDS


def test_a_renamed_header_is_known_when_it_comes_again():
    text = "no,who\n1,A\nno,who\n2,B\n"
    assert "Line 3: The row repeats" in refused(text, columns=["id", "name"], skip_lines=1)


def test_joined_files_without_headers_lose_their_byte_order_marks():
    assert read("\ufeff1,A\n\ufeff2,B\n", columns=["id", "name"]).records == RECORDS


def test_a_byte_order_mark_inside_a_value_is_kept():
    assert "\ufeff" in read('id,a\n1,"x\n\ufeffy"\n').records["1"]


@pytest.mark.parametrize("header", ["id,nm", "ID,name", "no,who", "id,2024"])
def test_columns_do_not_turn_a_header_into_a_record(header):
    text, names = f"{header}\n1,A\n2,B\n", ["id", "name"]
    assert "--skip-lines 1 to leave it out" in refused(text, columns=names, policy=LENIENT)
    assert read(text, columns=names, skip_lines=1).records == RECORDS


def test_a_first_row_that_looks_like_a_header_can_be_kept():
    assert list(read("a,x\nb,1\n", columns=["id", "v"], skip_lines=0).records) == ["a", "b"]


@pytest.mark.parametrize("text", ["a,x\nb,y\n", "a,NA\nb,1\n", "1,x\n2,3\n", "1,v\n2,w\n"])
def test_an_ordinary_first_row_is_not_taken_for_a_header(text):
    assert len(read(text, columns=["id", "v"]).records) == 2


def test_a_later_header_in_another_order_stops_the_import():
    assert "Line 3 names the columns in another order" in refused("id,name\n1,A\nname,id\nB,2\n")
