"""The machine: its tools, its disk, and its description in a report."""

import os
import platform
import re
import shutil
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from bench.errors import BenchError
from bench.processes import GENERATOR_CORE, SERVER_CORE, output_of

CACHE = Path(__file__).parent.parent / ".cache" / "bench"
_FROM_UTIL_LINUX = "Install the util-linux package."
_HOW_TO_INSTALL = {
    "findmnt": _FROM_UTIL_LINUX,
    "setpriv": _FROM_UTIL_LINUX,
    "taskset": _FROM_UTIL_LINUX,
    "wrk": "Install it with `apt install wrk`.",
    "go": "It builds MongoDB's load generator. Install it from https://go.dev/dl/.",
    "micromamba": "It installs PostgreSQL and MongoDB. Get it from https://mamba.readthedocs.io/.",
}


def require(tool: str) -> str:
    if shutil.which(tool) is None:
        raise BenchError(f"{tool} is not on PATH. {_HOW_TO_INSTALL[tool]}")
    return tool


def conda_programs(package: str) -> Path:
    """The folder of a conda-forge package's programs, installed on first use."""
    prefix = CACHE / package
    installed = prefix / "installed"
    if not installed.exists():
        create = [require("micromamba"), "create", "--yes", "--quiet", "--prefix", str(prefix)]
        shutil.rmtree(prefix, ignore_errors=True)  # an interrupted install
        output_of([*create, "--override-channels", "--channel", "conda-forge", package])
        installed.touch()
    return prefix / "bin"


def claim(scratch: Path) -> None:
    """Check that a measurement here means something, and move off the servers' core."""
    for tool in ("findmnt", "setpriv", "taskset"):
        require(tool)
    if SERVER_CORE == GENERATOR_CORE:
        raise BenchError("Two cores are needed: one for the server and one for the generator.")
    if _file_system(scratch) in ("tmpfs", "ramfs"):
        raise BenchError(f"{scratch} is in memory, where a sync is free. Give --scratch a disk.")
    os.sched_setaffinity(0, {GENERATOR_CORE})
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)  # clean up as on Ctrl-C


@contextmanager
def data_folder(scratch: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="sherpa-bench-", dir=scratch) as folder:
        yield Path(folder).resolve()


def describe(scratch: Path) -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{models[0] if models else platform.machine()}, {os.cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {_file_system(scratch)}, "
        f"Linux {platform.release()}"
    )


def _file_system(folder: Path) -> str:
    # Of several mounts on one point, the last is the visible one.
    return output_of(["findmnt", "--noheadings", "--output=FSTYPE", "--target", folder]).split()[-1]
