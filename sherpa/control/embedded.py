"""The catalog kept in LMDB, for a region with one controller. Its folder's lock makes it lead."""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NoReturn

import msgspec

from sherpa.control.catalog import Catalog
from sherpa.runtime.environments import open_environment, writing
from sherpa.runtime.workers import Offload

FORMAT_VERSION = 1
_KEY = b"catalog"


class EmbeddedState:
    def __init__(self, path: Path, offload: Offload) -> None:
        self._env = open_environment(path, FORMAT_VERSION)
        self._offload = offload
        self._leads = False

    async def lead(self, on_waiting: Callable[[], object]) -> None:
        self._leads = True

    async def keep_leading(self) -> NoReturn:
        while True:
            await asyncio.Future()

    def may_serve(self) -> bool:
        return self._leads

    async def load(self) -> Catalog | None:
        with self._env.begin() as txn:
            saved = txn.get(_KEY)
        return msgspec.msgpack.decode(saved, type=Catalog) if saved else None

    async def save(self, catalog: Catalog) -> None:
        await self._offload(partial(self._put, msgspec.msgpack.encode(catalog)))

    async def resign(self) -> None:
        self._leads = False

    def close(self) -> None:
        self._env.close()

    def _put(self, encoded: bytes) -> None:
        with writing(self._env) as txn:
            txn.put(_KEY, encoded)
