"""Inputs and outputs that are not files. Tasks see only files, so a retry reads the same records,
and the far side gets nothing from a job that fails."""

from collections.abc import Callable
from typing import Protocol

type OnTurn = Callable[[], None]  # to be called often. It raises if the job is killed


class Bridge(Protocol):
    def handles(self, url: str) -> bool: ...

    def check(self, url: str) -> None:
        """Raises, before the job begins, if the output cannot work."""

    def fetch(self, url: str, folder_url: str, on_turn: OnTurn) -> None:
        """Copies an input to a new folder of JSON Lines."""

    def deliver(self, folder_url: str, url: str, on_turn: OnTurn) -> dict[str, int]:
        """Takes a finished output. Returns counters."""
