"""CSV. A quoted field can hold line ends, so one pass over a file finds where it can be cut."""

import csv
import io
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import IO

from sherpa.dfs.client.places import Places
from sherpa.mapreduce.errors import BadJob
from sherpa.mapreduce.inputs.files import decoded, opened
from sherpa.mapreduce.inputs.splits import InputFile, Split
from sherpa.mapreduce.lines import RECORD_BYTES, rest_of_line, whole_lines
from sherpa.model.errors import excerpt
from sherpa.model.limits import KIB, MIB

_BOM = b"\xef\xbb\xbf"


class Table:
    def __init__(self, split: Split, delimiter: str | None, encoding: str) -> None:
        is_tsv = split.url.lower().removesuffix(".gz").endswith(".tsv")
        self._delimiter, self._encoding = delimiter or ("\t" if is_tsv else ","), encoding
        self._was_told = delimiter is not None
        # As for the csv module, a quote opens a field only at its start.
        inside = rb"[^%b\r\n]" % re.escape(self._delimiter.encode())
        field = rb'(?<!%b)"(?:[^"]++|"")*+"|(?<=%b)"' % (inside, inside)
        self._closed = re.compile(rb'(?:[^"]++|%b)*+' % field).match
        csv.field_size_limit(RECORD_BYTES)

    def survey(self, places: Places, file: InputFile, split_bytes: int) -> list[Split]:
        with opened(places, file.whole) as (stream, _):
            first = next(self._batches(stream, 64 * KIB, sys.maxsize, True), b"")
            header = self._header_in(first)
        cuts = [0]
        with opened(places, file.whole) as (stream, _):
            for wanted in file.cuts(split_bytes)[1:-1]:
                batches = self._batches(stream, MIB, wanted - cuts[-1], cuts == [0])
                cuts.append(cuts[-1] + sum(map(len, batches)))
        splits = file.split_at(sorted({*cuts, file.whole.end}))
        return [replace(split, header=header) for split in splits if header]

    def records(self, places: Places, split: Split, batch_bytes: int) -> Iterator[list[object]]:
        header, is_first = split.header, not split.start
        with opened(places, split) as (stream, within):
            for data in self._batches(stream, batch_bytes, within, is_first):
                rows, is_first = self._rows(data, is_first)[is_first:], False
                if ragged := next((row for row in rows if len(row) != len(header)), None):
                    raise BadJob(
                        f"The header has {len(header)} columns, and this row has {len(ragged)}: "
                        f"{excerpt(self._delimiter.join(ragged))}"
                    )
                yield [dict(zip(header, row, strict=False)) for row in rows]

    def _batches(
        self, stream: IO[bytes], size: int, within: int, is_first: bool
    ) -> Iterator[bytes]:
        """Each ends where a record does."""
        while data := next(whole_lines(stream, size, within), b""):
            pieces, rest = [data], data.removeprefix(_BOM) if is_first else data
            more_bytes = 0
            while (closed := self._closed(rest)) and closed.end() < len(rest):
                pieces.append(line := rest_of_line(stream))
                if not line or (more_bytes := more_bytes + len(line)) > RECORD_BYTES:
                    raise BadJob("A quoted field is never closed.")
                rest = b'"' + line  # it starts inside the field
            within, is_first = within - len(data) - more_bytes, False
            yield b"".join(pieces)

    def _rows(self, data: bytes, is_first: bool) -> list[list[str]]:
        text = decoded(data.removeprefix(_BOM) if is_first else data, self._encoding)
        try:
            reader = csv.reader(
                io.StringIO(text, newline=""), delimiter=self._delimiter, strict=True
            )
            return list(filter(None, reader))
        except csv.Error as error:
            line = text.splitlines()[reader.line_num - 1]
            raise BadJob(f"{excerpt(line)} is not valid CSV: {error}. Check --delimiter.") from None

    def _header_in(self, data: bytes) -> tuple[str, ...]:
        header = tuple(next(iter(self._rows(data, True)), ()))
        if len(header) == 1 and not self._was_told and re.search(r"[;,|\t]", header[0]):
            raise BadJob(f"The header {excerpt(header[0])} is one column. Give its --delimiter.")
        if len(set(header)) < len(header):
            raise BadJob(f"The header {excerpt(self._delimiter.join(header))} repeats a name.")
        return header
