"""Results as Markdown."""

from collections.abc import Iterable, Sequence
from statistics import median

from bench.measure import Measurement

# By system, then by workload, one measurement for each repeat.
type Results = dict[str, dict[str, list[Measurement]]]


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def comparison(results: Results, peers: Sequence[str]) -> str:
    """Rates by workload, then the ratio of each other system's median to each peer's."""
    workloads = list(next(iter(results.values())))
    rows = [[system, *map(_rate, runs.values())] for system, runs in results.items()]
    rows += [
        [
            f"{system} / {peer}",
            *(_ratio(results[system][name], results[peer][name]) for name in workloads),
        ]
        for system in results
        for peer in results
        if system not in peers and peer in peers
    ]
    return markdown_table(["operations a second", *workloads], rows)


def details(results: Results) -> str:
    header = ["system", "workload", "operations a second", "p99 ms"]
    header += ["server core busy", "generator core busy", "server CPU µs an operation"]
    rows = [
        [
            system,
            workload,
            f"{run.per_second:,.0f}",
            f"{run.p99_ms:.1f}",
            f"{run.server_core_busy:.0%}",
            f"{run.generator_core_busy:.0%}",
            f"{run.server_cpu_us_per_operation:.1f}",
        ]
        for system, workloads in results.items()
        for workload, runs in workloads.items()
        for run in runs
    ]
    return markdown_table(header, rows)


def _rates(runs: list[Measurement]) -> list[float]:
    return [run.per_second for run in runs]


def _rate(runs: list[Measurement]) -> str:
    rates = _rates(runs)
    spread = f" ({min(rates):,.0f} to {max(rates):,.0f})" if len(rates) > 1 else ""
    return f"{median(rates):,.0f}{spread}"


def _ratio(ours: list[Measurement], theirs: list[Measurement]) -> str:
    return f"{median(_rates(ours)) / median(_rates(theirs)):.2f}x"
