"""The half of the fsspec file system that deals in names, and needs only the namenode."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from glob import has_magic
from typing import Any

import msgspec
from fsspec import AbstractFileSystem
from fsspec.utils import stringify_path

from sherpa.client.fronts import Urls
from sherpa.client.trust import CaFile
from sherpa.dfs.client import settling
from sherpa.dfs.client.connection import Connection
from sherpa.dfs.client.failures import failure
from sherpa.dfs.client.settling import status_of
from sherpa.dfs.reports import BlockLocation, ContentSummary, FileStatus

type Info = dict[str, Any]


class _Page(msgspec.Struct, rename="camel"):
    partial_listing: dict[str, dict[str, list[FileStatus]]]
    remaining_entries: int


class DfsNames(AbstractFileSystem):  # type: ignore[misc]
    protocol = "dfs"
    root_marker = "/"

    def __init__(
        self,
        cluster: Urls = None,
        token: str | None = None,
        *,
        ca_file: CaFile = None,
        near: str | None = None,
        retry_seconds: float = 30.0,
        **options: Any,
    ) -> None:
        """`cluster` is its URLs, or its namenodes'. It, `token` and `ca_file` are as for `Client`.
        `near` names the datanode beside this process."""
        super().__init__(**options)
        self.connection = Connection(cluster, token, ca_file, retry_seconds)
        self._near = near

    @staticmethod
    def normal(path: str) -> str:
        names = str(stringify_path(path)).removeprefix("dfs://").split("/")
        return "/" + "/".join(name for name in names if name not in ("", "."))

    @classmethod
    def _strip_protocol(cls, path: Any) -> Any:
        return list(map(cls.normal, path)) if isinstance(path, list) else cls.normal(path)

    def info(self, path: str, **_: Any) -> Info:
        path = self.normal(path)
        return _info_of(path, status_of(self.connection, path))

    def ls(self, path: str, detail: bool = True, **_: Any) -> list[Any]:
        return [info if detail else info["name"] for info in self.entries(path)]

    def entries(self, path: str) -> Iterator[Info]:
        """As `ls`, a page at a time."""
        path, after = self.normal(path), None
        while True:
            reply = self.connection.get(
                dict[str, _Page], "LISTSTATUS_BATCH", path, startafter=after
            )
            page = reply["DirectoryListing"]
            for status in page.partial_listing["FileStatuses"]["FileStatus"]:
                after = status.path_suffix
                yield _info_of(posixpath.join(path, after) if after else path, status)
            if not page.remaining_entries:
                return

    # fsspec's own versions of these take any failure for an absent file.

    def exists(self, path: str, **_: Any) -> bool:
        return self._type_of(path) is not None

    def isdir(self, path: str) -> bool:
        return self._type_of(path) == "directory"

    def isfile(self, path: str) -> bool:
        return self._type_of(path) == "file"

    def walk(self, path: str, *arguments: Any, **options: Any) -> Any:
        return super().walk(path, *arguments, **{"on_error": _unless_absent} | options)

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(self.info(path)["mtime"], UTC)

    def summary(self, path: str) -> ContentSummary:
        reply = self._get(dict[str, ContentSummary], "GETCONTENTSUMMARY", path)
        return reply["ContentSummary"]

    def block_locations(self, path: str) -> list[BlockLocation]:
        reply = self._get(dict[str, dict[str, list[BlockLocation]]], "GETFILEBLOCKLOCATIONS", path)
        return reply["BlockLocations"]["BlockLocation"]

    def mkdir(self, path: str, create_parents: bool = True, **_: Any) -> None:
        if not create_parents:
            self.info(self._parent(path))
        self.makedirs(path)

    def makedirs(self, path: str, exist_ok: bool = False) -> None:
        if not exist_ok and self.exists(path):
            raise failure("already_exists", f"{path} already exists.")
        self._call("PUT", "MKDIRS", path)

    def rmdir(self, path: str) -> None:
        if self.isfile(path):
            raise failure("not_a_directory", f"{path} is not a directory.")
        self.rm_file(path)

    def rm_file(self, path: str, recursive: bool = False) -> None:
        if not settling.delete(self.connection, self.normal(path), recursive):
            self.info(path)
            raise failure("", "The root cannot be deleted.")

    def rm(self, path: Any, recursive: bool = False, maxdepth: int | None = None) -> None:
        if maxdepth is not None:
            super().rm(path, recursive, maxdepth)
            return
        matches = {match for each in _listed(path) for match in self.matching(each)}
        for each in sorted(matches, reverse=True):
            self.rm_file(each, recursive)

    def glob(self, path: str, maxdepth: int | None = None, **options: Any) -> Any:
        """A name that exists is taken as it is, even if it has brackets or stars."""
        with suppress(FileNotFoundError):
            if has_magic(path):
                info = self.info(path)
                return {info["name"]: info} if options.get("detail") else [info["name"]]
        return super().glob(path, maxdepth, **options)

    def matching(self, pattern: str) -> list[str]:
        pattern = self.normal(pattern)
        return (has_magic(pattern) and self.glob(pattern)) or [pattern]

    def mv(self, path1: Any, path2: Any, overwrite: bool = True, **_: Any) -> None:
        """Each rename is atomic. As with the `mv` command, a directory means into it."""
        if isinstance(path2, list):
            pairs = list(zip(path1, path2, strict=True))
        else:
            sources = [match for each in _listed(path1) for match in self.matching(each)]
            to = self.normal(path2)
            if sources == [to] and self.exists(to):
                return
            inside = len(sources) > 1 or str(path2).endswith("/") or self.isdir(to)
            pairs = [
                (each, f"{to}/{posixpath.basename(each)}" if inside else to) for each in sources
            ]
        if len({to for _, to in pairs}) < len(pairs):
            raise failure("already_exists", "Two of the sources would get the same name.")
        for source, to in pairs:
            settling.rename(self.connection, self.normal(source), self.normal(to), overwrite)

    def truncate(self, path: str, length: int) -> None:
        self._call("POST", "TRUNCATE", path, newlength=length)

    def set_replication(self, path: str, replication: int) -> None:
        if not settling.is_yes(self._call("PUT", "SETREPLICATION", path, replication=replication)):
            of_a_file(self.info(path))

    def set_quota(self, path: str, *, names: int | None = None, space: int | None = None) -> None:
        """None leaves a limit as it is, and -1 lifts it."""
        self._call("PUT", "SETQUOTA", path, namespacequota=names, storagespacequota=space)

    def _type_of(self, path: str) -> str | None:
        with suppress(FileNotFoundError):
            return str(self.info(path)["type"])
        return None

    def _call(self, method: str, op: str, path: str, **parameters: object) -> bytes:
        return self.connection.call(method, op, self.normal(path), **parameters)

    def _get[T](self, kind: type[T], op: str, path: str) -> T:
        return self.connection.get(kind, op, self.normal(path))


def of_a_file(info: Info) -> Info:
    if info["type"] != "file":
        raise failure("not_a_file", f"{info['name']} is a directory.")
    return info


def _info_of(path: str, status: FileStatus) -> Info:
    return {
        "name": path,
        "type": status.type.lower(),
        "size": status.length,
        "mtime": status.modification_time / 1000,
        "owner": status.owner,
        "group": status.group,
        "mode": int(status.permission, 8),
        "replication": status.replication,
        "block_bytes": status.block_size,
        "file_id": status.file_id,
    }


def _listed(paths: Any) -> list[str]:
    return list(paths) if isinstance(paths, list | tuple | set) else [paths]


def _unless_absent(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error
