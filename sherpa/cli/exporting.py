"""`sherpa export`."""

from typing import get_args

import click

from sherpa.bulk.exporter import ExportFormat, export_records
from sherpa.bulk.rows import counted
from sherpa.bulk.stored import patient_client
from sherpa.cli.options import end_as_on_ctrl_c, json_option, print_result, url_option
from sherpa.cli.reading_files import progress_bar
from sherpa.dfs.client.places import from_environment


@click.command()
@click.argument("table")
@click.argument("output", metavar="URL")
@click.option(
    "--format",
    type=click.Choice(get_args(ExportFormat)),
    help="[default: as URL ends, or else jsonl]",
)
@json_option
@url_option
def export(
    table: str, output: str, format: ExportFormat | None, as_json: bool, url: str | None
) -> None:
    """Write a table's records to a new directory, which `load` can read.

    URL is a local path, dfs:///path or any other fsspec URL.
    """
    end_as_on_ctrl_c()
    named = (each for each in get_args(ExportFormat) if output.rstrip("/").endswith(f".{each}"))
    places, chosen = from_environment(url), format or next(named, "jsonl")
    with patient_client(places) as db, progress_bar() as progress:
        done = export_records(db.table(table), places, output, chosen, progress)
    print_result(done, as_json, f"Exported {counted(done.records, 'record')} to {done.url}.")
