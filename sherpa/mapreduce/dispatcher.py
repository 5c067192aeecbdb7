"""Seeing a set of tasks through: starting attempts, and taking the first of each that succeeds."""

import time
from collections.abc import Callable
from typing import Any

from sherpa.dfs.client.places import without_password
from sherpa.mapreduce.errors import JobFailed
from sherpa.mapreduce.records import AttemptRecord, JobRecord, Stage
from sherpa.mapreduce.runners import Order, Outcome, Runner
from sherpa.mapreduce.schedule import Attempt, Entry, Schedule
from sherpa.mapreduce.tasks import Sample, Setting, Task

_LOOK_SECONDS = 0.1
_NO_WORKERS_SECONDS = 60.0


class Dispatcher:
    def __init__(
        self,
        runner: Runner,
        setting: Setting,
        record: JobRecord,
        task_seconds: float,
        on_turn: Callable[[], None],
    ) -> None:
        self._runner, self._setting, self._record = runner, setting, record
        self._task_seconds, self._on_turn = task_seconds, on_turn
        self._schedule = Schedule()
        self._tasks: dict[Entry, tuple[Task, Callable[[Any], None]]] = {}
        self._attempts: dict[str, tuple[Attempt, AttemptRecord]] = {}

    def slots(self) -> int:
        return max(sum(worker.slots for worker in self._runner.workers()), 1)

    def add(
        self,
        stage: str,
        task: Task,
        size: int,
        on_result: Callable[[Any], None],
        holders: frozenset[str] = frozenset(),
        urgent: bool = False,
    ) -> None:
        progress = self._record.stages.setdefault(stage, Stage())
        entry = Entry(f"{stage.replace(' ', '')}-{progress.tasks}", stage, size, holders)
        progress.tasks += 1
        self._tasks[entry] = task, on_result
        self._schedule.add(entry, urgent)

    def drain(self) -> None:
        """Until all are done, with those that their results add."""
        had_workers_at = time.monotonic()
        while not self._schedule.is_done:
            self._on_turn()
            if workers := self._runner.workers():
                had_workers_at = time.monotonic()
            elif time.monotonic() > had_workers_at + _NO_WORKERS_SECONDS:
                raise JobFailed(f"There has been no worker for {_NO_WORKERS_SECONDS:.0f} s.")
            for attempt in self._schedule.assign(workers, time.monotonic()):
                self._start(attempt)
            for name, outcome in (self._runner.outcomes(_LOOK_SECONDS) | self._overdue()).items():
                if name in self._attempts:  # or a rival has just won
                    self._settle(self._attempts[name][0], outcome)

    def abandon(self) -> None:
        for attempt, _ in list(self._attempts.values()):
            self._cancel(attempt)

    def _start(self, attempt: Attempt) -> None:
        task, _ = self._tasks[attempt.entry]
        noted = AttemptRecord(attempt.name, attempt.worker.id, "running", backup=attempt.is_backup)
        noted.input = without_password(str(getattr(task, "source", "")))
        noted.local = attempt.is_local if attempt.entry.holders and attempt.worker.names else None
        self._attempts[attempt.name] = attempt, noted
        self._record.attempts.append(noted)
        self._runner.start(Order(attempt.name, task, self._setting), attempt.worker)

    def _overdue(self) -> dict[str, Outcome]:
        oldest = time.monotonic() - self._task_seconds
        names = [each.name for each in self._schedule.running if each.started_at < oldest]
        for name in names:
            self._runner.cancel(name)
        late = Outcome(
            "failed", message=f"It ran for over {self._task_seconds:g} s (--task-timeout)."
        )
        return dict.fromkeys(names, late)

    def _settle(self, attempt: Attempt, outcome: Outcome) -> None:
        noted = self._end(attempt)
        noted.state = "failed" if outcome.state == "hopeless" else outcome.state
        noted.message = outcome.message
        if outcome.state == "done":
            self._commit(attempt, outcome)
        elif outcome.state == "hopeless" or not self._schedule.failed(
            attempt, outcome.state == "lost"
        ):
            where = f", reading {noted.input}" if noted.input else ""
            raise JobFailed(f"Task {attempt.entry.name} failed{where}.\n{outcome.message}")

    def _commit(self, attempt: Attempt, outcome: Outcome) -> None:
        for rival in self._schedule.succeeded(attempt, time.monotonic()):
            self._cancel(rival)
        task, on_result = self._tasks.pop(attempt.entry)
        self._record.stages[attempt.entry.kind].done += 1
        for name, amount in {} if isinstance(task, Sample) else outcome.counts.items():
            self._record.counters[name] = self._record.counters.get(name, 0) + amount
        on_result(outcome.result)

    def _cancel(self, attempt: Attempt) -> None:
        self._end(attempt).state = "cancelled"
        self._runner.cancel(attempt.name)

    def _end(self, attempt: Attempt) -> AttemptRecord:
        _, noted = self._attempts.pop(attempt.name)
        noted.seconds = round(time.monotonic() - attempt.started_at, 3)
        return noted
