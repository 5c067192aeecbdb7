"""What the benchmark needs from a system."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from bench.dataset import Dataset
from bench.processes import Child, Command
from bench.workloads import Outcome, Run


class Server(Protocol):
    """A running system."""

    @property
    def child(self) -> Child: ...

    def load(self, dataset: Dataset) -> None: ...

    def generator(self, run: Run) -> Command:
        """A command that makes the load, and fails if any reply is wrong."""

    def outcome(self, generator_output: str) -> Outcome: ...


class System(Protocol):
    def prepare_generator(self) -> None:
        """Find or build it. Called before anything starts, so a missing tool shows at once."""

    def version(self) -> str: ...

    def start(self, folder: Path) -> AbstractContextManager[Server]: ...
