"""Running blocking calls off the event loop."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import Any, Protocol


class Offload(Protocol):
    def __call__[T](self, job: Callable[[], T], /) -> Awaitable[T]: ...


class Worker:
    """An `Offload` on one thread. A log hands it every commit, so it is leaner than an executor."""

    def __init__(self, name: str) -> None:
        self._loop = asyncio.get_running_loop()
        self._jobs: SimpleQueue[tuple[Callable[[], Any], asyncio.Future[Any]]] = SimpleQueue()
        Thread(target=self._work, name=name, daemon=True).start()

    def __call__[T](self, job: Callable[[], T], /) -> Awaitable[T]:
        done: asyncio.Future[T] = self._loop.create_future()
        self._jobs.put((job, done))
        return done

    def _work(self) -> None:
        while True:
            with suppress(RuntimeError):  # the loop has closed, and the process is about to end
                self._run(*self._jobs.get())

    def _run[T](self, job: Callable[[], T], done: asyncio.Future[T]) -> None:
        try:
            result = job()
        except Exception as error:  # noqa: BLE001 - the caller gets it
            self._loop.call_soon_threadsafe(_finish, done, done.set_exception, error)
        else:
            self._loop.call_soon_threadsafe(_finish, done, done.set_result, result)


def _finish[T](done: asyncio.Future[Any], setter: Callable[[T], None], outcome: T) -> None:
    if not done.cancelled():
        setter(outcome)
