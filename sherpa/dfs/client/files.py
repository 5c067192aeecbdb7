"""Open files."""

import warnings
from io import BytesIO
from typing import Any

from fsspec.spec import AbstractBufferedFile

from sherpa.dfs.client.transfers import Upload
from sherpa.model.limits import MIB


class ReadableFile(AbstractBufferedFile):  # type: ignore[misc]
    DEFAULT_BLOCK_SIZE = 4 * MIB

    def __init__(self, fs: Any, info: dict[str, Any], **options: Any) -> None:
        self.details = info
        super().__init__(fs, info["name"], "rb", **options)

    def _fetch_range(self, start: int, end: int) -> bytes:
        return b"".join(self.fs.pieces_of(self.details, start, end))


class WritableFile(AbstractBufferedFile):  # type: ignore[misc]
    """Readers see nothing of what is written until `publish` or `close`."""

    DEFAULT_BLOCK_SIZE = 32 * MIB

    def __init__(self, fs: Any, path: str, mode: str, upload: Upload, **options: Any) -> None:
        super().__init__(fs, path, mode, **options)
        self._upload = upload
        self.loc = upload.length

    def publish(self) -> None:
        """Makes what has been written durable and visible. It stays if this process dies."""
        if self.closed:
            raise ValueError("I/O operation on closed file.")
        self._send("publish")
        self.buffer = BytesIO()

    def commit(self) -> None:
        self._upload.send(b"", "close")

    def discard(self) -> None:
        self.closed = True
        self._upload.abandon()

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error is None:
            self.close()
        else:
            self.discard()

    def __del__(self) -> None:
        if not self.closed:  # its writer may have failed halfway
            warnings.warn(f"{self.path} was never closed, so it is discarded.", RuntimeWarning, 1)
            self.discard()

    def _upload_chunk(self, final: bool = False) -> bool:
        self._send("close" if final and self.autocommit else "pause")
        return True

    def _send(self, then: str) -> None:
        try:
            self._upload.send(self.buffer.getvalue(), then)
        except BaseException:
            self.discard()
            raise
