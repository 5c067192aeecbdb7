"""One load, from files to a table."""

from dataclasses import dataclass, field

import msgspec

from sherpa.bulk.check import Policy
from sherpa.bulk.importer import Progress, Summary, kind_for
from sherpa.bulk.loading import placing
from sherpa.bulk.loading.inputs import Input
from sherpa.bulk.loading.pacing import LANES_A_UNIT, Pacer
from sherpa.bulk.loading.preparing import Prepared, prepare
from sherpa.bulk.loading.writing import Basis, Writer
from sherpa.bulk.rows import BadFile, counted
from sherpa.bulk.scratch import scratch_folder
from sherpa.bulk.stored import pages_of
from sherpa.client.blocking import Client, Table
from sherpa.model.errors import BadRequest, Conflict, Forbidden, Overloaded, SherpaError
from sherpa.model.tables import Definition, Kind

_MOST_LANES = 8
_ASSUMED_UNITS = 2  # if the token may not list them


@dataclass(frozen=True)
class Load:
    table: str
    kind: Kind | None = None
    replace: bool = False
    gives_way: bool = True
    policy: Policy = field(default_factory=Policy)


class LoadSummary(Summary):
    """`records` are the input's: those written, and those unchanged."""

    written: int
    unchanged: int
    deleted: int
    gave_way: bool


class LoadStopped(SherpaError):
    """Some records may have been written. Run the same load again."""


def load_records(
    db: Client, load: Load, source: Input, progress: Progress = lambda stage, fraction: None
) -> LoadSummary:
    if load.replace and load.policy.bad_rows == "skip":
        raise BadRequest("--replace would delete the records of the rows that --bad-rows skips.")
    kind, exists = kind_for(db, load.table, load.kind)
    like = msgspec.convert(source.exported_from(), Definition)
    kind = kind if exists or load.kind else like.kind
    with scratch_folder() as folder:
        prepared = prepare(source, folder, kind == "hash", load.policy, progress)
        findings = prepared.findings
        if load.replace and not findings.records:
            raise BadFile("The input is empty, so --replace would delete every record.")
        table, units = db.table(load.table), _active_units(db)
        pacer = Pacer(db, table, load.gives_way)
        if exists:
            pacer.pace()  # before requests of our own are counted
        basis = _basis(table, load.replace) if exists else None
        definition = Definition(kind, like.consistency)
        notes = _place_shards(db, table, definition, exists, prepared, units)
        writer = Writer(table, kind == "hash", basis, pacer)
        lanes = min(LANES_A_UNIT * (len(units) or _ASSUMED_UNITS), _MOST_LANES)
        _write(writer, prepared, lanes, load.replace and exists, progress)
    return LoadSummary(
        table=load.table,
        kind=kind,
        created=not exists,
        records=findings.records,
        columns=prepared.columns,
        bad_rows=findings.bad_rows,
        repeats=findings.repeats,
        problems=findings.problems,
        notes=prepared.notes + notes,
        written=writer.counts["written"],
        unchanged=writer.counts["unchanged"],
        deleted=writer.counts["deleted"],
        gave_way=pacer.gave_way,
    )


def _place_shards(
    db: Client, table: Table, like: Definition, exists: bool, prepared: Prepared, units: list[str]
) -> list[str]:
    """Returns notes."""
    records = prepared.findings.records
    shards = placing.shards_wanted(records, prepared.size, len(units) or _ASSUMED_UNITS)
    sample = (
        [] if like.kind == "hash" or shards == 1 else [each.decode() for each in prepared.sample]
    )
    if not exists:
        cuts = placing.even_cuts(sample, shards) or None
        db.create_table(table.name, kind=like.kind, consistency=like.consistency, split_at=cuts)
    elif sample:
        try:
            placing.reshape(table, sample, shards, units)
        except (Forbidden, Conflict, Overloaded, BadRequest) as error:
            return [f"The shards were left for YAK to spread. {error}"]
    return []


def _write(
    writer: Writer, prepared: Prepared, lanes: int, deletes: bool, progress: Progress
) -> None:
    counts, total = writer.counts, prepared.findings.records

    def in_table() -> int:
        return counts["written"] + counts["unchanged"]

    try:
        writer.write(prepared.lanes(lanes), lambda: progress("Writing", in_table() / (total or 1)))
        if deletes:
            writer.delete_all_but(
                prepared.places(), lambda: progress("Deleting", counts["scanned"] / total)
            )
    except (SherpaError, OSError, KeyboardInterrupt) as error:
        raise LoadStopped(
            f"{str(error) or 'Interrupted.'}\nThe load stopped with at least {in_table():,} of "
            f"{counted(total, 'record')} in the table. Run it again to resume."
        ) from None


def _active_units(db: Client) -> list[str]:
    try:
        return [unit.id for unit in db.status().units if unit.up and unit.state == "active"]
    except Forbidden:
        return []


def _basis(table: Table, must_compare: bool) -> Basis | None:
    """What to compare records with. Our region may lack a write that the load is to undo."""
    about = table.describe()
    is_shared, has_masters = len(about.regions) > 1, about.consistency == "timeline"
    if is_shared and not has_masters and not must_compare:
        return None
    try:
        if any(pages_of(table, limit=1)):
            return "latest" if is_shared and has_masters else "local"
    except Forbidden:
        if must_compare:
            raise
    return None
