"""The second pass: writing rows, with a few batches in flight while the next is parsed."""

from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event
from time import monotonic
from typing import NamedTuple

import msgspec

from sherpa.bulk.rows import Row, counted, place
from sherpa.client.blocking import Table
from sherpa.client.writes import Write
from sherpa.model.errors import Overloaded, SherpaError

BATCHES_IN_FLIGHT = 3
_OVERLOADED_SECONDS = 600.0


class ImportStopped(SherpaError):
    """Some records may have been written. Run the same import again."""

    def __init__(self, cause: str, written: int, total: int) -> None:
        super().__init__(
            f"{cause}\nThe import stopped with at least {written:,} of "
            f"{counted(total, 'record')} written. It is safe to run it again."
        )
        self.written = written


class _Outcome(NamedTuple):
    written: int
    failure: str | None = None


def send(table: Table, batches: Iterable[list[Row]], total: int) -> None:
    """Write every row. No key may come twice, since batches overtake each other."""
    in_flight: deque[Future[_Outcome]] = deque()
    written = 0
    failure, ending = None, Event()
    with ThreadPoolExecutor(BATCHES_IN_FLIGHT) as pool:
        try:
            for rows in batches:
                if len(in_flight) == BATCHES_IN_FLIGHT:
                    if in_flight[0].result().failure:
                        break
                    written += in_flight.popleft().result().written
                in_flight.append(pool.submit(_write, table, rows, ending))
            pool.shutdown()
        except KeyboardInterrupt:
            failure = "Interrupted."
            ending.set()
        except (SherpaError, OSError) as error:
            failure = str(error)
    for outcome in map(Future.result, in_flight):
        written += outcome.written
        failure = failure or outcome.failure
    if failure:
        raise ImportStopped(failure, written, total)


def write_patiently(table: Table, writes: list[Write], ending: Event) -> dict[int, SherpaError]:
    """Returns those that failed, by number. It outwaits a busy unit, and a token's rate."""
    deadline = monotonic() + _OVERLOADED_SECONDS
    unsent: Sequence[int] = range(len(writes))
    while True:
        results = table.multiset([writes[at] for at in unsent], remember=False)
        failures = {
            at: result
            for at, result in zip(unsent, results, strict=True)
            if isinstance(result, SherpaError)
        }
        is_only_busy = all(isinstance(error, Overloaded) for error in failures.values())
        if not (unsent := list(failures)) or not is_only_busy:
            return failures
        if monotonic() > deadline or ending.is_set():
            return failures


def _write(table: Table, rows: list[Row], ending: Event) -> _Outcome:
    writes = [Write(row.key, msgspec.Raw(row.fields), replace=True) for row in rows]
    try:
        failures = write_patiently(table, writes, ending)
    except SherpaError as error:
        return _Outcome(0, str(error))
    for at, cause in failures.items():
        where = place(rows[at].line, rows[at].record)
        return _Outcome(len(rows) - len(failures), f"Writing {where}: {cause}")
    return _Outcome(len(rows))
