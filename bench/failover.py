"""How long writes stall when a unit's primary dies, goes silent, or hands over."""

import os
import signal
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from random import Random
from threading import Event

import click

from bench import machine, options
from bench.dataset import TABLE, Dataset, key_at
from bench.processes import unpin
from bench.systems.sherpa import PairServer, SherpaPair
from sherpa import Client, CopyStatus

WRITERS = 4
STEADY_SECONDS = 1.0  # of writing, before and after


@contextmanager
def killed(server: PairServer, primary: CopyStatus, _: CopyStatus) -> Iterator[None]:
    """The supervisor is held, or it would restart the primary sooner than a standby takes over."""
    server.child.process.send_signal(signal.SIGSTOP)
    os.kill(server.pid_of(primary.name), signal.SIGKILL)
    try:
        yield
    finally:
        server.child.process.send_signal(signal.SIGCONT)


@contextmanager
def silent(server: PairServer, primary: CopyStatus, _: CopyStatus) -> Iterator[None]:
    """As when a machine loses power, no connection is closed."""
    os.kill(pid := server.pid_of(primary.name), signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGKILL)


@contextmanager
def switched(_: PairServer, __: CopyStatus, standby: CopyStatus) -> Iterator[None]:
    with Client(standby.url) as db:
        db.promote_standby(standby.name)
    yield


MISHAPS: dict[str, Callable] = {"kill -9": killed, "silence": silent, "switchover": switched}


def longest_stall(server: PairServer, mishap: Callable, records: int) -> float:
    """Between two of one writer's acknowledgements, with the SDK's default settings."""
    server.child.wait_until(server.is_whole)
    with Client(server.url) as db:
        primary, standby = sorted(db.status().units[0].copies, key=lambda copy: copy.role)
    stop, acknowledged = Event(), [[time.monotonic()] for _ in range(WRITERS)]

    def write(times: list[float]) -> None:
        with Client([primary.url, standby.url]) as db:
            table, random = db.table(TABLE), Random(len(times))
            while not stop.is_set():
                table.set(key_at(random.randrange(records)), increment={"n": 1})
                times.append(time.monotonic())

    with ThreadPoolExecutor(WRITERS) as pool:
        writers = [pool.submit(write, times) for times in acknowledged]
        try:
            time.sleep(STEADY_SECONDS)
            with mishap(server, primary, standby):
                since = time.monotonic() + STEADY_SECONDS
                server.child.wait_until(lambda: all(times[-1] > since for times in acknowledged))
            server.child.wait_until(server.is_whole)  # the old primary's return counts too
        finally:
            stop.set()
    for writer in writers:
        writer.result()
    return max(later - earlier for times in acknowledged for earlier, later in pairwise(times))


@options.command
@options.records(200_000)
@options.count("--repeats", 10, "Of each mishap.")
@options.scratch
def main(records: int, repeats: int, scratch: Path) -> None:
    """Print the median and the worst stall after each mishap."""
    machine.claim(scratch)
    with machine.data_folder(scratch) as folder, SherpaPair().start(folder) as server:
        unpin(server.child.process.pid)
        server.load(Dataset(records, seed=1))
        for name, mishap in MISHAPS.items():
            stalls = [1000 * longest_stall(server, mishap, records) for _ in range(repeats)]
            click.echo(
                f"{name}: median {statistics.median(stalls):,.0f} ms, worst {max(stalls):,.0f}"
            )
    click.echo(f"- Machine: {machine.describe(scratch)}")


if __name__ == "__main__":
    main()
