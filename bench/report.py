"""Results as Markdown."""

from collections.abc import Iterable, Sequence
from operator import truediv
from statistics import median

from bench.measure import Measurement

# By system, then by workload, one measurement for each repeat.
type Results = dict[str, dict[str, list[Measurement]]]


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def comparison(results: Results, peers: Sequence[str]) -> str:
    """Rates by workload, then each other system's ratio to each peer, taken turn by turn."""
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
    return with_spread(_rates(runs), "{:,.0f}")


def _ratio(ours: list[Measurement], theirs: list[Measurement]) -> str:
    return with_spread(list(map(truediv, _rates(ours), _rates(theirs), strict=True)), "{:.2f}x")


def with_spread(values: list[float], form: str) -> str:
    middle, low, high = map(form.format, (median(values), min(values), max(values)))
    return f"{middle} ({low} to {high})" if len(values) > 1 else middle
