"""The kinds of task, and what each does in a worker. An attempt writes only files of its own."""

import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from random import Random
from typing import Any

from sherpa.dfs.client.places import Places
from sherpa.mapreduce.counters import count
from sherpa.mapreduce.inputs.reading import Reading, raw_lines
from sherpa.mapreduce.inputs.splits import InputFile, Split
from sherpa.mapreduce.jobs import Job, steps_of
from sherpa.mapreduce.outputs import Writing
from sherpa.mapreduce.shuffle import buffers, ordering
from sherpa.mapreduce.shuffle.merging import merged
from sherpa.mapreduce.shuffle.runs import Run, RunWriter, read_run
from sherpa.mapreduce.steps import Batches, Step, key_of
from sherpa.mapreduce.streaming import Commands
from sherpa.model.limits import MIB

FAN_IN = 128  # runs that one task reads at once
_SAMPLED_KEYS = 2000
_SAMPLED_BATCHES = 4
_ALL = slice(None)


@dataclass(frozen=True)
class Setting:
    """What all of a job's tasks share."""

    job: Job
    places: Places
    reading: Reading
    writing: Writing
    memory_bytes: int
    scratch_url: str
    staging_url: str  # beside the output
    key: bytes = field(repr=False)

    @contextmanager
    def run_writer(self, step: int, attempt: str) -> Iterator[RunWriter]:
        with self._created(url := f"{self.scratch_url}/{step}/{attempt}", replication=2) as file:
            yield RunWriter(url, file, self.key, self.memory_bytes // (6 * FAN_IN))

    def finish(self, step: int, attempt: str, results: Batches) -> Run | str:
        """The last step's results go to a part, whose URL it returns; the others' to a run."""
        if step + 1 < len(steps_of(self.job)):
            with self.run_writer(step + 1, attempt) as writer:
                return writer.write(results)
        if isinstance(self.job, Commands):  # a line without a tab comes out as it went in
            results = ([(key, value or None) for key, value in pairs] for pairs in results)
        with self._created(url := f"{self.staging_url}/attempts/{attempt}") as file:
            self.writing.write(results, file)
        return url

    def mapped(self, step: int, source: Split | Run, some: slice = _ALL) -> Batches:
        """`some` picks among the input's batches."""
        functions, size = steps_of(self.job)[step], min(self.memory_bytes // 256, MIB)
        picked = some.start, some.stop, some.step
        if isinstance(functions, Commands):
            assert isinstance(source, Split)
            os.environ["mapreduce_map_input_file"] = os.environ["map_input_file"] = source.url  # noqa: SIM112
            return functions.mapped(islice(raw_lines(self.places, source, size), *picked))
        if isinstance(source, Run):
            return functions.mapped(islice(read_run(self.places, self.key, source), *picked))
        if functions.map_batch:  # the more that it sees at once, the fewer pairs it need give
            size *= 4
        records = self.reading.records(self.places, source, size)
        return functions.mapped(map(_counted, islice(filter(None, records), *picked)))

    def merged(self, runs: list[Run]) -> Batches:
        return merged([read_run(self.places, self.key, run) for run in runs])

    def _created(self, url: str, **for_the_dfs: int) -> Any:
        options = for_the_dfs if url.startswith("dfs:") else {}
        return self.places.open(url, "wb", block_size=max(self.memory_bytes // 32, MIB), **options)


@dataclass(frozen=True)
class Survey:
    source: Split
    file: InputFile
    split_bytes: int

    def run(self, setting: Setting, _: str) -> list[Split]:
        return setting.reading.survey(setting.places, self.file, self.split_bytes)


@dataclass(frozen=True)
class Sample:
    step: int
    source: Split | Run

    def run(self, setting: Setting, _: str) -> bytes:
        """Pickled, since only a process that has imported the job knows its classes."""
        # Where there are many splits, their starts will do. One that cannot be cut may be sorted.
        is_whole = isinstance(self.source, Run) or self.source.is_gzipped
        some = slice(None, None, _SAMPLED_BATCHES) if is_whole else slice(_SAMPLED_BATCHES)
        random, keys, share = Random(0), list[Any](), 1.0
        for pairs in setting.mapped(self.step, self.source, some):
            keys += map(key_of, random.sample(pairs, random.binomialvariate(len(pairs), share)))
            while len(keys) > _SAMPLED_KEYS:
                keys, share = random.sample(keys, len(keys) // 2), share / 2
        return pickle.dumps(keys)


@dataclass(frozen=True)
class MapOnly:
    step: int
    source: Split | Run

    def run(self, setting: Setting, attempt: str) -> Run | str:
        return setting.finish(self.step, attempt, setting.mapped(self.step, self.source))


@dataclass(frozen=True)
class Map:
    step: int
    source: Split | Run
    partitions: int
    boundaries: bytes | None  # pickled, for a total order

    def run(self, setting: Setting, attempt: str) -> list[tuple[int, Run]]:
        functions, limit = steps_of(setting.job)[self.step], setting.memory_bytes // 2
        pairs, deal, runs = setting.mapped(self.step, self.source), self._dealer(functions), []
        if isinstance(functions, Step) and functions.combine:
            spills = buffers.combined(pairs, limit, functions.combined)
        else:
            spills = buffers.gathered(pairs, limit)
        with setting.run_writer(self.step, attempt) as writer:
            for spill in spills:
                runs += [(at, writer.write([hand])) for at, hand in enumerate(deal(spill)) if hand]
                spill.clear()  # before the next is gathered
        return runs

    def _dealer(self, functions: Step | Commands) -> ordering.Dealer:
        if isinstance(functions, Step) and functions.partition:
            return ordering.by_function(functions.partition_of, self.partitions)
        if self.boundaries is not None or self.partitions == 1:
            return ordering.by_range(pickle.loads(self.boundaries) if self.boundaries else ())
        return ordering.by_function(ordering.hashed, self.partitions)


@dataclass(frozen=True)
class Merge:
    step: int
    partition: int
    runs: list[Run]

    def run(self, setting: Setting, attempt: str) -> list[tuple[int, Run]]:
        with setting.run_writer(self.step, attempt) as writer:
            return [(self.partition, writer.write(setting.merged(self.runs)))]


@dataclass(frozen=True)
class Reduce:
    step: int
    partition: int
    runs: list[Run]

    def run(self, setting: Setting, attempt: str) -> Run | str:
        os.environ["mapreduce_task_partition"] = str(self.partition)  # noqa: SIM112
        results = steps_of(setting.job)[self.step].reduced(setting.merged(self.runs))
        return setting.finish(self.step, attempt, results)


type Task = Survey | Sample | MapOnly | Map | Merge | Reduce


def _counted(records: list[Any]) -> list[Any]:
    count("records in", len(records))
    return records
