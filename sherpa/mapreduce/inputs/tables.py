"""CSV. A quoted field can hold line ends, so one pass over a file finds where it can be cut."""

import csv
import io
import re
import sys
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import replace
from typing import IO

from sherpa.dfs.client.places import Places
from sherpa.mapreduce.errors import BadJob
from sherpa.mapreduce.inputs.files import decoded, opened
from sherpa.mapreduce.inputs.splits import InputFile, Split
from sherpa.mapreduce.lines import RECORD_BYTES, rest_of_line, whole_lines
from sherpa.model.errors import excerpt
from sherpa.model.limits import MIB


class Table:
    def __init__(self, delimiter: str, quoted: bool | None, encoding: str) -> None:
        self._delimiter, self._encoding, self._quoted = delimiter, encoding, quoted is not False
        # Many programs write tabs between fields and quote nothing.
        self._doubts_quotes = quoted is None and delimiter == "\t"
        # As for the csv module, a quote opens a field only at its start.
        inside = rb"[^%b\r\n]" % re.escape(delimiter.encode())
        field = rb'(?<!%b)"(?:[^"]++|"")*+"|(?<=%b)"' % (inside, inside)
        self._closed = re.compile(rb'(?:[^"]++|%b)*+' % field if self._quoted else rb"(?s).*").match
        csv.field_size_limit(RECORD_BYTES)

    def survey(self, places: Places, file: InputFile, split_bytes: int) -> list[Split]:
        with opened(places, file.whole) as (stream, _):
            header, header_bytes = self._header_in(stream)
        cuts = [0]
        with opened(places, file.whole) as (stream, _):
            for wanted in file.cuts(split_bytes)[1:-1]:
                within = max(wanted, header_bytes) - cuts[-1]
                batches = self._batches(stream, MIB, within, cuts == [0])
                cuts.append(cuts[-1] + sum(map(len, batches)))
        splits = file.split_at(sorted({*cuts, file.whole.end})) if header else []
        return [replace(split, header=header, delimiter=self._delimiter) for split in splits]

    def records(self, places: Places, split: Split, batch_bytes: int) -> Iterator[list[object]]:
        header, is_first = split.header, not split.start
        with opened(places, split) as (stream, within):
            within -= self._header_in(stream)[1] if is_first else 0
            for data in self._batches(stream, batch_bytes, within, is_first=False):
                rows = self._rows(data)
                if ragged := next((row for row in rows if len(row) != len(header)), None):
                    raise BadJob(
                        f"The header has {len(header)} columns, and this row has {len(ragged)}: "
                        f"{excerpt(self._delimiter.join(ragged))}. Is the header the first row?"
                    )
                yield [dict(zip(header, row, strict=False)) for row in rows]

    def _batches(
        self, stream: IO[bytes], size: int, within: int, is_first: bool
    ) -> Iterator[bytes]:
        """Each ends where a record does."""
        while data := next(whole_lines(stream, size, within), b""):
            pieces, rest = [data], data.removeprefix(BOM_UTF8) if is_first else data
            more_bytes = 0
            while (closed := self._closed(rest)) and closed.end() < len(rest):
                pieces.append(line := rest_of_line(stream))
                if not line or (more_bytes := more_bytes + len(line)) > RECORD_BYTES:
                    raise BadJob(
                        "A quoted field is never closed. If none is quoted, say --no-quotes."
                    )
                rest = b'"' + line  # it starts inside the field
            within, is_first = within - len(data) - more_bytes, False
            yield b"".join(pieces)

    def _rows(self, data: bytes) -> list[list[str]]:
        """But for lines that are blank."""
        text = decoded(data, self._encoding)
        reader = csv.reader(
            io.StringIO(text, newline=""),
            delimiter=self._delimiter,
            quoting=csv.QUOTE_MINIMAL if self._quoted else csv.QUOTE_NONE,
            strict=True,
        )
        try:
            rows = list(reader)
        except csv.Error as error:
            line = excerpt(text.splitlines()[reader.line_num - 1])
            raise BadJob(
                f"{line} is not valid CSV: {error}. Try --delimiter or --no-quotes."
            ) from None
        if self._doubts_quotes and len(rows) < reader.line_num:
            raise BadJob("Quotes join several lines into one row. Say --quotes or --no-quotes.")
        return [row for row in rows if row and (len(row) > 1 or not row[0].isspace())]

    def _header_in(self, stream: IO[bytes]) -> tuple[tuple[str, ...], int]:
        """And where it ends."""
        size = 0
        for data in self._batches(stream, 1, sys.maxsize, is_first=True):
            rows, size = self._rows(data if size else data.removeprefix(BOM_UTF8)), size + len(data)
            if len(rows) > 1:
                raise BadJob("The file's lines end in CR alone. Save it with LF or CRLF.")
            if rows:
                names = tuple(name.strip() or f"column {at}" for at, name in enumerate(rows[0], 1))
                if len(set(names)) < len(names):
                    raise BadJob(
                        f"The header {excerpt(self._delimiter.join(names))} repeats a name."
                    )
                return names, size
        return (), size


def delimiter_of(places: Places, split: Split) -> str:
    """The file name's, unless the first line has only another."""
    usual = "\t" if split.url.lower().removesuffix(".gz").endswith(".tsv") else ","
    with opened(places, split) as (stream, _):
        first = stream.read(MIB).removeprefix(BOM_UTF8).lstrip(b"\r\n").partition(b"\n")[0]
    found = [each for each in ",;\t|" if each.encode() in first]
    if usual in found or not found:
        return usual
    if len(found) > 1:
        raise BadJob(f"The header has {' and '.join(map(repr, found))}. Give its --delimiter.")
    return found[0]
