"""The archive's files. Each is compressed MessagePack, and appears whole. Every call blocks."""

import posixpath
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

import lz4.frame
import msgspec

from sherpa.dfs.client.places import Places, is_local
from sherpa.runtime.disk import sync_path

_DRAFT = ".draft"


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

    def sizes(self, folder: str) -> dict[str, int]:
        with suppress(FileNotFoundError):
            self._fs.invalidate_cache()
            found = self._fs.ls(f"{self._root}/{folder}", detail=True)
            named = ((posixpath.basename(each["name"].rstrip("/")), each["size"]) for each in found)
            return {name: size for name, size in named if not name.endswith(_DRAFT)}
        return {}

    def get(self, name: str) -> bytes:
        return bytes(self._fs.cat_file(f"{self._root}/{name}"))

    def put(self, name: str, data: bytes) -> None:
        # One name for every draft in a folder, so that a crash leaves no more than one.
        path = f"{self._root}/{name}"
        draft = posixpath.join(folder := posixpath.dirname(path), _DRAFT)
        self._fs.pipe_file(draft, data)
        if self._is_local:
            sync_path(Path(draft))
        self._fs.mv(draft, path)
        if self._is_local:
            sync_path(Path(folder))

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self._fs.rm(f"{self._root}/{name}", recursive=True)
