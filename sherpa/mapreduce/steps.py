"""One map and reduce of a Python job, and calling the user's functions."""

import reprlib
import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby, islice
from operator import itemgetter, length_hint
from pathlib import Path
from types import GeneratorType
from typing import Any

from sherpa.mapreduce.errors import BadJob, UserError
from sherpa.mapreduce.weights import mean_weight

type Pair = tuple[Any, Any]
type Batches = Iterator[list[Pair]]

key_of, value_of = itemgetter(0), itemgetter(1)
_BATCH_PAIRS = 4000
_BATCH_BYTES = 2**20
_MISTAKES = Exception, SystemExit
_shown = reprlib.Repr(maxstring=500, maxother=500, maxdict=50, maxlist=50, maxtuple=50).repr


@dataclass(frozen=True, kw_only=True)
class Step:
    map: Callable[[Any], Iterable[Pair] | None] | None = None
    map_batch: Callable[[list[Any]], Iterable[Pair] | None] | None = None
    combine: Callable[[Any, list[Any]], Any] | None = None
    reduce: Callable[[Any, Iterator[Any]], Iterable[Pair] | None] | None = None
    partition: Callable[[Any, int], int] | None = None

    @property
    def shuffles(self) -> bool:
        return bool(self.reduce or self.combine or self.partition)

    def mapped(self, batches: Iterator[list[Any]]) -> Batches:
        for records in batches:
            if self.map_batch:
                yield from _batched(
                    "map_batch", _lazily(self.map_batch, records), _first_of(records)
                )
            elif self.map:
                yield from _map_each(self.map, records)
            else:
                yield records

    def reduced(self, batches: Batches) -> Batches:
        if not (self.reduce or self.combine):
            yield from batches
            return
        current: Any = None
        failures: list[Exception] = []

        def watched() -> Batches:
            try:
                yield from batches
            except Exception as error:
                failures.append(error)  # a reducer's own `except` would take it for the end
                raise

        def results() -> Iterator[Pair]:
            nonlocal current
            for current, group in groupby(chain.from_iterable(watched()), key_of):
                if self.reduce:
                    yield from self.reduce(current, map(value_of, group)) or ()
                else:
                    yield current, self.combined(current, list(map(value_of, group)))

        try:
            yield from _batched("reduce", results(), lambda: f"the key {_shown(current)}")
        finally:
            if failures:
                raise failures[0]

    def combined(self, key: Any, values: list[Any]) -> Any:
        assert self.combine is not None
        try:
            value = self.combine(key, values)
        except _MISTAKES as error:
            raise blamed("combine", f"the key {_shown(key)}", error) from None
        if type(value) is GeneratorType:
            raise BadJob("combine must return one value, and not yield.")
        return value

    def partition_of(self, key: Any, count: int) -> int:
        assert self.partition is not None
        try:
            chosen = self.partition(key, count)
        except _MISTAKES as error:
            raise blamed("partition", f"the key {_shown(key)}", error) from None
        if chosen not in range(count):
            raise BadJob(
                f"partition gave {_shown(chosen)}, and not a number from 0 to {count - 1}."
            )
        return int(chosen)


def blamed(function: str, given: str, error: BaseException) -> Exception:
    if isinstance(error, BadJob | UserError):  # it only passed through the user's code
        return error
    if isinstance(error.__cause__, StopIteration):  # our generator wrapped it
        error = error.__cause__
    described = traceback.TracebackException.from_exception(error)
    ours = str(Path(__file__).parent)
    described.stack[:] = [frame for frame in described.stack if not frame.filename.startswith(ours)]
    return UserError(f"{function} failed on {given}:\n{''.join(described.format()).rstrip()}")


def _map_each(function: Callable[[Any], Iterable[Pair] | None], records: list[Any]) -> Batches:
    rest = iter(records)  # its position says which one failed
    pairs = (pair for record in rest for pair in function(record) or ())
    return _batched("map", pairs, lambda: f"the record {_shown(records[-length_hint(rest) - 1])}")


def _lazily(
    function: Callable[[list[Any]], Iterable[Pair] | None], records: list[Any]
) -> Iterator[Pair]:
    yield from function(records) or ()


def _first_of(records: list[Any]) -> Callable[[], str]:
    return lambda: f"a batch that starts with {_shown(records[0])}"


def _batched(function: str, pairs: Iterator[Pair], given: Callable[[], str]) -> Batches:
    size = 1
    while True:
        try:
            batch = list(islice(pairs, size))
        except _MISTAKES as error:
            raise blamed(function, given(), error) from None
        if not batch:
            return
        if set(map(type, batch)) != {tuple} or set(map(len, batch)) != {2}:
            batch = [_as_pair(function, each) for each in batch]
        size = min(8 * size, _BATCH_PAIRS, _BATCH_BYTES // mean_weight(batch) + 1)
        yield batch


def _as_pair(function: str, given: object) -> Pair:
    if not (isinstance(given, tuple | list) and len(given) == 2):
        raise BadJob(f"{function} must yield (key, value) pairs, and gave {_shown(given)}.")
    return given[0], given[1]
