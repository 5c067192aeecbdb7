"""The commands on the job history."""

import time
from collections.abc import Callable
from datetime import datetime
from functools import wraps
from typing import Any

import click
from msgspec.structs import replace

from sherpa.cli.options import json_option, print_columns, print_json, url_option
from sherpa.dfs.client.places import from_environment
from sherpa.mapreduce.history import DEFAULT_URL, History
from sherpa.mapreduce.records import AttemptRecord, JobRecord

_KILL_SECONDS = 30.0

history_option = click.option(
    "--history",
    metavar="URL",
    default=DEFAULT_URL,
    envvar="SHERPA_JOBS",
    help=f"Where jobs are listed.  [default: $SHERPA_JOBS, or {DEFAULT_URL}]",
)


def _with_history(command: Callable[..., None]) -> Callable[..., None]:
    @url_option
    @history_option
    @wraps(command)
    def connected(url: str | None, history: str, **arguments: Any) -> None:
        command(History(from_environment(url), history), **arguments)

    return connected


@click.command("list")
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
@json_option
@_with_history
def list_jobs(history: History, /, limit: int, as_json: bool) -> None:
    """List the latest jobs."""
    jobs = [replace(history.get(each), attempts=[]) for each in history.ids()[:limit]]
    if as_json:
        print_json(jobs)
    else:
        rows = (
            [j.id, j.state, _started(j), round(j.updated - j.started), j.name, j.output]
            for j in jobs
        )
        print_columns(["job", "state", "started", "seconds", "name", "output"], rows)


@click.command()
@click.argument("job")
@json_option
@_with_history
def show(history: History, /, job: str, as_json: bool) -> None:
    """Show a job's attempts and counters."""
    record = history.get(job)
    if as_json:
        print_json(record)
        return
    print_columns(["attempt", "state", "seconds", "worker", "input"], map(_row, record.attempts))
    click.echo()
    print_summary(record)
    if record.error:
        click.echo(
            "\n".join(
                line if line.isprintable() else repr(line) for line in record.error.splitlines()
            )
        )


@click.command()
@click.argument("job")
@_with_history
def kill(history: History, /, job: str) -> None:
    """Stop a running job. It leaves no output."""
    history.ask_to_stop(job)
    deadline = time.monotonic() + _KILL_SECONDS
    while (state := history.get(job).state) == "running" and time.monotonic() < deadline:
        time.sleep(0.2)
    if state != "killed":
        raise click.ClickException(f"Job {job} was not killed. Its state is: {state}.")
    click.echo(f"Killed job {job}.")


def print_summary(record: JobRecord) -> None:
    tasks = ", ".join(f"{name} {s.done:,} of {s.tasks:,}" for name, s in record.stages.items())
    seconds = record.updated - record.started
    click.echo(f"Job {record.id}: {record.state}, in {seconds:.1f} s. Tasks: {tasks or 'none'}.")
    if record.counters:
        print_columns(["counter", "value"], sorted(record.counters.items()))


def _started(record: JobRecord) -> str:
    return datetime.fromtimestamp(record.started).isoformat(" ", "seconds")


def _row(attempt: AttemptRecord) -> list[object]:
    place = {True: "local", False: "remote", None: ""}[attempt.local]
    notes = ", ".join(filter(None, [attempt.state, "backup" * attempt.backup, place]))
    return [attempt.name, notes, attempt.seconds, attempt.worker, attempt.input]
