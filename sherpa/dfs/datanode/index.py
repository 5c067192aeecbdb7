"""What a datanode knows of each replica, in LMDB: its version, its checksums, and its last chunk
if that is not full. So a replica's file is only ever added to, one commit makes an append take
effect, and a small replica needs no file at all."""

import asyncio
import struct
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sherpa.dfs.checksums import sealed, unsealed
from sherpa.runtime.answers import spawn
from sherpa.runtime.environments import open_environment, writing
from sherpa.runtime.workers import Offload

FORMAT_VERSION = 1
_KEY = struct.Struct(">cQ")
_HEADER = struct.Struct(">QQQ")
_HEADERS, _CONTENTS, _NAMESPACE = b"h", b"t", b"namespace"


class Header(NamedTuple):
    generation: int
    length: int
    file: int  # random, so that a fresh copy can be made beside a damaged one


class Replica(NamedTuple):
    header: Header
    contents: bytes  # the checksums, then the last chunk


type Changes = dict[int, Replica | None]


class Index:
    def __init__(self, path: Path, commits: Offload) -> None:
        self._env = open_environment(path, FORMAT_VERSION)
        self._commits = commits
        self._waiting: list[tuple[Changes, asyncio.Future[None]]] = []
        self._committing = False
        self.used = self._count_used()

    def namespace(self) -> int | None:
        with self._env.begin() as txn:
            stored = txn.get(_NAMESPACE)
        return None if stored is None else int.from_bytes(stored)

    def join(self, namespace: int) -> None:
        with writing(self._env) as txn:
            txn.put(_NAMESPACE, namespace.to_bytes(8))

    def get(self, number: int) -> Replica | None:
        with self._env.begin() as txn:
            key = _KEY.pack(_HEADERS, number)
            header = _header_in(key, txn.get(key))
            return header and Replica(header, txn.get(_KEY.pack(_CONTENTS, number)) or b"")

    def headers(self, after: int = 0) -> Iterator[tuple[int, Header | None]]:
        """In order of id. One that is damaged is None."""
        with self._env.begin() as txn:
            cursor = txn.cursor()
            for key, stored in cursor if cursor.set_range(_KEY.pack(_HEADERS, after + 1)) else ():
                if not key.startswith(_HEADERS):
                    return
                yield int.from_bytes(key[1:]), _header_in(key, stored)

    async def commit(self, changes: Changes) -> None:
        """Durable on return. All that waits shares one transaction."""
        done = asyncio.get_running_loop().create_future()
        self._waiting.append((changes, done))
        if not self._committing:
            self._committing = True
            spawn(self._commit_waiting())
        await asyncio.shield(done)

    def close(self) -> None:
        self._env.close()

    async def _commit_waiting(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            merged = {number: each for changes, _ in batch for number, each in changes.items()}
            try:
                self.used = await self._commits(partial(self._write, merged))
            except Exception as error:  # noqa: BLE001 - the callers get it
                for _, done in batch:
                    done.set_exception(error)
            else:
                for _, done in batch:
                    done.set_result(None)
        self._committing = False

    def _write(self, changes: Changes) -> int:
        used, is_known = self.used, True
        with writing(self._env) as txn:
            for number, replica in changes.items():
                key, contents_key = _KEY.pack(_HEADERS, number), _KEY.pack(_CONTENTS, number)
                if replica is None:
                    old = txn.pop(key)
                    txn.delete(contents_key)
                else:
                    old = txn.replace(key, sealed(key, _HEADER.pack(*replica.header)))
                    txn.put(contents_key, replica.contents)
                    used += replica.header.length
                if header := _header_in(key, old):
                    used -= header.length
                elif old:
                    is_known = False
        return used if is_known else self._count_used()

    def _count_used(self) -> int:
        return sum(header.length for _, header in self.headers() if header)


def _header_in(key: bytes, stored: bytes | None) -> Header | None:
    row = stored and unsealed(key, stored)
    return Header(*_HEADER.unpack(row)) if row else None
