"""The controller's part in streams. A subscription is stored first, which opens its cursor on the
units, and is then given its moment, so the loop in `run` finishes one that a crash interrupted."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

from sherpa.control import stream_calls as calls
from sherpa.control import subscribing
from sherpa.control.cuts import take_moment
from sherpa.control.registry import Registry
from sherpa.model.errors import OutcomeUnknown, SherpaError
from sherpa.model.subscriptions import Subscription
from sherpa.rpc.calls import Call
from sherpa.runtime.answers import now

_RETRY_SECONDS = 0.5
_SILENCE_SECONDS = 5.0


class Streams:
    def __init__(self, registry: Registry, brokers: str) -> None:
        self._registry = registry
        self._brokers = brokers
        self._reports: dict[int, tuple[float, dict[str, str]]] = {}  # by notifier

    async def run(self) -> NoReturn:
        while True:
            with suppress(SherpaError):
                await self._open_new()
            await asyncio.sleep(_RETRY_SECONDS)

    async def answer(self, call: Call[Any]) -> object:
        registry = self._registry
        match call:
            case calls.TakeMoment():
                return await take_moment(registry)
            case calls.Subscribe(wanted):
                await self._subscribe(wanted)
            case calls.Unsubscribe(table, name):
                await registry.change(
                    lambda old: subscribing.without(old, subscribing.find(old, table, name))
                )
            case calls.SaveProgress(number, progress):
                await registry.change(lambda old: subscribing.advanced(old, number, progress))
            case calls.StartAgain(number):
                await registry.change(partial(subscribing.started_again, number=number))
                await self._open_new()
            case calls.ReportPublishing(notifier, problems):
                self._reports[notifier] = now(), problems
            case calls.GetPublishing():
                return self._publishing()
        return None

    async def _subscribe(self, wanted: Subscription) -> None:
        registry = self._registry
        await registry.change(partial(subscribing.with_subscription, wanted=wanted))
        try:
            await self._open_new()
        except SherpaError as obstacle:
            raise OutcomeUnknown(
                f"Subscription {wanted.name!r} has not started, and will when it can. {obstacle}"
            ) from None

    async def _open_new(self) -> None:
        registry = self._registry
        listed = registry.catalog.subscriptions
        if new := [number for number, each in listed.items() if not each.progress.since]:
            since = (await take_moment(registry)).sequence
            for number in new:
                await registry.change(partial(subscribing.opened, number=number, since=since))

    def _publishing(self) -> calls.Publishing:
        topics = [
            each.topic for each in self._registry.catalog.subscriptions.values() if each.topic
        ]
        heard = [found for at, found in self._reports.values() if now() < at + _SILENCE_SECONDS]
        problems = {topic: why for found in heard for topic, why in found.items()}
        if not heard:
            problems = dict.fromkeys(topics, "No notifier is running. `--kafka` starts one.")
        return calls.Publishing(self._brokers, topics, problems)
