"""What only the whole input can tell: its repeated keys, and how its keys are spread."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from heapq import nsmallest
from itertools import chain, groupby, pairwise

from sherpa.bulk.check import Findings, Policy, repeat_message
from sherpa.bulk.loading.gathering import Gathered, Position
from sherpa.bulk.loading.inputs import Piece
from sherpa.bulk.loading.spills import Entry, Mention
from sherpa.bulk.rows import Problem, place
from sherpa.mapreduce.steps import key_of, value_of
from sherpa.model.keys import HASH_BYTES

_SAMPLES = 4096


@dataclass
class Census:
    records: int = 0
    # The earliest repeats: a row's position, the last before it with its key, and their place.
    repeats: list[tuple[int, int, bytes]] = field(default_factory=list)
    sample: list[bytes] = field(default_factory=list)  # places, evenly spaced


def take_census(mentions: Iterable[Mention], rows: int, max_listed: int) -> Census:
    census, gap = Census(), rows // _SAMPLES + 1
    for at, group in groupby(mentions, key_of):
        if not census.records % gap:
            census.sample.append(at)
        census.records += 1
        first = next(group)
        if second := next(group, None):  # noqa: B031 - it goes on from where it was
            positions = nsmallest(max_listed + 1, map(value_of, chain([first, second], group)))  # noqa: B031
            found = [(later, earlier, at) for earlier, later in pairwise(positions)]
            census.repeats = sorted(census.repeats + found)[:max_listed]
    return census


def without_repeats(entries: Iterable[Entry], policy: Policy) -> Iterator[Entry]:
    choose = max if policy.repeats == "last" else min
    return (choose(group) for _, group in groupby(entries, key_of))


def key_at(at: bytes, hashed: bool) -> str:
    return (at[HASH_BYTES:] if hashed else at).decode()


def findings_of(
    pieces: Sequence[Piece],
    gathered: Sequence[Gathered],
    census: Census,
    hashed: bool,
    max_listed: int,
) -> Findings:
    lines_before = [0]
    for piece, before in zip(pieces[1:], gathered, strict=False):
        lines_before.append(lines_before[-1] + before.lines if piece.split.start else 0)

    def problem(position: Position, message: str) -> Problem:
        number, line, record = position
        return Problem(lines_before[number] + line, message, record, pieces[number].name)

    problems = [
        problem(Position(number, each.line, each.record), each.message)
        for number, found in enumerate(gathered)
        for each in found.problems
    ][:max_listed]
    for later, earlier, at in census.repeats:
        other = problem(Position.of(earlier), "")
        where = place(other.line, other.record, other.file)
        problems.append(problem(Position.of(later), repeat_message(key_at(at, hashed), where)))
    problems.sort(key=lambda each: (each.file or "", each.line, each.record or 0))
    rows = sum(spill.records for found in gathered for spill in found.spills)
    bad_rows = sum(found.bad_rows for found in gathered)
    return Findings(census.records, bad_rows, rows - census.records, problems)
