"""A job's tasks, stage by stage."""

import pickle
from functools import partial
from typing import Any, NamedTuple

from sherpa.mapreduce import tasks
from sherpa.mapreduce.dispatcher import Dispatcher
from sherpa.mapreduce.inputs.splits import InputFile, Split, split_bytes_for
from sherpa.mapreduce.shuffle.ordering import boundaries_from
from sherpa.mapreduce.shuffle.runs import Run
from sherpa.model.limits import MIB

_SAMPLED_SPLITS = 50
_REDUCER_BYTES = 512 * MIB
_SMALL_BYTES = 8 * MIB  # of input, for which one more reducer is not worth starting


class Source(NamedTuple):
    data: Split | Run
    size: int
    holders: frozenset[str] = frozenset()


def sources_in(
    dispatcher: Dispatcher, files: list[InputFile], split_bytes: int | None
) -> list[Source]:
    size = split_bytes or split_bytes_for(sum(file.whole.end for file in files), dispatcher.slots())
    splits: dict[int, list[Split]] = {}
    for number, file in enumerate(files):
        if file.whole.format in ("csv", "parquet"):
            survey = tasks.Survey(file.whole, file, size)
            dispatcher.add("survey", survey, file.whole.end, partial(splits.__setitem__, number))
        else:
            splits[number] = file.split_at(file.cuts(size))
    dispatcher.drain()
    return [
        Source(split, split.end - split.start, file.holders_of(split))
        for number, file in enumerate(files)
        for split in splits[number]
    ]


class StepRun:
    """Each way to run it returns what its last tasks gave, in order."""

    def __init__(
        self, dispatcher: Dispatcher, step: int, label: str, sources: list[Source]
    ) -> None:
        self._dispatcher, self._step, self._label, self._sources = dispatcher, step, label, sources
        self._results: dict[int, Any] = {}
        self._runs: list[list[Run]] = []  # by partition

    def map_only(self) -> list[Any]:
        for number, (data, size, holders) in enumerate(self._sources):
            keep = partial(self._results.__setitem__, number)
            self._dispatcher.add(
                f"map{self._label}", tasks.MapOnly(self._step, data), size, keep, holders
            )
        return self._finish()

    def shuffle(self, reducers: int | None, in_total_order: bool) -> list[Any]:
        count = reducers or self._enough_reducers()
        boundaries = self._sample(count) if in_total_order and count > 1 else None
        self._runs = [[] for _ in range(count)]
        for data, size, holders in self._sources:
            task = tasks.Map(self._step, data, count, boundaries)
            self._dispatcher.add(f"map{self._label}", task, size, self._take_runs, holders)
        self._dispatcher.drain()
        for partition, runs in enumerate(self._runs):
            keep, size = (
                partial(self._results.__setitem__, partition),
                sum(run.size for run in runs),
            )
            self._dispatcher.add(
                f"reduce{self._label}", tasks.Reduce(self._step, partition, runs), size, keep
            )
        return self._finish()

    def _enough_reducers(self) -> int:
        total = sum(source.size for source in self._sources)
        return max(min(self._dispatcher.slots(), total // _SMALL_BYTES), total // _REDUCER_BYTES, 1)

    def _sample(self, count: int) -> bytes:
        samples: list[bytes] = []
        for data, _, holders in self._sources[:: len(self._sources) // _SAMPLED_SPLITS + 1]:
            self._dispatcher.add(
                f"sample{self._label}", tasks.Sample(self._step, data), 1, samples.append, holders
            )
        self._dispatcher.drain()
        keys = [key for sample in samples for key in pickle.loads(sample)]
        return pickle.dumps(boundaries_from(keys, count))

    def _take_runs(self, found: list[tuple[int, Run]]) -> None:
        """A partition with more runs than one task can read is merged while the maps go on."""
        for partition, run in found:
            (runs := self._runs[partition]).append(run)
            if len(runs) > tasks.FAN_IN:
                runs.sort(key=lambda each: -each.size)
                smallest = [runs.pop() for _ in range(tasks.FAN_IN // 2)]
                merge, size = (
                    tasks.Merge(self._step, partition, smallest),
                    sum(r.size for r in smallest),
                )
                self._dispatcher.add(
                    f"merge{self._label}", merge, size, self._take_runs, urgent=True
                )

    def _finish(self) -> list[Any]:
        self._dispatcher.drain()
        return [self._results[number] for number in sorted(self._results)]
