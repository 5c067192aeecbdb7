"""The line in which writes wait while a unit has no room for them. First come, first served."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from sherpa.model.errors import Overloaded, SherpaError
from sherpa.runtime.answers import as_answer, now

_EXPIRY_SECONDS = 0.1


class _Waiter(NamedTuple):
    go: Callable[[], None]
    refuse: Callable[[SherpaError], None]
    deadline: float


class Admission:
    def __init__(self, has_room: Callable[[], bool]) -> None:
        self.line: deque[_Waiter] = deque()
        self._has_room = has_room
        self._advancing = False
        self._timer: asyncio.TimerHandle | None = None

    def join(
        self, go: Callable[[], None], refuse: Callable[[SherpaError], None], deadline: float
    ) -> None:
        """Calls `go` once there is room, or else `refuse`: at the deadline, or if `go` raises."""
        if now() >= deadline:
            return refuse(_overloaded())
        self.line.append(_Waiter(go, refuse, deadline))
        self.advance()
        return self._watch_deadlines()

    def advance(self) -> None:
        if self._advancing:
            return  # an answer has brought its connection's next write
        self._advancing = True
        while self.line and self._has_room():
            waiter = self.line.popleft()
            try:
                waiter.go()
            except Exception as error:  # noqa: BLE001 - the caller must get an answer
                waiter.refuse(as_answer(error))
        self._advancing = False

    def refuse_all(self, error: SherpaError) -> None:
        self._refuse(lambda _: True, error)

    def _watch_deadlines(self) -> None:
        if self.line and self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_EXPIRY_SECONDS, self._expire)

    def _expire(self) -> None:
        self._timer, moment = None, now()
        self._refuse(lambda waiter: waiter.deadline <= moment, _overloaded())
        self._watch_deadlines()

    def _refuse(self, chosen: Callable[[_Waiter], bool], error: SherpaError) -> None:
        waiters = self.line
        self.line = deque(waiter for waiter in waiters if not chosen(waiter))
        for waiter in filter(chosen, waiters):
            waiter.refuse(error)


def _overloaded() -> Overloaded:
    return Overloaded("Writes are arriving faster than the disk takes them. This one was not made.")
