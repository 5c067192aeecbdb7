import gzip

import pytest

from sherpa.bulk.rows import BadFile
from sherpa.bulk.source import Source
from tests.bulk.reading import read, refused, zipped

CSV = "id,a\n1,é\n"
RECORDS = {"1": '{"id":1,"a":"é"}'}


def test_gzip_is_known_by_its_content_and_may_be_in_pieces():
    data = gzip.compress(b"id,a\n") + gzip.compress("1,é\n".encode())
    assert read(data, "f.csv.gz").records == read(data, "f").records == RECORDS


def test_a_zip_from_macos():
    members = {"d/": "", "d/f.csv": CSV, "d/.DS_Store": "x", "__MACOSX/d/._f.csv": "x"}
    assert read(zipped(members), "f.zip").records == RECORDS


def test_a_zip_of_several_files_needs_a_choice():
    data = zipped({"a.csv": CSV, "b.jsonl": '{"id":2}'})
    assert "'a.csv', 'b.jsonl'. Pick one with --member" in refused(data, "f.zip")
    assert list(read(data, "f.zip", source={"member": "b.jsonl"}).records) == ["2"]
    assert "Did you mean 'a.csv'" in refused(data, "f.zip", source={"member": "a.cvs"})


@pytest.mark.parametrize("data", [gzip.compress(CSV.encode()), zipped({"f.csv": CSV})], ids=len)
def test_an_archive_cut_short_is_refused(data):
    assert "damaged or cut short" in refused(data[:-6], "f")


@pytest.mark.parametrize(("name", "mend"), [("f.xlsx", "Save it as CSV"), ("f.tar.gz", "Unpack")])
def test_other_formats_are_named(name, mend):
    assert mend in refused(CSV, name)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_are_read_only_when_named(encoding):
    data = CSV.encode(encoding)
    assert "--encoding" in refused(data)
    assert read(data, source={"encoding": encoding}).records == RECORDS


def test_a_stray_byte_is_reported_with_its_line():
    rows = b"".join(b"%d,%s\r\n" % (number, b"x" * 300) for number in range(5000))
    assert refused(b"id,a\r\n" + rows + b"x,\xe9\r\n").startswith("Line 5002: This is not utf-8")


@pytest.mark.parametrize("encoding", ["klingon", "hex"])
def test_an_unknown_encoding(encoding):
    assert "Unknown encoding" in refused(CSV, source={"encoding": encoding})


def test_a_file_that_is_still_being_written_is_noticed(tmp_path):
    path = tmp_path / "f.csv"
    path.write_text("id\n1\n")
    with path.open("rb") as file:
        source = Source(file, path.name)
        source.check_unchanged()
        path.write_text("id\n1\n2\n")
        with pytest.raises(BadFile, match="changed while"):
            source.check_unchanged()
