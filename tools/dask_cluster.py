"""A Dask scheduler on loopback, and workers that each have a folder of their own."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

_START_SECONDS = 120


@contextmanager
def dask_cluster(
    folder: Path, names: list[str]
) -> Iterator[tuple[str, list[subprocess.Popen[bytes]]]]:
    """Gives its address, and the workers. Each has its name in $WORKER."""
    from distributed import Client  # which is slow to import

    address_file = folder / "dask.json"
    with ExitStack() as stack:

        def start(role: str, name: str, *options: str) -> subprocess.Popen[bytes]:
            (home := folder / name).mkdir()
            command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *options]
            command += ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
            command += [f"--scheduler-file={address_file}"]
            log = stack.enter_context((home / "log").open("w"))
            environment = os.environ | {"TMPDIR": str(home), "WORKER": name}
            process = subprocess.Popen(command, cwd=home, env=environment, stderr=log)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        start("scheduler", "scheduler", "--port=0")
        workers = [start("worker", n, f"--name={n}", "--nthreads=1", "--no-nanny") for n in names]
        with Client(scheduler_file=address_file, timeout=_START_SECONDS) as client:  # type: ignore[no-untyped-call]
            client.wait_for_workers(len(names), _START_SECONDS)
            address = client.scheduler.address
        yield address, workers
