"""Answers by callback, which cost far less than a task, and the bridges to coroutines."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any

from sherpa.model.errors import SherpaError

# Called exactly once, perhaps before the call that took it returns.
type Respond[T] = Callable[[T | SherpaError], None]

logger = logging.getLogger(__name__)
_running: set[asyncio.Task[None]] = set()  # the loop holds tasks only weakly


def now() -> float:
    """Seconds on the event loop's clock, which a simulation controls."""
    return asyncio.get_running_loop().time()


def spawn(work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    task = asyncio.create_task(work)
    _running.add(task)
    task.add_done_callback(_running.discard)
    return task


def respond_with[T](work: Coroutine[Any, Any, T], respond: Respond[T]) -> None:
    async def run() -> None:
        outcome: T | SherpaError
        try:
            outcome = await work
        except Exception as error:  # noqa: BLE001 - the caller must get an answer
            outcome = as_answer(error)
        respond(outcome)

    spawn(run())


async def answer_to[T](start: Callable[[Respond[T]], None]) -> T:
    answer: asyncio.Future[T | SherpaError] = asyncio.get_running_loop().create_future()
    start(lambda outcome: None if answer.cancelled() else answer.set_result(outcome))
    outcome = await answer
    if isinstance(outcome, SherpaError):
        raise outcome
    return outcome


def as_answer(error: Exception) -> SherpaError:
    if isinstance(error, SherpaError):
        return error
    logger.error("A call failed unexpectedly", exc_info=error)
    return SherpaError("Sherpa met a fault of its own. The server's log has the details.")
