"""Starting and keeping the processes that carry out orders."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from multiprocessing import Pipe
from tempfile import TemporaryDirectory

from sherpa.mapreduce.runners import Order, Outcome

_STANDARD_ERROR = 2


class Process:
    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        self._folder = TemporaryDirectory(prefix="sherpa-job-", ignore_cleanup_errors=True)
        lifeline, self._lifeline = os.pipe()
        descriptors = theirs.fileno(), lifeline
        with theirs:
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", "sherpa.mapreduce.runners", *map(str, descriptors)],
                stdin=subprocess.DEVNULL,
                stdout=_STANDARD_ERROR,  # what a job prints is no part of a command's answer
                env=os.environ | {"TMPDIR": self._folder.name},  # it cannot clean up when killed
                pass_fds=descriptors,
                start_new_session=True,
            )
        os.close(lifeline)

    def begin(self, order: Order) -> None:
        with suppress(OSError):  # it has died, as its outcome will say
            self.connection.send(order)

    def outcome(self) -> Outcome:
        try:
            outcome: Outcome = self.connection.recv()
        except EOFError, OSError:
            status = self.kill()
            hint = " It may have run out of memory." * (status == -signal.SIGKILL)
            return Outcome("failed", message=f"Its process ended with status {status}.{hint}")
        return outcome

    def kill(self) -> int:
        if not self.connection.closed:
            self.connection.close()
            with suppress(ProcessLookupError):
                os.killpg(self._child.pid, signal.SIGKILL)
            os.close(self._lifeline)
        status = self._child.wait()
        self._folder.cleanup()
        return status


class Processes:
    """Those that are idle."""

    def __init__(self) -> None:
        self._idle: list[Process] = []

    def take(self) -> Process:
        return self._idle.pop() if self._idle else Process()

    def finish(self, process: Process) -> Outcome:
        """Only one that has succeeded is used again."""
        if (outcome := process.outcome()).state == "done":
            self._idle.append(process)
        else:
            process.kill()
        return outcome

    def close(self) -> None:
        while self._idle:
            self._idle.pop().kill()
