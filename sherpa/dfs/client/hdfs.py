"""fsspec's WebHDFS client, made to notice failures. By itself it returns a datanode's error as a
file's contents, and takes a refused rename for a success."""

from typing import Any

from fsspec.implementations.webhdfs import WebHDFile, WebHDFS


class _CheckedFile(WebHDFile):  # type: ignore[misc]
    def _fetch_range(self, start: int, end: int) -> bytes:
        if (length := min(end, self.size) - start) <= 0:
            return b""
        data: bytes = self.fs._call("OPEN", path=self.path, offset=start, length=length).content
        if len(data) != length:
            raise OSError(f"{self.path} changed while it was being read.")
        return data


class CheckedWebHdfs(WebHDFS):  # type: ignore[misc]
    def _call(self, *arguments: Any, **parameters: Any) -> Any:
        try:
            return super()._call(*arguments, **parameters)
        except (RuntimeError, ValueError) as error:
            raise OSError(str(error)) from None

    def _open(
        self, path: str, mode: str = "rb", block_size: int | None = None, **options: Any
    ) -> Any:
        if mode != "rb":
            return super()._open(path, mode, block_size, **options)
        return _CheckedFile(
            self, path, mode=mode, tempdir=self.tempdir, autocommit=True, cache_type="none"
        )

    def mv(self, path1: str, path2: str, **_: Any) -> None:
        self._call("RENAME", "put", path1, destination=path2, renameoptions="NONE")
