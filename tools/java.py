"""A Java server as a child process that never outlives us."""

import re
import signal
import subprocess
import time
from pathlib import Path

import click

# For tests: a cheaper start, at the price of slow code once warm.
QUICK_START = "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"
_START_SECONDS = 90


class JavaServer:
    """A subclass sets `log`, and has a `start` that calls `_launch` and returns the server."""

    log: Path

    def _launch(self, name, command, started) -> re.Match[str]:
        """Returns once the log matches the pattern `started`."""
        with self.log.open("w") as log:
            # setpriv ends it if we are killed.
            command = ["setpriv", "--pdeathsig=KILL", *command]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        deadline = time.monotonic() + _START_SECONDS
        while not (found := re.search(started, said := self.log.read_text(errors="replace"))):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise click.ClickException(f"{name} did not start:\n{said[-2000:]}")
            time.sleep(0.05)
        return found

    @property
    def pid(self) -> int:
        return self.process.pid

    def serve_until_interrupted(self):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            self.process.wait()
        except KeyboardInterrupt:
            self.process.terminate()
            self.process.wait()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
