"""Reading and writing a file's bytes, going on from where a failure left off."""

import errno
import secrets
import weakref
from collections.abc import Iterator
from contextlib import suppress
from threading import Event, Thread

import msgspec
from crc32c import crc32c
from urllib3 import BaseHTTPResponse

from sherpa.dfs.client.connection import Connection, failing_as_os_errors
from sherpa.dfs.client.failures import failure
from sherpa.dfs.client.settling import status_of
from sherpa.dfs.reports import Leased
from sherpa.model.limits import MIB

_READ_BYTES = MIB


def download(
    connection: Connection, path: str, file_id: int, start: int, end: int, near: str | None
) -> Iterator[bytes]:
    """Fails if the file is replaced meanwhile, and never joins parts of two."""
    failed: list[str] = []
    reply: BaseHTTPResponse | None = None

    def next_piece() -> bytes:
        nonlocal reply
        current, reply = reply, None
        current = current or connection.at_datanode(
            "GET", "OPEN", path, failed, offset=start, length=end - start, fileid=file_id, near=near
        )
        with failing_as_os_errors("A datanode"):
            if not (piece := current.read(min(_READ_BYTES, end - start))):
                raise failure("unavailable", f"A datanode stopped in the middle of {path}.")
        reply = current
        return piece

    try:
        while start < end:
            piece = connection.persistently(next_piece)
            start += len(piece)
            yield piece
    finally:
        if reply and start < end:
            reply.close()


class Upload:
    """It holds the file's lease, and sends pieces that can each be sent again."""

    def __init__(self, connection: Connection, path: str, near: str | None, **settings: object):
        self._connection, self._path, self._near = connection, path, near
        reply = connection.call("PUT", "LEASE", path, nonce=secrets.randbits(62) + 1, **settings)
        self._leased = leased = msgspec.json.decode(reply, type=Leased)
        self.length = self._published = leased.length
        self._checksum = 0  # of all that has been sent and not published
        self._ended = Event()
        weakref.finalize(self, self._ended.set)
        Thread(target=_renew, args=(connection, path, leased, self._ended), daemon=True).start()

    def send(self, data: bytes | memoryview, then: str) -> None:
        failed: list[str] = []
        piece = {
            "lease": self._leased.lease,
            "offset": self.length,
            "then": then,
            "near": self._near,
        }

        def attempt() -> None:
            self._connection.at_datanode(
                "POST", "WRITE", self._path, failed, data, **piece
            ).drain_conn()

        length, checksum = self.length + len(data), crc32c(data, self._checksum)
        try:
            self._connection.persistently(attempt)
        except OSError as error:
            refused = error.errno in (errno.ESTALE, errno.EINVAL)
            if not (refused and failed and self._was_published(length, checksum)):
                self.abandon()
                raise
        self.length, self._checksum = length, checksum
        if then != "pause":
            self._published, self._checksum = length, 0
        if then == "close":
            self._ended.set()

    def abandon(self) -> None:
        """Gives up what was not published."""
        if not self._ended.is_set():
            self._ended.set()
            with suppress(OSError):  # then the lease runs out
                self._connection.call("PUT", "RELEASE", self._path, lease=self._leased.lease)

    def _was_published(self, end: int, checksum: int) -> bool:
        """Whether a try whose reply was lost took effect. Another writer may have come since."""
        file_id, found = self._leased.file_id, 0
        with suppress(OSError):
            status = status_of(self._connection, self._path)
            if status.file_id == file_id and status.length >= end:
                for piece in download(
                    self._connection, self._path, file_id, self._published, end, self._near
                ):
                    found = crc32c(piece, found)
                return found == checksum
        return False


def _renew(connection: Connection, path: str, leased: Leased, ended: Event) -> None:
    while not ended.wait(leased.renew_seconds):
        with suppress(OSError):  # the writer finds out with its next piece
            connection.call("PUT", "RENEW", path, lease=leased.lease)
