"""One large file in and out over WebHDFS."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPResponse
from random import Random

from bench.dfs_client import webhdfs_url
from bench.errors import BenchError
from bench.processes import PATIENCE_SECONDS

# A file is this over and over. Its odd length makes every block differ from the others.
_PATTERN = memoryview(Random(0).randbytes(2**22 + 1))


def _pieces(size: int) -> Iterator[memoryview]:
    return (_PATTERN[: size - start] for start in range(0, size, len(_PATTERN)))


@contextmanager
def _reply(method: str, url: str, status: int, size: int = 0) -> Iterator[HTTPResponse]:
    _, _, address, target = url.split("/", 3)
    with closing(HTTPConnection(address, timeout=PATIENCE_SECONDS)) as connection:
        connection.request(method, f"/{target}", _pieces(size), {"Content-Length": str(size)})
        reply = connection.getresponse()
        if reply.status != status:
            raise BenchError(f"{method} {url} gave {reply.status}: {reply.read(500)!r}")
        yield reply


def _datanode_url(method: str, server: str, target: str) -> str:
    with _reply(method, webhdfs_url(server, target), 307) as reply:
        return reply.headers["Location"]


def write(server: str, path: str, size: int, replication: int) -> None:
    url = _datanode_url("PUT", server, f"{path}?op=CREATE&replication={replication}")
    with _reply("PUT", url, 201, size):
        pass


def read(server: str, path: str, size: int) -> None:
    """Checks only the length."""
    buffer = bytearray(2**20)
    with _reply("GET", _datanode_url("GET", server, f"{path}?op=OPEN"), 200) as reply:
        received = sum(iter(lambda: reply.readinto(buffer), 0))
    if received != size:
        raise BenchError(f"{server} gave {received:,} bytes of {path}, not {size:,}.")


def check(server: str, path: str, size: int) -> None:
    with _reply("GET", _datanode_url("GET", server, f"{path}?op=OPEN"), 200) as reply:
        # As bytes, because memoryviews are compared an item at a time.
        if any(reply.read(len(piece)) != bytes(piece) for piece in _pieces(size)) or reply.read(1):
            raise BenchError(f"{server} did not give back what was written to {path}.")
