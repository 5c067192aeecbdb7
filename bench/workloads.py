"""What a load generator is asked to do, and what it answers."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from bench.dataset import FIELDS, FIRST_KEY, TABLE, VALUE_BYTES

GENERATORS = Path(__file__).parent / "generators"
CONNECTIONS = 64
LONGEST_SCAN = 100
LATENCY_SAMPLE_RATE = 0.1


@dataclass(frozen=True)
class Workload:
    """A mix of operations. What is neither an update nor a scan reads one whole record."""

    name: str
    update_percent: int = 0
    scan_percent: int = 0


WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("read"),
        Workload("update-5", update_percent=5),
        Workload("update-50", update_percent=50),
        Workload("update", update_percent=100),
        Workload("scan", scan_percent=100),
    )
}


@dataclass(frozen=True)
class Run:
    workload: Workload
    records: int
    seconds: int
    # Never reuse one on a loaded system: its updates would write values that are already there.
    seed: int
    hot_start: float | None = None  # for Sherpa: 80% of requests go to 20% of the keys, from here
    rate: int | None = None  # for Sherpa: requests a second, in place of as many as it will take

    def parameters(self) -> dict[str, int | float | str]:
        """All that a generator knows of the run, so that none keeps constants of its own."""
        optional = {"hot_start": self.hot_start, "rate": self.rate}
        return {
            "table": TABLE,
            "first_key": FIRST_KEY,
            "records": self.records,
            "fields": len(FIELDS),
            "value_bytes": VALUE_BYTES,
            "update_percent": self.workload.update_percent,
            "scan_percent": self.workload.scan_percent,
            "longest_scan": LONGEST_SCAN,
            "connections": CONNECTIONS,
            "seconds": self.seconds,
            "seed": self.seed,
            "sample_rate": LATENCY_SAMPLE_RATE,
        } | {name: value for name, value in optional.items() if value is not None}

    def arguments(self, prefix: str = "") -> list[str]:
        return [f"{prefix}{name}={value}" for name, value in self.parameters().items()]


class Outcome(msgspec.Struct):
    """The result of a run in which every reply was right."""

    per_second: float
    sampled_latencies_us: list[float]

    @classmethod
    def from_last_line(cls, output: str) -> Outcome:
        return msgspec.json.decode(output.splitlines()[-1], type=cls)
