"""One load, from files to a table."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from sherpa.bulk.check import Policy, refusal
from sherpa.bulk.importer import Progress, Summary, kind_for
from sherpa.bulk.loading import placing
from sherpa.bulk.loading.census import findings_of, take_census, without_repeats
from sherpa.bulk.loading.gathering import Gathered, Gathering
from sherpa.bulk.loading.inputs import Input, Piece, pieces_of, stamps_of
from sherpa.bulk.loading.pacing import LANES_A_UNIT, Pacer
from sherpa.bulk.loading.spills import Entry, Spills, entries_in, mentions_in
from sherpa.bulk.loading.workers import gather_all
from sherpa.bulk.loading.writing import Writer
from sherpa.bulk.rows import BadFile, counted
from sherpa.bulk.scratch import scratch_folder
from sherpa.bulk.source import CHANGED
from sherpa.bulk.stored import pages_of
from sherpa.client.blocking import Client, Table
from sherpa.mapreduce.steps import key_of
from sherpa.model import keys
from sherpa.model.errors import BadRequest, Conflict, Forbidden, Overloaded, SherpaError
from sherpa.model.tables import Kind

_MOST_LANES = 8
_ASSUMED_UNITS = 2  # if the token may not list them
_MOST_NOTES = 20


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
    hashed, listed, pieces = kind == "hash", load.policy.max_listed, pieces_of(source)
    with scratch_folder() as folder:
        disk = Spills(folder)
        gathered = _gather(Gathering(source, disk, hashed, listed), pieces, progress)
        spills = disk.few_enough([spill for each in gathered for spill in each.spills])
        census = take_census(mentions_in(spills), sum(each.records for each in spills), listed)
        findings = findings_of(pieces, gathered, census, hashed, listed)
        if refused := refusal(findings, load.policy):
            raise refused
        if load.replace and not census.records:
            raise BadFile("The input is empty, so --replace would delete every record.")

        units, table = _active_units(db), db.table(load.table)
        unit_count = len(units) or _ASSUMED_UNITS
        size = sum(each.size for each in gathered)
        shards = placing.shards_wanted(census.records, size, unit_count)
        sample = [] if hashed or shards == 1 else [place.decode() for place in census.sample]
        notes = list(dict.fromkeys(note for each in gathered for note in each.notes))[:_MOST_NOTES]
        if not exists:
            db.create_table(
                load.table, kind=kind, split_at=placing.even_cuts(sample, shards) or None
            )
        pacer = Pacer(db, table, load.gives_way)
        pacer.pace()  # before requests of our own are counted
        compares = exists and _has_records(table, must_know=load.replace)
        if exists and sample:
            try:
                placing.reshape(table, sample, shards, units)
            except (Forbidden, Conflict, Overloaded, BadRequest) as error:
                notes.append(f"The shards were left for YAK to spread. {error}")

        def lane(start: bytes, end: bytes) -> Iterator[Entry]:
            entries = entries_in(spills, start, end)
            return without_repeats(entries, load.policy) if findings.repeats else entries

        def report(stage: str, *counters: str) -> None:
            progress(stage, sum(writer.counts[name] for name in counters) / max(census.records, 1))

        cuts = placing.even_cuts(census.sample, min(LANES_A_UNIT * unit_count, _MOST_LANES))
        writer = Writer(table, hashed, compares, pacer)
        try:
            lanes = [lane(*ends) for ends in pairwise([keys.FIRST, *cuts, keys.LAST])]
            writer.write(lanes, lambda: report("Writing", "written", "unchanged"))
            if load.replace and exists:
                places = map(key_of, mentions_in(spills))
                writer.delete_all_but(places, lambda: report("Deleting", "scanned"))
        except (SherpaError, OSError, KeyboardInterrupt) as error:
            done = writer.counts["written"] + writer.counts["unchanged"]
            raise LoadStopped(
                f"{str(error) or 'Interrupted.'}\nThe load stopped with at least {done:,} of "
                f"{counted(census.records, 'record')} in the table. Run it again to resume."
            ) from None
    return LoadSummary(
        table=load.table,
        kind=kind,
        created=not exists,
        records=census.records,
        columns={name: found for each in gathered for name, found in each.columns.items()},
        bad_rows=findings.bad_rows,
        repeats=findings.repeats,
        problems=findings.problems,
        notes=notes,
        written=writer.counts["written"],
        unchanged=writer.counts["unchanged"],
        deleted=writer.counts["deleted"],
        gave_way=pacer.gave_way,
    )


def _gather(gathering: Gathering, pieces: list[Piece], progress: Progress) -> list[Gathered]:
    stamps, found = stamps_of(gathering.source.places, pieces), {}
    for number, gathered in gather_all(gathering, pieces):
        found[number] = gathered
        progress("Checking", len(found) / len(pieces))
    if stamps_of(gathering.source.places, pieces) != stamps:
        raise BadFile(CHANGED)
    return [found[number] for number in range(len(pieces))]


def _active_units(db: Client) -> list[str]:
    try:
        return [unit.id for unit in db.status().units if unit.up and unit.state == "active"]
    except Forbidden:
        return []


def _has_records(table: Table, must_know: bool) -> bool:
    try:
        return any(pages_of(table, limit=1))
    except Forbidden:
        if must_know:
            raise
        return False
