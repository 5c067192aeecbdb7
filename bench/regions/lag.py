"""Writes at a steady rate in one region, and a probe that watches for them in another."""

import asyncio
import gc
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from random import Random

import numpy
import uvloop

from bench.dataset import FIELDS, TABLE, VALUE_BYTES, key_at
from sherpa import AsyncClient, Client

HEADER = ["achieved", "write p50, ms", "write p99", "lag p50, ms", "lag p99"]

_TICK_SECONDS = 0.002
_MOST_IN_FLIGHT = 1000
_POLLS_A_PROBE = 4


@dataclass(frozen=True)
class Found:
    achieved: float
    write_ms: list[float]
    lag_ms: list[float]

    @property
    def lag_p99_ms(self) -> float:
        return float(numpy.percentile(self.lag_ms, 99))

    def cells(self) -> list[str]:
        times = (numpy.percentile(each, [50, 99]) for each in (self.write_ms, self.lag_ms))
        return [f"{self.achieved:,.0f}", *(f"{ms:.1f}" for pair in times for ms in pair)]


def measure(east: str, west: str, records: int, rate: int, seconds: int) -> Found:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(int).result()  # so that its start-up is over
        probing = pool.submit(probe, east, west, f"probe-{rate}", seconds)
        achieved = uvloop.run(load(east, records, rate, seconds))
        return Found(achieved, *probing.result())


async def load(url: str, records: int, rate: int, seconds: int) -> float:
    gc.freeze()  # or this process would stall, and then send a burst
    random, made, sent = Random(rate), 0, 0

    async def write() -> None:
        nonlocal made
        value = random.randbytes(VALUE_BYTES // 2).hex()
        await table.set(key_at(random.randrange(records)), {random.choice(FIELDS): value})
        made += 1

    async with AsyncClient(url) as db, asyncio.TaskGroup() as tasks:
        table, began = db.table(TABLE), time.monotonic()
        while (passed := time.monotonic() - began) < seconds:
            while sent < min(passed * rate, made + _MOST_IN_FLIGHT):
                tasks.create_task(write())
                sent += 1
            await asyncio.sleep(_TICK_SECONDS)
        return made / seconds


def probe(east: str, west: str, key: str, seconds: int) -> tuple[list[float], list[float]]:
    """How long each probe's write took, and how long after its answer the other region had it."""
    answered_at: list[float] = []
    write_ms: list[float] = []
    lag_ms: list[float] = []
    with Client(east) as writing, Client(west) as reading:
        end = time.monotonic() + seconds
        while (began := time.monotonic()) < end or len(lag_ms) < len(answered_at):
            if began < end:
                writing.table(TABLE).set(key, {"n": len(answered_at) + 1})
                answered_at.append(time.monotonic())
                write_ms.append(1000 * (answered_at[-1] - began))
            for _ in range(_POLLS_A_PROBE):
                time.sleep(_TICK_SECONDS)
                if record := reading.table(TABLE).get(key):
                    arrived = answered_at[len(lag_ms) : record.fields["n"]]
                    lag_ms += [1000 * (time.monotonic() - at) for at in arrived]
    return write_ms, lag_ms
