"""`sherpa load`."""

import gc
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from sherpa.bulk.loading.inputs import Input
from sherpa.bulk.loading.loader import Load, LoadSummary, load_records
from sherpa.bulk.rows import counted
from sherpa.bulk.scratch import scratch_folder
from sherpa.bulk.stored import patient_client
from sherpa.cli.options import end_as_on_ctrl_c, json_option, print_result, url_option
from sherpa.cli.reading_files import file_options, parsed, progress_bar, report
from sherpa.dfs.client.places import from_environment

_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # or it looks for cycles among the records, again and again


@click.command()
@click.argument("table")
@click.argument("source", metavar="URL")
@click.option("--replace", is_flag=True, help="Also delete the records that the input lacks.")
@click.option("--full-speed", is_flag=True, help="Do not slow down for other traffic.")
@file_options
@json_option
@url_option
def load(
    table: str,
    source: str,
    replace: bool,
    full_speed: bool,
    as_json: bool,
    url: str | None,
    **given: Any,
) -> None:
    """Load a job's output, an export, or files that `import` reads.

    URL is a file, a directory or a quoted pattern: local, dfs:///path or any other fsspec URL, or -
    for standard input. It is checked whole before anything is written. Each record replaces the
    stored one, and a missing TABLE is created. To resume a load, run it again.
    """
    kind, encoding, member, policy, options = parsed(**given)
    end_as_on_ctrl_c()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    places, wanted = from_environment(url), Load(table, kind, replace, not full_speed, policy)
    with patient_client(places) as db, _saved(source) as saved, progress_bar() as progress:
        summary = load_records(
            db, wanted, Input(places, saved, options, encoding, member), progress
        )
    print_result(summary, as_json, "\n".join(report(summary, outcome_of(summary))))


def outcome_of(summary: LoadSummary) -> str:
    outcome = f"Loaded {counted(summary.records, 'record')} into {summary.table}"
    if summary.unchanged or summary.deleted:
        outcome += f": {summary.written:,} written, {summary.unchanged:,} unchanged"
    outcome += f", and {summary.deleted:,} deleted." if summary.deleted else "."
    return outcome + " It gave way to other traffic." * summary.gave_way


@contextmanager
def _saved(source: str) -> Iterator[str]:
    """A pipe can be read only once, and by one process."""
    if source != "-" and not Path(source).is_fifo():
        yield source
        return
    with scratch_folder() as folder:
        with (
            sys.stdin.buffer if source == "-" else Path(source).open("rb") as pipe,
            Path(folder, "input").open("wb") as copy,
        ):
            shutil.copyfileobj(pipe, copy)
        yield copy.name
