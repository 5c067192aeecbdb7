"""Where attempts run. Each has a process to itself, which can be killed, crash or run out of
memory without harm to any other."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from sherpa.mapreduce.schedule import Worker


class Work[Shared](Protocol):
    def run(self, setting: Shared, attempt: str, /) -> Any: ...


@dataclass(frozen=True)
class Order[Shared = Any]:
    attempt: str
    task: Work[Shared]
    setting: Shared


@dataclass(frozen=True)
class Outcome:
    state: Literal["done", "failed", "hopeless", "lost"]
    result: Any = None
    counts: dict[str, int] = field(default_factory=dict)
    message: str = ""


class Runner(Protocol):
    shares_disk: bool

    def workers(self) -> Sequence[Worker]: ...
    def start(self, order: Order, worker: Worker) -> None: ...

    def outcomes(self, wait_seconds: float) -> dict[str, Outcome]:
        """By attempt."""

    def cancel(self, attempt: str) -> None:
        """It gets no outcome."""

    def close(self) -> None:
        """Returns once nothing is running, as far as that can be known."""
