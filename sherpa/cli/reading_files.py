"""What `import` and `load` share: the options that describe a file, and their reports."""

import csv
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, get_args

import click

from sherpa.bulk.check import Policy, list_problems
from sherpa.bulk.importer import Progress, Summary
from sherpa.bulk.readers.options import ColumnType, Format, ReadOptions
from sherpa.bulk.template import KeyTemplate
from sherpa.cli.options import all_of
from sherpa.model.tables import Kind

_CHARACTER_NAMES = {"tab": "\t", "\\t": "\t", "none": ""}


def _character(_: click.Context, option: click.Parameter, text: str | None) -> str | None:
    if text is None:
        return None
    character = _CHARACTER_NAMES.get(text, text)
    lengths = (0, 1) if option.name == "quote" else (1,)
    if len(character) not in lengths or character in ("\r", "\n", "\\"):
        raise click.BadParameter("Give one character, other than a backslash or a line end.")
    return character


def _names(_: click.Context, __: click.Parameter, text: str | None) -> tuple[str, ...]:
    rows = csv.reader((text or "").splitlines(), skipinitialspace=True)
    return tuple(name.strip() for row in rows for name in row)


def _types(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    types = {name: kind for name, _, kind in (text.rpartition("=") for text in texts)}
    if "" in types or not set(types.values()) <= set(get_args(ColumnType)):
        raise click.BadParameter(f"Write COLUMN=TYPE, with {', '.join(get_args(ColumnType))}.")
    return types


file_options = all_of(
    click.option(
        "--key", metavar="COLUMN", help="The key's column, or a template: '{user}/{id:06d}'."
    ),
    click.option(
        "--kind", type=click.Choice(get_args(Kind)), help="For a new table. Default: hash."
    ),
    click.option(
        "--format", type=click.Choice(get_args(Format)), help="Default: found from the file."
    ),
    click.option(
        "--encoding", default="utf-8", show_default=True, help="The file's text encoding."
    ),
    click.option("--member", metavar="NAME", help="The file to read, in a zip archive of several."),
    click.option(
        "--delimiter", metavar="CHAR", callback=_character, help="One character, or 'tab'."
    ),
    click.option("--quote", metavar="CHAR", callback=_character, help="One character, or 'none'."),
    click.option(
        "--skip-lines", type=click.IntRange(0), metavar="N", help="Ignore the first N lines."
    ),
    click.option("--columns", metavar="A,B,C", callback=_names, help="For a file with no header."),
    click.option(
        "--type",
        "types",
        metavar="COLUMN=TYPE",
        multiple=True,
        callback=_types,
        help="text, number, boolean or json. Repeatable.",
    ),
    click.option("--null", "nulls", metavar="TEXT", multiple=True, help="Means null. Repeatable."),
    click.option("--decimal-comma", is_flag=True, help="Read 1,5 as the number 1.5."),
    click.option(
        "--bad-rows",
        type=click.Choice(["stop", "skip"]),
        default=Policy.bad_rows,
        help="Write nothing (the default), or leave them out.",
    ),
    click.option(
        "--repeats",
        type=click.Choice(["stop", "first", "last"]),
        default=Policy.repeats,
        help="On a repeated key: write nothing (the default), or keep this row.",
    ),
    click.option(
        "--max-listed",
        type=click.IntRange(1),
        metavar="N",
        default=Policy.max_listed,
        show_default=True,
        help="How many bad rows, and how many repeats, to list.",
    ),
)


class FileOptions(NamedTuple):
    kind: Kind | None
    encoding: str
    member: str | None
    policy: Policy
    reading: ReadOptions


def parsed(
    key: str | None, kind: Kind | None, encoding: str, member: str | None, **given: Any
) -> FileOptions:
    policy = Policy(given.pop("bad_rows"), given.pop("repeats"), given.pop("max_listed"))
    reading = ReadOptions(None if key is None else KeyTemplate(key), **given)
    if reading.delimiter and reading.delimiter == (reading.quote or '"'):
        raise click.UsageError("--delimiter and --quote must differ.")
    return FileOptions(kind, encoding, member, policy, reading)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield lambda stage, fraction: None
        return
    from rich.console import Console  # slow to import
    from rich.progress import Progress as ProgressBar

    with ProgressBar(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Checking")
        yield lambda stage, fraction: bar.update(task, description=stage, completed=100 * fraction)


def report(summary: Summary, outcome: str) -> Iterator[str]:
    if summary.created:
        yield f"Created the {summary.kind} table {summary.table}."
    yield outcome
    for kind in get_args(ColumnType):
        if names := [name for name, found in summary.columns.items() if found == kind]:
            yield f"  {kind}: {', '.join(names)}"
    if summary.problems:
        yield "Left out " + list_problems(summary.bad_rows, summary.repeats, summary.problems)
    for note in summary.notes:
        yield f"Note: {note}"
