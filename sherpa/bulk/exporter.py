"""One export, from a table to a directory that is whole or absent, as a job's output is."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, groupby
from typing import IO, Literal

import msgspec

from sherpa.bulk.importer import Progress
from sherpa.bulk.parquet import require_pyarrow
from sherpa.bulk.parquet.columns import Column, Survey
from sherpa.bulk.stored import RawRecord, pages_of
from sherpa.client.blocking import Table
from sherpa.dfs.client.places import Places, without_password
from sherpa.mapreduce.history import new_id
from sherpa.mapreduce.outputs import packed
from sherpa.mapreduce.staging import Staging
from sherpa.model.limits import KIB, MIB
from sherpa.model.values import split_fields

ExportFormat = Literal["jsonl", "jsonl.gz", "parquet"]

PART_BYTES = 256 * MIB  # of records, before they are compressed
_PAGE_BYTES = 64 * KIB
_encode_lines = msgspec.json.Encoder().encode_lines
_decode_line = msgspec.json.Decoder(RawRecord).decode


class Exported(msgspec.Struct):
    table: str
    url: str
    format: ExportFormat
    records: int = 0
    parts: int = 0


def export_records(
    table: Table,
    places: Places,
    url: str,
    format: ExportFormat = "jsonl",
    progress: Progress = lambda stage, fraction: None,
) -> Exported:
    summary = Exported(table.name, without_password(url), format)
    about = table.describe()
    expected = sum(shard.records or 0 for shard in table.shards())
    staging, parts = Staging(places, url, new_id()), dict[str, str]()

    def scanned() -> Iterator[list[RawRecord]]:
        for page in pages_of(table):
            summary.records += len(page)
            progress("Reading", summary.records / max(expected, 1))
            yield page

    with ExitStack() as stack:
        pages, columns = scanned(), None
        if format == "parquet":
            require_pyarrow()
            columns, pages = _surveyed(pages, stack.enter_context(tempfile.TemporaryFile()))
        stack.callback(staging.clear)
        staging.begin()
        for number, some in enumerate(_in_parts(pages)):
            name = f"part-{number:05}.{format}"
            parts[name] = f"{staging.url}/{name}"
            with places.open(parts[name], "wb") as file:
                if columns is None:
                    _write_lines(file, some, gzipped=format == "jsonl.gz")
                else:
                    from sherpa.bulk.parquet.writing import write_parquet  # needs pyarrow

                    write_parquet(file, chain.from_iterable(some), columns)
        staging.commit(parts, kind=about.kind, consistency=about.consistency)
    summary.parts = len(parts)
    return summary


def _surveyed(
    pages: Iterable[list[RawRecord]], copy: IO[bytes]
) -> tuple[list[Column], Iterator[list[RawRecord]]]:
    """Columns depend on every record, and a second scan could find other records."""
    survey = Survey()
    for page in pages:
        copy.write(_encode_lines(page))
        for record in page:
            survey.see(split_fields(record.fields))
    copy.seek(0)
    again = (
        list(map(_decode_line, lines)) for lines in iter(lambda: copy.readlines(_PAGE_BYTES), [])
    )
    return survey.columns(), again


def _in_parts(pages: Iterable[list[RawRecord]]) -> Iterator[Iterator[list[RawRecord]]]:
    """At least one, so that even an empty table has a file to query."""
    size = 0

    def part_of(page: list[RawRecord]) -> int:
        nonlocal size
        part = size // PART_BYTES
        size += sum([len(record.key) + len(record.fields) for record in page])
        return part

    return (some for _, some in groupby(chain([[]], filter(None, pages)), part_of))


def _write_lines(file: IO[bytes], pages: Iterable[list[RawRecord]], gzipped: bool) -> None:
    with packed(file, gzipped) as out:
        for page in pages:
            out.write(_encode_lines(page))
