"""Holding each token to its rate, across all of a region's processes.

Each process has a whole bucket for the token, and takes from it what the others let through too.
It learns that from the controller, so while that is down each process allows the whole rate.
"""

import asyncio
from contextlib import suppress
from typing import NoReturn

from sherpa.control.calls import ShareUsage
from sherpa.model.errors import Overloaded, SherpaError
from sherpa.model.tokens import Token
from sherpa.rpc.calls import Link, ask
from sherpa.runtime.answers import now

_SHARE_SECONDS = 0.1
_IDLE_SECONDS = 10.0


class _Bucket:
    """It holds one second's requests, and can go into debt."""

    def __init__(self, rate: int, moment: float) -> None:
        self._rate = rate
        self._left: float = rate
        self._filled_at = self.asked_at = moment
        self.unshared = 0
        self.total: int | None = None  # the region's, when last heard

    def left(self, moment: float) -> float:
        self._left = min(self._left + (moment - self._filled_at) * self._rate, self._rate)
        self._filled_at = moment
        return self._left

    def take(self, requests: int) -> None:
        self._left -= requests


class Rates:
    def __init__(self, controller: Link) -> None:
        self._controller = controller
        self._buckets: dict[bytes, _Bucket] = {}

    def admit(self, token: Token, rate: int) -> None:
        moment = now()
        if (bucket := self._buckets.get(token.digest)) is None:
            bucket = self._buckets[token.digest] = _Bucket(rate, moment)
        bucket.asked_at = moment
        if bucket.left(moment) < 1:
            raise Overloaded(
                f"Token {token.name!r} is over its rate of {rate:,} requests a second. Slow down."
            )
        self.charge(token, 1)

    def charge(self, token: Token, requests: int) -> None:
        if bucket := self._buckets.get(token.digest):
            bucket.take(requests)
            bucket.unshared += requests

    async def run(self) -> NoReturn:
        while True:
            await asyncio.sleep(_SHARE_SECONDS)
            self._buckets = {
                digest: bucket
                for digest, bucket in self._buckets.items()
                if now() < bucket.asked_at + _IDLE_SECONDS or bucket.left(now()) < 0
            }
            if self._buckets:
                await self._share(dict(self._buckets))

    async def _share(self, buckets: dict[bytes, _Bucket]) -> None:
        ours = {digest: bucket.unshared for digest, bucket in buckets.items()}
        for bucket in buckets.values():
            bucket.unshared = 0
        totals: dict[bytes, int] = {}
        with suppress(SherpaError):
            totals = await ask(self._controller, ShareUsage(ours))
        for digest, bucket in buckets.items():
            total = totals.get(digest)
            if total is not None and bucket.total is not None:
                bucket.take(max(total - bucket.total - ours[digest], 0))
                bucket.left(now())
            bucket.total = total
