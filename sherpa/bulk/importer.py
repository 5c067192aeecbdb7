"""One import, from a file to a table."""

from collections.abc import Callable, Generator
from contextlib import closing
from itertools import compress

import msgspec

from sherpa.bulk.check import Policy, check, refusal
from sherpa.bulk.key_advice import KeyAdvice
from sherpa.bulk.readers import ReadOptions, open_reader
from sherpa.bulk.rows import Problem, Row
from sherpa.bulk.send import send
from sherpa.bulk.source import Source
from sherpa.client.blocking import Client
from sherpa.model.errors import Conflict, TableNotFound
from sherpa.model.tables import Kind

type Progress = Callable[[str, float], None]  # a stage's name, and how much of it is done


class Summary(msgspec.Struct):
    table: str
    kind: Kind
    created: bool
    records: int
    columns: dict[str, str]
    bad_rows: int
    repeats: int
    problems: list[Problem]
    notes: list[str]


def import_records(
    db: Client,
    table: str,
    source: Source,
    options: ReadOptions,
    policy: Policy,
    kind: Kind | None = None,
    progress: Progress = lambda stage, fraction: None,
) -> Summary:
    """Check the whole file, create the table if it is missing, then write the records."""

    def advance(stage: str) -> None:
        source.check_unchanged()
        progress(stage, source.fraction_read())

    reader = open_reader(source, options)
    kind, existing = kind_for(db, table, kind)

    advice = KeyAdvice(options.key.parts if options.key else None, ordered=kind == "ordered")
    findings = check(reader, policy, advice, lambda: advance("Checking"))
    source.check_unchanged()
    if refused := refusal(findings, policy):
        raise refused

    def wanted_rows() -> Generator[list[Row]]:
        wanted = iter(findings.wanted)
        for batch in reader.read():
            advance("Writing")
            if rows := list(compress(batch.rows, wanted)):
                yield rows
        source.check_unchanged()

    target = db.table(table) if existing else db.create_table(table, kind=kind)
    with closing(wanted_rows()) as batches:
        send(target, batches, findings.records)
    return Summary(
        table=table,
        kind=kind,
        created=not existing,
        records=findings.records,
        columns=reader.types(),
        bad_rows=findings.bad_rows,
        repeats=findings.repeats,
        problems=findings.problems,
        notes=reader.notes() + advice.notes(),
    )


def kind_for(db: Client, table: str, asked: Kind | None) -> tuple[Kind, bool]:
    """The kind that the table has or is to have, and whether it exists."""
    try:
        existing = db.table(table).describe().kind
    except TableNotFound:
        return asked or "hash", False
    if asked and existing != asked:
        raise Conflict(
            f"The table {table!r} exists, and is {existing}, not {asked}. "
            "Leave --kind out, or name a new table."
        )
    return existing, True
