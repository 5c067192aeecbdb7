"""`dfs://` for fsspec."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any

from fsspec.callbacks import DEFAULT_CALLBACK
from fsspec.utils import isfilelike

from sherpa.dfs.client.files import ReadableFile, WritableFile
from sherpa.dfs.client.local_files import replacing
from sherpa.dfs.client.names import DfsNames, Info, of_a_file
from sherpa.dfs.client.transfers import Upload, download
from sherpa.model.limits import MIB

_MODES = {"wb": "overwrite", "xb": "create", "ab": "append"}
_LETTERS = {mode: letters for letters, mode in _MODES.items()}


class DfsFileSystem(DfsNames):
    def pieces_of(self, info: Info, start: int = 0, end: int | None = None) -> Iterator[bytes]:
        start, end, _ = slice(start, end).indices(of_a_file(info)["size"])
        return download(self.connection, info["name"], info["file_id"], start, end, self._near)

    def cat_file(
        self, path: str, start: int | None = None, end: int | None = None, **_: Any
    ) -> bytes:
        return b"".join(self.pieces_of(self.info(path), start or 0, end))

    def pipe_file(self, path: str, value: bytes, mode: str = "overwrite", **options: Any) -> None:
        with self.open(path, _LETTERS[mode], **options) as file:
            whole = memoryview(value).cast("B")
            for start in range(0, len(whole), file.blocksize):
                file.write(whole[start : start + file.blocksize])

    def cp_file(self, path1: str, path2: str, **_: Any) -> None:
        if (info := self.info(path1))["type"] == "directory":
            self.makedirs(path2, exist_ok=True)
            return
        like = {"replication": info["replication"], "block_bytes": info["block_bytes"]}
        with self.open(path2, "wb", **like) as file:
            for piece in self.pieces_of(info):
                file.write(piece)

    def put_file(
        self,
        lpath: str,
        rpath: str,
        callback: Any = DEFAULT_CALLBACK,
        mode: str = "overwrite",
        **options: Any,
    ) -> None:
        if Path(lpath).is_dir():
            self.makedirs(rpath, exist_ok=True)
            return
        with Path(lpath).open("rb") as source:
            callback.set_size(os.fstat(source.fileno()).st_size)
            self.put_stream(source, rpath, mode, callback, **options)

    def put_stream(
        self,
        source: IO[bytes],
        path: str,
        mode: str,
        callback: Any = DEFAULT_CALLBACK,
        **options: Any,
    ) -> None:
        """All or nothing. `mode` is create, overwrite or append."""
        with self.open(path, _LETTERS[mode], **options) as file:
            while piece := source.read(MIB):
                callback.relative_update(file.write(piece))

    def get_file(
        self,
        rpath: str,
        lpath: Any = None,
        callback: Any = DEFAULT_CALLBACK,
        outfile: Any = None,
        **_: Any,
    ) -> None:
        info = self.info(rpath)
        outfile = outfile or (lpath if isfilelike(lpath) else None)
        if info["type"] == "directory" and outfile is None:
            Path(lpath).mkdir(parents=True, exist_ok=True)
            return
        callback.set_size(info["size"])
        with ExitStack() as stack:
            outfile = outfile or stack.enter_context(replacing(Path(lpath)))
            for piece in self.pieces_of(info):
                outfile.write(piece)
                callback.relative_update(len(piece))

    def _open(
        self,
        path: str,
        mode: str = "rb",
        block_size: int | None = None,
        autocommit: bool = True,
        **options: Any,
    ) -> Any:
        if mode == "rb":
            return ReadableFile(self, of_a_file(self.info(path)), block_size=block_size, **options)
        if mode not in _MODES:
            raise ValueError(f"The mode {mode!r} is not one of rb, wb, xb and ab.")
        upload = self._upload(path, _MODES[mode], **options)
        return WritableFile(self, path, mode, upload, block_size=block_size, autocommit=autocommit)

    def _upload(
        self,
        path: str,
        mode: str,
        replication: int | None = None,
        block_bytes: int | None = None,
        **_: Any,
    ) -> Upload:
        settings = {"replication": replication, "blocksize": block_bytes}
        if mode == "append" and not self.exists(path):
            with suppress(FileExistsError):
                return Upload(self.connection, path, self._near, mode="create", **settings)
        return Upload(self.connection, path, self._near, mode=mode, **settings)
