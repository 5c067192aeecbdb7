"""Running attempts on a Dask cluster. Dask only carries them to the worker that we chose: it has
no backup attempts, cannot stop a task that has begun, and waits for ever for a worker that is gone.
"""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from threading import Lock, Timer
from typing import Any

import distributed

from sherpa.mapreduce.errors import BadJob, JobFailed
from sherpa.mapreduce.runners import Order, Outcome
from sherpa.mapreduce.runners.processes import Processes
from sherpa.mapreduce.schedule import Worker

_LOOK_SECONDS = 0.25
_CONNECT_SECONDS = 10
_STOP_SECONDS = 5
_IDLE_SECONDS = 10.0


class DaskRunner:
    shares_disk = False

    def __init__(self, address: str, cpus: int, memory_bytes: int) -> None:
        try:
            self._client = distributed.Client(address, timeout=_CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise BadJob(f"Cannot reach a Dask scheduler at {address}: {error}") from None
        self._cpus, self._memory_bytes = cpus, memory_bytes
        self._job = secrets.token_hex(8)
        self._running: dict[str, tuple[Any, str]] = {}
        self._stopping: list[tuple[Any, str]] = []
        self._known: dict[str, dict[str, Any]] = {}
        self._others: dict[str, int] = {}  # the tasks of other clients, by worker
        self._looked_at = -_LOOK_SECONDS

    def workers(self) -> list[Worker]:
        if time.monotonic() >= self._looked_at + _LOOK_SECONDS:
            with _needing_the_scheduler():
                self._known = self._client.scheduler_info()["workers"]
                busy = self._client.processing()
            self._others = {at: sum(self._job not in str(key) for key in busy[at]) for at in busy}
            self._looked_at = time.monotonic()
        hosts = {info["host"] for info in self._known.values()}
        workers = []
        for address, info in self._known.items():
            slots = info["nthreads"] // self._cpus
            if info["memory_limit"]:
                slots = min(slots, info["memory_limit"] // self._memory_bytes)
            names = {str(info["name"]), *([info["host"]] if len(hosts) > 1 else [])}
            workers.append(Worker(address, slots, frozenset(names)))
        if workers and not any(worker.slots for worker in workers):
            raise BadJob(
                "No Dask worker has as many threads and as much memory as a task asks for."
            )
        return [
            w._replace(slots=max(w.slots - self._others.get(w.id, 0), 0))
            for w in workers
            if w.slots
        ]

    def start(self, order: Order, worker: Worker) -> None:
        places = replace(order.setting.places, near=str(self._known[worker.id]["name"]))
        order, key = (
            replace(order, setting=replace(order.setting, places=places)),
            self._key(order.attempt),
        )
        future = self._client.submit(
            _Errand(self._job, key, order), key=key, workers=[worker.id], pure=False
        )
        self._running[order.attempt] = future, worker.id

    def outcomes(self, wait_seconds: float) -> dict[str, Outcome]:
        futures = [future for future, _ in self._running.values()]
        with _needing_the_scheduler(), suppress(TimeoutError, distributed.CancelledError):
            if futures:
                distributed.wait(futures, wait_seconds, "FIRST_COMPLETED")
            else:
                time.sleep(wait_seconds)
        ended = {}
        for attempt, (future, worker) in list(self._running.items()):
            if worker not in self._known:
                ended[attempt] = Outcome("lost", message=f"Its worker, {worker}, has gone.")
            elif future.done() and (outcome := _outcome_of(future)):
                ended[attempt] = outcome
        for attempt in ended:
            self._running.pop(attempt)[0].release()
        return ended

    def cancel(self, attempt: str) -> None:
        if stopping := self._running.pop(attempt, None):
            self._stopping.append(stopping)
            with suppress(JobFailed), _needing_the_scheduler():
                distributed.Event(self._key(attempt), self._client).set()

    def close(self) -> None:
        if self._client.status == "running":
            for attempt in list(self._running):
                self.cancel(attempt)
            futures = [future for future, worker in self._stopping if worker in self._known]
            with suppress(JobFailed), _needing_the_scheduler():
                distributed.wait(futures, _STOP_SECONDS)
        self._client.close()

    def _key(self, attempt: str) -> str:
        return f"sherpa-{attempt}-{self._job}"


@contextmanager
def _needing_the_scheduler() -> Iterator[None]:
    try:
        yield
    except OSError, RuntimeError, ValueError, AttributeError, distributed.CancelledError:
        raise JobFailed("The Dask scheduler has gone.") from None


def _outcome_of(future: Any) -> Outcome | None:
    try:
        outcome: Outcome = future.result(_STOP_SECONDS)
    except TimeoutError:
        return None  # its worker has died with the result
    except (distributed.KilledWorker, distributed.CancelledError) as error:
        return Outcome("lost", message=str(error))
    except Exception as error:  # noqa: BLE001 - such as a worker without Sherpa
        return Outcome("failed", message=f"Its Dask worker could not run it: {error!r}")
    return outcome


class _Errand:
    """Runs on a Dask worker. It is one object, since Dask would look inside a task's arguments."""

    def __init__(self, job: str, key: str, order: Order) -> None:
        self._job, self._key, self._order = job, key, order

    def __call__(self) -> Outcome:
        cancelled = distributed.Event(self._key)
        with _idle_lock:
            process = _keep(self._job).take()
        try:
            process.begin(self._order)
            while not process.connection.poll(_LOOK_SECONDS):
                # Dask marks a task so when its client has died.
                orphaned = distributed.get_worker().state.tasks[self._key].state == "cancelled"
                if orphaned or cancelled.is_set():
                    cancelled.clear()
                    process.kill()
                    break
            with _idle_lock:
                return _keep(self._job).finish(process)
        except BaseException:
            process.kill()
            raise


_idle: dict[str, Processes] = {}  # by job, since a process has imported its job's code
_idle_lock = Lock()


def _keep(job: str) -> Processes:
    """A worker is not told that a job has ended, so idle processes go at intervals."""

    def forget() -> None:
        with _idle_lock:
            _idle.pop(job).close()

    if job not in _idle:
        _idle[job] = Processes()
        timer = Timer(_IDLE_SECONDS, forget)
        timer.daemon = True
        timer.start()
    return _idle[job]
