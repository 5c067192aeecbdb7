"""A split's records, a batch at a time, whatever its format."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from sherpa.dfs.client.places import Places
from sherpa.mapreduce.errors import BadJob
from sherpa.mapreduce.inputs import parquet
from sherpa.mapreduce.inputs.files import decoded, opened
from sherpa.mapreduce.inputs.splits import InputFile, Split
from sherpa.mapreduce.inputs.tables import Table, delimiter_of
from sherpa.mapreduce.lines import whole_lines
from sherpa.model.errors import excerpt

_decode = msgspec.json.Decoder().decode


@dataclass(frozen=True)
class Reading:
    encoding: str = "utf-8"
    delimiter: str | None = None
    quoted: bool | None = None

    def survey(self, places: Places, file: InputFile, split_bytes: int) -> list[Split]:
        """For the formats that cannot be cut at any line."""
        if file.whole.format == "parquet":
            return parquet.survey(places, file, split_bytes)
        delimiter = self.delimiter or delimiter_of(places, file.whole)
        return Table(delimiter, self.quoted, self.encoding).survey(places, file, split_bytes)

    def records(self, places: Places, split: Split, batch_bytes: int) -> Iterator[list[Any]]:
        if split.format == "parquet":
            return parquet.records(places, split, batch_bytes)
        if split.format == "csv":
            return Table(split.delimiter, self.quoted, self.encoding).records(
                places, split, batch_bytes
            )
        texts = (decoded(data, self.encoding) for data in raw_lines(places, split, batch_bytes))
        lines = (text.split("\n")[:-1] for text in texts)
        return lines if split.format == "text" else map(_values_in, lines)


def raw_lines(places: Places, split: Split, batch_bytes: int) -> Iterator[bytes]:
    """As in Hadoop, a line ends in LF, CRLF or CR. Here each is given an LF."""
    mark = b"" if split.start else BOM_UTF8
    with opened(places, split) as (stream, within):
        for data in whole_lines(stream, batch_bytes, within):
            data, mark = data.removeprefix(mark), b""
            if b"\r" in data:
                data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            if data:
                yield data if data.endswith(b"\n") else data + b"\n"


def _values_in(lines: list[str]) -> list[Any]:
    values = []
    for line in lines:
        try:
            values.append(_decode(line))
        except (msgspec.DecodeError, RecursionError) as error:
            if line.strip():
                raise BadJob(f"The line {excerpt(line)} is not one JSON value: {error}") from None
    return values
