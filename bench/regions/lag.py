"""Writes at a steady rate in one region, and a probe that watches for them in another."""

import time
from dataclasses import dataclass

import numpy

from bench.dataset import TABLE
from bench.processes import GENERATOR_CORE, pinned
from bench.systems.sherpa import SherpaServer
from bench.workloads import Run
from sherpa import Client

HEADER = ["achieved", "write p50, ms", "write p99", "lag p50, ms", "lag p99"]

_TICK_SECONDS = 0.002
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


def measure(east: SherpaServer, west_url: str, run: Run) -> Found:
    with pinned(east.generator(run), GENERATOR_CORE) as generator:
        timings = probe(east.url, west_url, f"probe-{run.seed}", run.seconds)
        return Found(east.outcome(generator.finish()).per_second, *timings)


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
