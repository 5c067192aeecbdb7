"""A split's bytes."""

import gzip
import io
import sys
import zlib
from collections.abc import Buffer, Iterator
from contextlib import contextmanager
from typing import IO, Any, cast

from sherpa.dfs.client.places import Places
from sherpa.mapreduce.errors import BadJob
from sherpa.mapreduce.inputs.splits import Split
from sherpa.mapreduce.lines import rest_of_line
from sherpa.model.limits import MIB


class _Raw(io.RawIOBase):
    """fsspec's files have no `readline` with a limit."""

    def __init__(self, file: Any) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer) -> int:
        return int(self._file.readinto(buffer))


@contextmanager
def opened(places: Places, split: Split) -> Iterator[tuple[IO[bytes], int]]:
    """The stream at the split's first line, and within how many bytes its other lines start."""
    with places.open(split.url, "rb", cache_type="none") as file:
        file.seek(max(split.start - 1, 0))
        stream = io.BufferedReader(_Raw(file), MIB)
        if split.is_gzipped:
            try:
                yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)), sys.maxsize
            except (EOFError, zlib.error, gzip.BadGzipFile) as error:
                raise BadJob(f"The gzip file is damaged or cut short ({error}).") from None
        elif split.start:
            yield stream, split.end - split.start + 1 - len(rest_of_line(stream))
        elif stream.peek(2).startswith(b"\x1f\x8b"):
            raise BadJob("The file is gzipped. End its name with .gz.")
        else:
            yield stream, split.end


def decoded(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        around = data[max(error.start - 40, 0) : error.end + 40]
        raise BadJob(f"{around!r} is not {encoding} text. Name its --encoding.") from None
