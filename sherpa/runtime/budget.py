"""The memory that one process spends on requests and replies that are under way."""

from collections.abc import Callable
from typing import Self

from sherpa.model import limits
from sherpa.model.errors import Overloaded, SherpaError
from sherpa.runtime.answers import Respond

SMALL_BYTES = 16 * limits.KIB  # what every request may hold, whatever the others do


class Budget:
    def __init__(self) -> None:
        self.held = 0

    @property
    def spent(self) -> bool:
        return self.held >= limits.BUFFERED_BYTES


class Share:
    """What one read has gathered so far. It is given back when the `with` block ends."""

    def __init__(self, budget: Budget, held: int = 0) -> None:
        self._budget = budget
        self._held = held
        budget.held += held

    def counting[T](self, size_of: Callable[[T], int], respond: Respond[T]) -> Respond[T]:
        """Counts an answer as it arrives: a task would see it only after all the others had."""

        def count(outcome: T | SherpaError) -> None:
            if not isinstance(outcome, SherpaError):
                size = size_of(outcome)
                if self._budget.spent and self._held + size > SMALL_BYTES:
                    outcome = out_of_buffers()
                else:
                    self._held += size
                    self._budget.held += size
            respond(outcome)

        return count

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._budget.held -= self._held


def out_of_buffers() -> Overloaded:
    return Overloaded("Too many large requests and replies are under way. Retry shortly.")
