"""`sherpa import`."""

from typing import IO, Any

import click

from sherpa.bulk.importer import import_records
from sherpa.bulk.rows import counted
from sherpa.bulk.source import Source, seekable
from sherpa.cli.options import json_option, print_result, with_client
from sherpa.cli.reading_files import file_options, parsed, progress_bar, report
from sherpa.client.blocking import Client


@click.command("import")
@click.argument("table")
@click.argument("file", type=click.File("rb"))
@file_options
@json_option
@with_client
def import_file(db: Client, /, table: str, file: IO[bytes], as_json: bool, **given: Any) -> None:
    """Import a CSV, TSV, JSON or JSON Lines file.

    FILE may be gzipped or zipped, or - for standard input. It is checked whole before anything is
    written. Each row replaces the record with its key, and a missing TABLE is created.
    """
    kind, encoding, member, policy, options = parsed(**given)
    with seekable(file) as data, progress_bar() as progress:
        source = Source(data, str(file.name), encoding, member)
        summary = import_records(db, table, source, options, policy, kind, progress)
    outcome = f"Imported {counted(summary.records, 'record')} into {table}."
    print_result(summary, as_json, "\n".join(report(summary, outcome)))
