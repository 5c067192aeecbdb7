"""Child processes that are pinned to a core and never outlive the benchmark."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from bench.errors import BenchError

LOOPBACK = "127.0.0.1"
SERVER_CORE = min(os.sched_getaffinity(0))
GENERATOR_CORE = max(os.sched_getaffinity(0))
PATIENCE_SECONDS = 60

type Command = Sequence[str | Path]


@dataclass(frozen=True)
class Child:
    name: str
    process: subprocess.Popen[bytes]
    log: Path

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def failure(self, what: str) -> BenchError:
        return BenchError(f"{self.name} {what}. Its last output:\n{self.output()[-2000:]}")

    def ends_within(self, seconds: float) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)
        return self.process.returncode is not None

    def finish(self) -> str:
        """Wait for a successful exit, and return the output."""
        if not self.ends_within(PATIENCE_SECONDS):
            raise self.failure("did not finish")
        if self.process.returncode:
            raise self.failure(f"failed with status {self.process.returncode}")
        return self.output()

    def freeze(self) -> None:
        """So that its background work waits for its own turn. It cannot end until thawed."""
        self._signal_family(signal.SIGSTOP)

    def thaw(self) -> None:
        self._signal_family(signal.SIGCONT)

    def _signal_family(self, number: signal.Signals) -> None:
        for member in family(self.process.pid) if self.process.poll() is None else ():
            with suppress(psutil.NoSuchProcess):
                member.send_signal(number)

    def wait_until(self, ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not ready():
            if self.ends_within(0.01):
                raise self.failure("stopped before it was ready")
            if time.monotonic() > deadline:
                raise self.failure(f"was not ready in {PATIENCE_SECONDS} s")


@contextmanager
def pinned(
    command: Command,
    core: int,
    *,
    cwd: Path | None = None,
    user: str | None = None,
    stop_signal: signal.Signals = signal.SIGTERM,
) -> Iterator[Child]:
    """Run a command, and all that it starts, on one core until the block ends."""
    # The kernel sends the parent-death signal even if this process is killed outright.
    wrapper = ["taskset", "--cpu-list", str(core), "setpriv", "--pdeathsig", stop_signal.name]
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen(
            [*wrapper, *command],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=cwd,
            user=user,
            start_new_session=True,  # Ctrl-C reaches only us, and we stop children in order
        )
        child = Child(Path(command[0]).name, process, Path(log.name))
        try:
            yield child
        finally:
            _stop(child, stop_signal)


def _stop(child: Child, stop_signal: signal.Signals) -> None:
    if child.process.poll() is not None:
        return
    members = family(child.process.pid)
    try:
        child.process.send_signal(stop_signal)
        child.ends_within(10)
    finally:
        for member in members:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        child.process.wait()


def family(pid: int) -> list[psutil.Process]:
    """A process and its descendants."""
    root = psutil.Process(pid)
    return [root, *root.children(recursive=True)]


def unpin(pid: int, cores: Iterable[int] = (SERVER_CORE, GENERATOR_CORE)) -> None:
    """Lets a process and its descendants use these cores."""
    for process in family(pid):
        for thread in process.threads():
            with suppress(ProcessLookupError):
                os.sched_setaffinity(thread.id, cores)


def output_of(command: Command, *, cwd: Path | None = None, stdin: str = "") -> str:
    done = subprocess.run(command, cwd=cwd, input=stdin, capture_output=True, text=True)
    if done.returncode:
        raise BenchError(f"{Path(command[0]).name} failed:\n{done.stdout}{done.stderr}")
    return done.stdout.strip()
