"""Calling etcd's JSON gateway, at whichever member answers."""

import logging
from collections.abc import Sequence
from functools import partial
from ssl import SSLContext

import msgspec
import urllib3

from sherpa.control.etcd.messages import Json, Reply
from sherpa.runtime.workers import Worker

logger = logging.getLogger(__name__)


class NoAnswer(Exception):
    """A write may have been made, or may yet be."""


class NoSpace(NoAnswer):
    """Even so, etcd makes the write that first goes over its quota. None is made later."""


class _Streamed(msgspec.Struct):
    result: Reply


class Members:
    """It has one thread, so its calls wait for each other."""

    def __init__(self, urls: Sequence[str], tls: SSLContext | None, seconds: float) -> None:
        self.urls = [url.rstrip("/") for url in urls]
        self._current = 0
        self._http = urllib3.PoolManager(
            len(urls), retries=False, timeout=urllib3.Timeout(total=seconds), ssl_context=tls
        )
        self._offload = Worker("etcd")
        self._reported: set[str] = set()

    async def get(self, key: bytes) -> Reply:
        return await self.call("kv/range", {"key": key})

    async def call(self, path: str, request: Json) -> Reply:
        """Sends it once. After a failure, the next call goes to the next member."""
        return await self._offload(partial(self._call, path, request))

    def _call(self, path: str, request: Json) -> Reply:
        url = self.urls[self._current]
        try:
            reply = self._post(url, path, request)
        except NoAnswer as cause:
            self._current = (self._current + 1) % len(self.urls)
            if (subject := f"{url}/{path}") not in self._reported:  # once for each outage
                self._reported.add(subject)
                logger.warning("%s", cause)
            raise
        self._reported.discard(f"{url}/{path}")
        return reply

    def _post(self, url: str, path: str, request: Json) -> Reply:
        encoded = msgspec.json.encode(request)
        try:
            body = self._http.request("POST", f"{url}/v3/{path}", body=encoded).data
        except urllib3.exceptions.HTTPError as error:
            raise NoAnswer(f"etcd at {url} does not answer: {error}") from None
        try:
            if path == "lease/keepalive":
                return msgspec.json.decode(body, type=_Streamed, strict=False).result
            return msgspec.json.decode(body, type=Reply, strict=False)
        except msgspec.DecodeError:
            raise _refusal(url, body) from None


def _refusal(url: str, body: bytes) -> NoAnswer:
    if b"database space exceeded" in body:
        return NoSpace(
            f"etcd at {url} is full, so the catalog cannot change. Run `etcdctl compact`, `defrag` "
            "and `alarm disarm`, and start etcd with --auto-compaction-retention."
        )
    return NoAnswer(f"etcd at {url} refused a call: {body[:200].decode(errors='replace').strip()}")
