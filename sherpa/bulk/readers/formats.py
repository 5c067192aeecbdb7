"""Choosing a reader from the options, the file's name and its first characters."""

import re

from sherpa.bulk.readers.json_lines import looks_like_json_lines
from sherpa.bulk.readers.json_records import JsonReader
from sherpa.bulk.readers.options import Format, ReadOptions
from sherpa.bulk.readers.tabular import TabularReader
from sherpa.bulk.rows import BadFile, Reader
from sherpa.bulk.source import Source
from sherpa.model import limits

_SAMPLE_CHARS = limits.RECORD_BYTES + limits.KIB  # a whole first row, and the start of the next
_BY_SUFFIX: dict[str, Format] = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
}
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[\[{\]])')
_SQL_START = re.compile(r"\s*(-- \w+ dump|/\*M?!\d|INSERT INTO |(CREATE|DROP) TABLE )")


def open_reader(source: Source, options: ReadOptions) -> Reader:
    with source.text() as text:
        sample = text.read(_SAMPLE_CHARS)
    if not sample.strip():
        raise BadFile("The file is empty.")
    if "\0" in sample[:4]:
        raise BadFile("The file is not UTF-8 text. If it is UTF-16, pass --encoding utf-16-le.")
    chosen = options.format or guess_format(source.suffix, sample)
    if chosen not in ("json", "jsonl"):
        return TabularReader(source, options, chosen, sample)
    if options != ReadOptions(options.key, options.format):
        raise BadFile(
            "The file is JSON, which has its own names, types and nulls. Leave out --columns, "
            "--type, --null, --delimiter, --quote, --skip-lines and --decimal-comma."
        )
    if options.key is None and (chosen == "jsonl" or sample.lstrip().startswith("[")):
        raise BadFile("Name the field that holds each record's key: --key FIELD.")
    return JsonReader(source, options, per_line=chosen == "jsonl")


def guess_format(suffix: str, sample: str) -> Format:
    if _BY_SUFFIX.get(suffix) == "jsonl" and sample.lstrip().startswith("["):
        return "json"
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    if suffix == ".sql" or _SQL_START.match(sample):
        raise BadFile(
            "The file holds SQL statements, which Sherpa does not run. Dump the rows with "
            "`mysqldump --tab` or SELECT ... INTO OUTFILE, and import that text file with "
            "--format mysql --columns NAMES."
        )
    if suffix == ".json" or _JSON_START.match(sample):
        return "jsonl" if looks_like_json_lines(sample) else "json"
    return "csv"
