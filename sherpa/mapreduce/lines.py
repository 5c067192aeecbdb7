"""Cutting a stream of bytes between its lines."""

import sys
from collections.abc import Iterator
from typing import IO

from sherpa.mapreduce.errors import BadJob
from sherpa.model.limits import MIB

RECORD_BYTES = 64 * MIB


def whole_lines(stream: IO[bytes], about_bytes: int, within: int = sys.maxsize) -> Iterator[bytes]:
    """Batches of the lines that start within the next `within` bytes."""
    while within > 0 and (data := stream.read(min(about_bytes, within))):
        if not data.endswith(b"\n"):
            data += rest_of_line(stream)
        within -= len(data)
        yield data


def rest_of_line(stream: IO[bytes]) -> bytes:
    if len(rest := stream.readline(RECORD_BYTES)) == RECORD_BYTES:
        raise BadJob(f"A line is over {RECORD_BYTES // MIB} MiB long, or lines end in CR alone.")
    return rest
