"""Which task runs where and when. It does no I/O, and is told the time."""

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from statistics import median
from typing import NamedTuple

ATTEMPTS = 3  # that may fail, of one task
_LOSSES = 10  # of workers under one task, which may itself be what kills them
_SLOW = 1.5  # times what its like take
_SHORTEST_BACKUP_SECONDS = 1.0
_LOCALITY_SECONDS = 3.0  # that a free worker leaves a task for one that has its data
_RECENT = 100


class Worker(NamedTuple):
    id: str
    slots: int
    names: frozenset[str] = frozenset()  # a task is local to it if its data has one of these


@dataclass(eq=False)
class Entry:
    name: str
    kind: str
    size: int
    holders: frozenset[str] = frozenset()
    started: int = 0
    failures: int = 0
    losses: int = 0
    failed_on: set[str] = field(default_factory=set)


@dataclass(eq=False)
class Attempt:
    entry: Entry
    name: str
    worker: Worker
    started_at: float
    is_backup: bool

    @property
    def is_local(self) -> bool:
        return bool(self.entry.holders & self.worker.names)


class Schedule:
    def __init__(self) -> None:
        self.running: list[Attempt] = []
        self._waiting = OrderedDict[Entry, None]()
        self._waiting_at = defaultdict[str, OrderedDict[Entry, None]](OrderedDict)  # by holder
        self._paces: defaultdict[str, list[tuple[float, int]]] = defaultdict(list)
        self._idle_since: dict[str, float] = {}

    @property
    def is_done(self) -> bool:
        return not (self.running or self._waiting)

    def add(self, entry: Entry, urgent: bool = False) -> None:
        for line in self._waiting, *map(self._waiting_at.__getitem__, entry.holders):
            line[entry] = None
            line.move_to_end(entry, last=not urgent)

    def assign(self, workers: Sequence[Worker], now: float) -> list[Attempt]:
        busy, begun = Counter(attempt.worker.id for attempt in self.running), []
        for worker in workers:
            for _ in range(worker.slots - busy[worker.id]):
                entry = self._next_for(worker, workers, now) or self._straggler(
                    worker, workers, now
                )
                if entry is None:
                    self._idle_since.setdefault(worker.id, now)
                    break
                is_backup = entry not in self._waiting
                for line in self._waiting, *map(self._waiting_at.__getitem__, entry.holders):
                    line.pop(entry, None)
                self._idle_since.pop(worker.id, None)
                entry.started += 1
                begun.append(
                    Attempt(entry, f"{entry.name}.{entry.started}", worker, now, is_backup)
                )
                self.running.append(begun[-1])
        return begun

    def succeeded(self, attempt: Attempt, now: float) -> list[Attempt]:
        """Returns the task's other attempts, which must not commit."""
        rivals = [each for each in self.running if each.entry is attempt.entry]
        self.running = [each for each in self.running if each.entry is not attempt.entry]
        paces = self._paces[attempt.entry.kind]
        paces[:] = [*paces[-_RECENT:], (now - attempt.started_at, attempt.entry.size)]
        if self.is_done:
            self._idle_since.clear()
        return [each for each in rivals if each is not attempt]

    def failed(self, attempt: Attempt, worker_was_lost: bool) -> bool:
        """Says whether the task can still succeed."""
        entry = attempt.entry
        self.running.remove(attempt)
        entry.failed_on.add(attempt.worker.id)
        entry.losses += worker_was_lost
        entry.failures += not worker_was_lost
        if entry.failures >= ATTEMPTS or entry.losses >= _LOSSES:
            return False
        if not any(each.entry is entry for each in self.running):
            self.add(entry, urgent=True)
        return True

    def _next_for(self, worker: Worker, workers: Sequence[Worker], now: float) -> Entry | None:
        everyone, anyones = {w.id for w in workers}, frozenset().union(*(w.names for w in workers))
        others = None
        lines = *map(self._waiting_at.__getitem__, sorted(worker.names)), self._waiting
        for entry in (entry for line in lines for entry in islice(line, _RECENT)):
            if worker.id in entry.failed_on and not everyone <= entry.failed_on:
                continue
            if entry.holders & worker.names or not entry.holders & anyones:
                return entry
            others = others or entry
        return others if now - self._idle_since.get(worker.id, now) >= _LOCALITY_SECONDS else None

    def _straggler(self, worker: Worker, workers: Sequence[Worker], now: float) -> Entry | None:
        attempts = Counter(attempt.entry for attempt in self.running)
        for attempt in self.running:  # the oldest first
            entry, elsewhere = attempt.entry, attempt.worker.id != worker.id or len(workers) == 1
            if attempts[entry] == 1 and elsewhere and (paces := self._paces[entry.kind]):
                usual = median(
                    seconds * max(entry.size / max(size, 1), 1) for seconds, size in paces
                )
                if now - attempt.started_at > max(_SLOW * usual, _SHORTEST_BACKUP_SECONDS):
                    return entry
        return None
