"""The first pass over a file, which writes nothing: is it fit to import?"""

from collections.abc import Callable
from dataclasses import dataclass
from heapq import nsmallest
from itertools import islice
from typing import Literal

from sherpa.bulk.key_advice import KeyAdvice
from sherpa.bulk.repeats import KeyLedger
from sherpa.bulk.rows import BadFile, Problem, Reader, counted, place
from sherpa.model.errors import excerpt


@dataclass(frozen=True)
class Policy:
    bad_rows: Literal["stop", "skip"] = "stop"
    repeats: Literal["stop", "first", "last"] = "stop"
    max_listed: int = 10  # problems of each kind


@dataclass(frozen=True)
class Findings:
    records: int
    bad_rows: int
    repeats: int
    problems: list[Problem]  # the first of each kind


@dataclass(frozen=True)
class Checked(Findings):
    wanted: bytearray  # for each good row, whether to write it


def check(
    reader: Reader, policy: Policy, advice: KeyAdvice, on_batch: Callable[[], None]
) -> Checked:
    ledger = KeyLedger()
    problems: list[Problem] = []
    bad_rows = 0
    for batch in reader.survey():
        ledger.add([row.key for row in batch.rows])
        advice.see(batch.rows)
        bad_rows += len(batch.problems)
        problems += batch.problems[: policy.max_listed - len(problems)]
        on_batch()

    wanted = bytearray(b"\x01") * ledger.count
    for later, earlier in ledger.repeats():
        wanted[earlier if policy.repeats == "last" else later] = False
    if repeats := wanted.count(False):
        problems += _describe_repeats(reader, nsmallest(policy.max_listed, ledger.repeats()))
    problems.sort(key=lambda problem: (problem.line, problem.record or 0))
    return Checked(ledger.count - repeats, bad_rows, repeats, problems, wanted)


def refusal(findings: Findings, policy: Policy) -> BadFile | None:
    mends = []
    if findings.bad_rows and not findings.records:
        mends.append("No row is good. Check --key and the options that describe the file.")
    elif findings.bad_rows and policy.bad_rows == "stop":
        mends.append("Mend the bad rows, or leave them out with --bad-rows skip.")
    if findings.repeats and policy.repeats == "stop":
        mends.append(
            "Add a column to --key that tells the rows apart, or keep one row for each key "
            "with --repeats first or --repeats last."
        )
    if not mends:
        return None
    listing = list_problems(findings.bad_rows, findings.repeats, findings.problems)
    return BadFile("\n".join([f"Nothing was written. The file has {listing}", *mends]))


def list_problems(bad_rows: int, repeats: int, problems: list[Problem]) -> str:
    kinds = {"bad row": bad_rows, "repeated key": repeats}
    lines = [" and ".join(counted(count, kind) for kind, count in kinds.items() if count) + ":"]
    lines += [f"  {problem}" for problem in problems]
    if unlisted := bad_rows + repeats - len(problems):
        lines.append(f"  ... and {unlisted:,} more. --max-listed shows more of them.")
    return "\n".join(lines)


def repeat_message(key: str, earlier: str) -> str:
    return f"The key {excerpt(key)} is also on {earlier}."


def _describe_repeats(reader: Reader, pairs: list[tuple[int, int]]) -> list[Problem]:
    """The ledger holds neither keys nor lines, so read as far as the last pair for them."""
    numbers = {number for pair in pairs for number in pair}
    rows = islice((row for batch in reader.read() for row in batch.rows), max(numbers) + 1)
    seen = {
        number: (row.key, row.line, row.record)
        for number, row in enumerate(rows)
        if number in numbers
    }
    problems = []
    for later, earlier in pairs:
        key, line, record = seen[later]
        message = repeat_message(key, place(*seen[earlier][1:]))
        problems.append(Problem(line, message, record))
    return problems
