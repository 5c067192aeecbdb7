"""The first half of a load, which needs no cluster: the input, sorted and found fit."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from sherpa.bulk.check import Findings, Policy, refusal
from sherpa.bulk.importer import Progress
from sherpa.bulk.loading.census import findings_of, take_census, without_repeats
from sherpa.bulk.loading.gathering import Gathered, Gathering
from sherpa.bulk.loading.inputs import Input, Piece, pieces_of, stamps_of
from sherpa.bulk.loading.placing import even_cuts
from sherpa.bulk.loading.spills import Entry, Spill, Spills, entries_in, mentions_in
from sherpa.bulk.loading.workers import gather_all
from sherpa.bulk.rows import BadFile
from sherpa.bulk.source import CHANGED
from sherpa.mapreduce.steps import key_of
from sherpa.model import keys

_MOST_NOTES = 20


@dataclass(frozen=True)
class Prepared:
    spills: list[Spill]
    policy: Policy
    findings: Findings
    sample: list[bytes]
    size: int
    columns: dict[str, str]
    notes: list[str]

    def places(self) -> Iterator[bytes]:
        return map(key_of, mentions_in(self.spills))

    def lanes(self, count: int) -> list[Iterator[Entry]]:
        """Ranges with as many records each."""
        cuts = [keys.FIRST, *even_cuts(self.sample, count), keys.LAST]
        lanes = [entries_in(self.spills, start, end) for start, end in pairwise(cuts)]
        if self.findings.repeats:
            return [without_repeats(lane, self.policy) for lane in lanes]
        return lanes


def prepare(
    source: Input, folder: str, hashed: bool, policy: Policy, progress: Progress
) -> Prepared:
    disk, listed, pieces = Spills(folder), policy.max_listed, pieces_of(source)
    gathered = _gather(Gathering(source, disk, hashed, listed), pieces, progress)
    spills = disk.few_enough([spill for each in gathered for spill in each.spills])
    census = take_census(mentions_in(spills), sum(each.records for each in spills), listed)
    findings = findings_of(pieces, gathered, census, hashed, listed)
    if refused := refusal(findings, policy):
        raise refused
    size = sum(each.size for each in gathered)
    columns = {name: kind for each in gathered for name, kind in each.columns.items()}
    notes = list(dict.fromkeys(note for each in gathered for note in each.notes))[:_MOST_NOTES]
    return Prepared(spills, policy, findings, census.sample, size, columns, notes)


def _gather(gathering: Gathering, pieces: list[Piece], progress: Progress) -> list[Gathered]:
    stamps, found = stamps_of(gathering.source.places, pieces), {}
    for number, gathered in gather_all(gathering, pieces):
        found[number] = gathered
        progress("Checking", len(found) / len(pieces))
    if stamps_of(gathering.source.places, pieces) != stamps:
        raise BadFile(CHANGED)
    return [found[number] for number in range(len(pieces))]
