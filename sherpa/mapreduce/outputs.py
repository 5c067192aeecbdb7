"""Writing one part of a job's output."""

import gzip
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from sherpa.mapreduce.counters import count
from sherpa.mapreduce.errors import BadJob
from sherpa.mapreduce.steps import Batches, Pair, key_of, value_of
from sherpa.model.errors import excerpt

OutputFormat = Literal["jsonl", "text"]

_GZIP_LEVEL = 3
_encoder = msgspec.json.Encoder(decimal_format="number")


class _Line(msgspec.Struct, gc=False):
    key: Any
    fields: dict[str, Any]


@dataclass(frozen=True)
class Writing:
    format: OutputFormat = "jsonl"
    gzip: bool = False

    def part_name(self, number: int) -> str:
        return f"part-{number:05}{'.jsonl' * (self.format == 'jsonl')}{'.gz' * self.gzip}"

    def write(self, batches: Batches, file: Any) -> None:
        with packed(file, self.gzip) as out:
            for pairs in filter(None, batches):
                try:
                    data = _json_lines(pairs) if self.format == "jsonl" else _text_lines(pairs)
                except (TypeError, ValueError, RecursionError) as error:
                    raise BadJob(f"A result cannot be written as {self.format}: {error}") from None
                out.write(data)
                count("records out", len(pairs))


def packed(file: Any, gzipped: bool) -> AbstractContextManager[Any]:
    return gzip.GzipFile("", "wb", _GZIP_LEVEL, file, 0) if gzipped else nullcontext(file)


def _json_lines(pairs: list[Pair]) -> bytes:
    lines = [_Line(key, v if isinstance(v, dict) else {"value": v}) for key, v in pairs]
    return _encoder.encode_lines(lines)


def _text_lines(pairs: list[Pair]) -> bytes:
    keys = list(map(key_of, pairs))
    if set(map(type, map(value_of, pairs))) == {type(None)} and set(map(type, keys)) == {str}:
        data = "\n".join([*keys, ""]).encode()
    else:
        data = b"".join([_text_line(key, value) for key, value in pairs])
    if data.count(b"\n") != len(pairs) or b"\r" in data:
        broken = next(
            line for pair in pairs if (line := _text_line(*pair)).splitlines()[1:] or b"\r" in line
        )
        raise ValueError(f"{excerpt(broken.decode(errors='replace'))} has a line end in it")
    return data


def _text_line(key: Any, value: Any) -> bytes:
    if value is None:
        return b"%b\n" % _text_of(key)
    if b"\t" in (start := _text_of(key)):
        raise ValueError(f"the key {excerpt(start.decode(errors='replace'))} has a tab in it")
    return b"%b\t%b\n" % (start, _text_of(value))


def _text_of(value: Any) -> bytes:
    if isinstance(value, bytes):
        return value
    return value.encode() if isinstance(value, str) else _encoder.encode(value)
