"""The archive's files. Each is compressed MessagePack, and appears whole. Every call blocks."""

import posixpath
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

import lz4.frame
import msgspec

from sherpa.dfs.client.places import Places, is_local
from sherpa.runtime.disk import sync_path

DRAFT = ".draft"


class Shelf(Protocol):
    def sizes(self, folder: str) -> dict[str, int]:
        """By name. Nothing, if there is no such folder."""

    def get(self, name: str) -> bytes: ...
    def put(self, name: str, data: bytes) -> None: ...
    def remove(self, name: str) -> None: ...


def store(shelf: Shelf, name: str, value: object) -> int:
    """Returns the file's size."""
    data: bytes = lz4.frame.compress(msgspec.msgpack.encode(value), content_checksum=True)
    shelf.put(name, data)
    return len(data)


def fetch(shelf: Shelf, name: str, kind: Any) -> Any:
    return unpacked(name, shelf.get(name), kind)


def unpacked(name: str, data: bytes, kind: Any) -> Any:
    try:
        return msgspec.msgpack.decode(lz4.frame.decompress(data), type=kind)
    except (RuntimeError, msgspec.DecodeError) as error:
        raise OSError(
            f"The archive's file {name} is damaged ({error}). Put back a good copy, or delete it "
            "to give up what it held."
        ) from None


class UrlShelf:
    def __init__(self, places: Places, url: str) -> None:
        self._fs, self._root = places.find(url)
        self._is_local = is_local(url)
        # The same in every folder, so that our failures leave no more than one there.
        self._draft = f".{secrets.token_hex(8)}{DRAFT}"

    def sizes(self, folder: str) -> dict[str, int]:
        found = self._listing(folder).items()
        return {name: size for name, size in found if not name.endswith(DRAFT)}

    def get(self, name: str) -> bytes:
        return bytes(self._fs.cat_file(f"{self._root}/{name}"))

    def put(self, name: str, data: bytes) -> None:
        path = f"{self._root}/{name}"
        draft = posixpath.join(folder := posixpath.dirname(path), self._draft)
        self._fs.pipe_file(draft, data)
        if self._is_local:
            sync_path(Path(draft))
        self._rename(draft, path)
        if self._is_local:
            sync_path(Path(folder))

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self._fs.rm(f"{self._root}/{name}", recursive=True)

    def _listing(self, folder: str) -> dict[str, int]:
        with suppress(FileNotFoundError):
            self._fs.invalidate_cache()
            found = self._fs.ls(f"{self._root}/{folder}", detail=True)
            return {posixpath.basename(each["name"].rstrip("/")): each["size"] for each in found}
        return {}

    def _rename(self, draft: str, path: str) -> None:
        self._fs.mv(draft, path)
