"""Command-line options that the benchmarks share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from bench.workloads import LONGEST_SCAN

command = click.command(context_settings={"show_default": True})
seed = click.option("--seed", default=1, help="Seed of the records and of the load.")
scratch = click.option(
    "--scratch",
    type=click.Path(exists=True, file_okay=False, writable=True, path_type=Path),
    default="/var/tmp",  # /tmp is often in memory
    help="Where temporary data folders go; the disk under test.",
)


def count[Function: Callable[..., Any]](
    name: str, default: int, text: str, least: int = 1
) -> Callable[[Function], Function]:
    return click.option(name, type=click.IntRange(min=least), default=default, help=text)


def records[Function: Callable[..., Any]](default: int) -> Callable[[Function], Function]:
    return count("--records", default, "Records to load.", least=LONGEST_SCAN)
