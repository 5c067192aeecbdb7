"""The commands that run a job."""

import os
import sys
import tokenize
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, get_args

import click

from sherpa.bulk.jobs import TableBridge
from sherpa.cli.mr.history import history_option, print_summary
from sherpa.cli.options import all_of, end_as_on_ctrl_c, json_option, print_json, url_option
from sherpa.cli.sizes import bytes_in
from sherpa.dfs.client.places import from_environment
from sherpa.mapreduce.driver import Request, run_job
from sherpa.mapreduce.history import History
from sherpa.mapreduce.inputs.reading import Reading
from sherpa.mapreduce.inputs.splits import Format
from sherpa.mapreduce.jobs import Script
from sherpa.mapreduce.outputs import OutputFormat, Writing
from sherpa.mapreduce.records import JobRecord
from sherpa.mapreduce.runners import Runner
from sherpa.mapreduce.runners.local import LocalRunner
from sherpa.mapreduce.streaming import Commands
from sherpa.model.limits import MIB

_SMALLEST_MEMORY_BYTES = 16 * MIB
_SHIPPED_BYTES = 16 * MIB
_A_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

_shared_options = all_of(
    click.argument("inputs", metavar="INPUT...", nargs=-1, required=True),
    click.argument("output"),
    click.option(
        "--reducers", type=click.IntRange(1, 10_000), help="[default: by the input's size]"
    ),
    click.option("--sorted", "in_order", is_flag=True, help="Order keys across all the parts."),
    click.option("--gzip", is_flag=True, help="Compress the output."),
    click.option(
        "--memory",
        type=bytes_in,
        default="256MiB",
        metavar="SIZE",
        show_default=True,
        help="For each task.",
    ),
    click.option(
        "--cpus", type=click.IntRange(1), default=1, show_default=True, help="For each task."
    ),
    click.option(
        "--processes", type=click.IntRange(1, 1024), help="Tasks at once, on this machine."
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
    click.option("--split-size", type=bytes_in, metavar="SIZE", help="The most input for one map."),
    click.option(
        "--task-timeout",
        type=click.FloatRange(0.1),
        default=6 * 3600,
        metavar="SECONDS",
        help="[default: 6 hours]",
    ),
    click.option(
        "--transit",
        "transit_url",
        metavar="URL",
        default="dfs:///tmp",
        show_default=True,
        help="On Dask, where the records of a table:// wait as files.",
    ),
    history_option,
    url_option,
    json_option,
)


def _encoding(name: str) -> str:
    try:
        if '\n",'.encode(name) == b'\n",':
            return name
    except LookupError:
        pass
    raise click.BadParameter("Give utf-8, or one such as cp1252. Convert UTF-16 first.")


def _delimiter(text: str) -> str:
    character = "\t" if text in ("tab", "\\t") else text
    if len(character) != 1 or not character.isascii() or character in '"\r\n':
        raise click.BadParameter("Give one ASCII character, or 'tab'.")
    return character


@click.command()
@click.argument("job", metavar="JOB.py", type=_A_FILE)
@_shared_options
@click.option("--input-format", type=click.Choice(get_args(Format)), help="[default: by each name]")
@click.option(
    "--output-format", type=click.Choice(get_args(OutputFormat)), default="jsonl", show_default=True
)
@click.option("--encoding", type=_encoding, default="utf-8", metavar="NAME", show_default=True)
@click.option("--delimiter", type=_delimiter, metavar="CHAR", help="Of CSV.")
@click.option("--quotes/--no-quotes", default=None, help="Whether CSV's fields can be quoted.")
def run(
    job: Path, encoding: str, delimiter: str | None, quotes: bool | None, **options: Any
) -> None:
    """Run a Python file's map and reduce. INPUT and OUTPUT are local paths, dfs:///paths, other
    fsspec URLs or table://NAME. An OUTPUT that is not a table must not exist."""
    try:
        with tokenize.open(job) as file:
            script = Script(str(job.absolute()), file.read())
    except (SyntaxError, UnicodeError) as error:
        raise click.ClickException(f"{job} is not a Python file: {error}") from None
    _run(job=script, name=job.name, reading=Reading(encoding, delimiter, quotes), **options)


@click.command()
@_shared_options
@click.option("--mapper", metavar="COMMAND", required=True)
@click.option("--reducer", metavar="COMMAND", help="Without one, the job only maps.")
@click.option(
    "--file", "files", type=_A_FILE, multiple=True, help="Send it with the commands. Repeatable."
)
def stream(mapper: str, reducer: str | None, files: tuple[Path, ...], **options: Any) -> None:
    """Run commands as Hadoop Streaming does."""
    if sum(file.stat().st_size for file in files) > _SHIPPED_BYTES:
        raise click.UsageError(f"The --file files are over {_SHIPPED_BYTES // MIB} MiB.")
    shipped = tuple((file.name, file.read_bytes()) for file in files)
    job = Commands(mapper, None if reducer == "NONE" else reducer, shipped)
    _run(
        job=job,
        name=mapper,
        reading=Reading(),
        input_format="text",
        output_format="text",
        **options,
    )


def _run(
    *,
    inputs: tuple[str, ...],
    output_format: OutputFormat,
    gzip: bool,
    in_order: bool,
    memory: int,
    cpus: int,
    processes: int | None,
    scheduler: str | None,
    split_size: int | None,
    task_timeout: float,
    history: str,
    url: str | None,
    as_json: bool,
    **rest: Any,
) -> None:
    if memory < _SMALLEST_MEMORY_BYTES or split_size == 0:
        raise click.UsageError("--memory is at least 16MiB, and --split-size above 0.")
    places = from_environment(url)
    request = Request(
        bridge=TableBridge(places),
        inputs=list(inputs),
        writing=Writing(output_format, gzip),
        sorted=in_order,
        memory_bytes=memory,
        split_bytes=split_size,
        task_seconds=task_timeout,
        **rest,
    )
    end_as_on_ctrl_c()
    jobs = History(places, history)
    with _progress_bars() as watch, redirect_stdout(sys.stderr):
        record = run_job(request, places, _runner(scheduler, processes, cpus, memory), jobs, watch)
    if as_json:
        print_json(record)
    else:
        print_summary(record)


def _runner(scheduler: str | None, processes: int | None, cpus: int, memory: int) -> Runner:
    if scheduler is None:
        machine_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        fitting = min((os.process_cpu_count() or 1) // cpus, machine_bytes // memory)
        return LocalRunner(processes or max(fitting, 1))
    if processes:
        raise click.UsageError("Give --processes or --scheduler, not both.")
    try:
        from sherpa.mapreduce.runners.dask import DaskRunner
    except ImportError:
        raise click.ClickException("--scheduler needs Dask: pip install distributed") from None
    return DaskRunner(scheduler, cpus, memory)


@contextmanager
def _progress_bars() -> Iterator[Callable[[JobRecord], None]]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich import progress  # slow to import
    from rich.console import Console

    columns = *progress.Progress.get_default_columns(), progress.MofNCompleteColumn()
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bars:
        shown: dict[str, progress.TaskID] = {}

        def watch(record: JobRecord) -> None:
            for name, stage in record.stages.items():
                if name not in shown:
                    shown[name] = bars.add_task(name)
                bars.update(shown[name], total=stage.tasks, completed=stage.done)

        yield watch
