"""Lines that carry their own key: {"key", "fields"}, or Hadoop's key, tab and JSON."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Literal

import msgspec
from msgspec import Raw

from sherpa.bulk.rows import Batch, Problem, Row, check_size
from sherpa.bulk.stored import RawRecord
from sherpa.model.errors import BadRequest, SherpaError, excerpt
from sherpa.model.keys import checked_key
from sherpa.model.values import (
    Fields,
    check_nesting,
    compact_object,
    distinct_members,
    is_number,
    too_deep,
)

type Style = Literal["objects", "tabs"]

_NEEDS_KEY = "If the file's rows are not keys with their fields, name the key's column with --key."
_ABSENT = Raw()


class _Line(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    key: Raw
    fields: Raw
    # What `sherpa scan` adds. The store makes its own.
    version: Raw = _ABSENT
    master: Raw = _ABSENT
    sequence: Raw = _ABSENT


class _PlainLine(msgspec.Struct, gc=False):
    key: str
    fields: Fields


_decode_plain_lines = msgspec.json.Decoder(_PlainLine).decode_lines
_encode_lines = msgspec.json.Encoder().encode_lines
_decode_line = msgspec.json.Decoder(_Line).decode
_decode_text = msgspec.json.Decoder(str).decode
_format, _encode = msgspec.json.format, msgspec.json.Encoder().encode


def style_of(start: bytes, is_part: bool) -> Style | None:
    """From a file's first lines, of which some may be bad. None if it is not such a file."""
    lines = list(filter(bytes.strip, start.removeprefix(BOM_UTF8).splitlines()))[:10]
    if not lines or any(_parses(_from_object, line) for line in lines):
        return "objects"
    if any(_parses(_from_tab, line) for line in lines[:1]):
        return "tabs"
    if lines[0].startswith((b'{"key":', b'{"fields":')) and b'"fields":' in lines[0]:
        return "objects"
    return ("objects" if lines[0].startswith(b"{") else "tabs") if is_part else None


class PairReader:
    def __init__(self, style: Style) -> None:
        self._parse = _from_object if style == "objects" else _from_tab
        self.lines = 0

    def read(self, chunks: Iterable[bytes]) -> Iterator[Batch]:
        """Each chunk is whole lines."""
        for chunk in chunks:
            if rows := _plain_rows(chunk, self.lines + 1) if self._parse is _from_object else None:
                self.lines += len(rows)
                yield Batch(rows)
            else:
                yield self._line_by_line(chunk)

    def _line_by_line(self, chunk: bytes) -> Batch:
        batch, lines, is_ascii = Batch(), chunk.splitlines(), chunk.isascii()
        for number, line in enumerate(lines, self.lines + 1):
            try:
                key, fields = self._parse(line if is_ascii else _checked_text(line))
                batch.rows.append(Row(number, key, (), fields))
            except (SherpaError, msgspec.DecodeError, RecursionError) as error:
                if line.removeprefix(BOM_UTF8).strip():
                    batch.problems.append(Problem(number, _explained(error, line)))
        self.lines += len(lines)
        return batch


def checked_fields(compact: bytes) -> bytes:
    """Refuses what the store would."""
    if not compact.startswith(b"{"):
        raise BadRequest('"fields" must be a JSON object.')
    check_size(compact)
    check_nesting(compact)
    distinct_members(compact, "the record")
    return compact


def _from_object(line: bytes) -> tuple[str, bytes]:
    record = _decode_line(compact := _format(line, indent=-1))
    if len(_encode(record)) != len(compact):
        distinct_members(compact, "the line")
    if (given := bytes(record.key)).startswith(b'"'):
        key = _decode_text(given)
    elif is_number(given):
        key = given.decode()
    else:
        raise BadRequest(f"The key {excerpt(given.decode())} is not text or a number.")
    checked_key(key.encode())
    return key, checked_fields(bytes(record.fields))


def _plain_rows(chunk: bytes, first_line: int) -> list[Row] | None:
    """What jobs and exports write takes one parse: if lines are just what is made of them, then
    they have no other member, and no name twice. None if any needs a closer look."""
    with suppress(ValueError, RecursionError, SherpaError):
        if not chunk.startswith(b'{"key":"'):  # most writers of JSON put spaces in it
            chunk = b"".join([b"%b\n" % _format(line, indent=-1) for line in chunk.splitlines()])
        lines = _decode_plain_lines(chunk)
        rows = [
            Row(number, line.key, (), compact_object(line.fields))
            for number, line in enumerate(lines, first_line)
        ]
        if _encode_lines([RawRecord(row.key, Raw(row.fields)) for row in rows]) != chunk:
            return None
        if not chunk.isascii():
            chunk.decode()
        keys = [line.key.encode() for line in lines]
        for key in min(keys, key=len), max(keys, key=len):
            checked_key(key)
        check_size(max([row.fields for row in rows], key=len))
        return rows
    return None


def _from_tab(line: bytes) -> tuple[str, bytes]:
    key, tab, value = line.partition(b"\t")
    if not tab:
        raise BadRequest(f"There is no tab between a key and its JSON. {_NEEDS_KEY}")
    compact = _format(value, indent=-1)
    # As in a job's JSON Lines, so that both of its formats load alike.
    fields = compact if compact.startswith(b"{") else b'{"value":%b}' % compact
    return checked_key(key).decode(), checked_fields(fields)


def _checked_text(line: bytes) -> bytes:
    try:
        line.decode()
    except UnicodeDecodeError:
        raise BadRequest("This is not UTF-8 text. Name the file's --encoding.") from None
    return line.removeprefix(BOM_UTF8)  # joined files have marks between their records


def _parses(parse: Callable[[bytes], object], line: bytes) -> bool:
    try:
        parse(_checked_text(line))
    except SherpaError, msgspec.DecodeError, RecursionError:
        return False
    return True


def _explained(error: Exception, line: bytes) -> str:
    if isinstance(error, msgspec.ValidationError):
        return f'This is not {{"key": ..., "fields": ...}}: {error!s:.200}. {_NEEDS_KEY}'
    if isinstance(error, msgspec.DecodeError):
        return f"{excerpt(line.decode(errors='replace'))} does not hold valid JSON: {error}."
    return str(too_deep() if isinstance(error, RecursionError) else error)
