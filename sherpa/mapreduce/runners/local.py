"""Running attempts on this machine."""

from multiprocessing.connection import wait

from sherpa.mapreduce.runners import Order, Outcome
from sherpa.mapreduce.runners.processes import Process, Processes
from sherpa.mapreduce.schedule import Worker


class LocalRunner:
    shares_disk = True

    def __init__(self, slots: int) -> None:
        self._worker = Worker("local", slots)
        self._idle = Processes()
        self._busy: dict[str, Process] = {}

    def workers(self) -> list[Worker]:
        return [self._worker]

    def start(self, order: Order, worker: Worker) -> None:
        process = self._busy[order.attempt] = self._idle.take()
        process.begin(order)

    def outcomes(self, wait_seconds: float) -> dict[str, Outcome]:
        ready = wait([process.connection for process in self._busy.values()], wait_seconds)
        ended = [attempt for attempt, process in self._busy.items() if process.connection in ready]
        return {attempt: self._idle.finish(self._busy.pop(attempt)) for attempt in ended}

    def cancel(self, attempt: str) -> None:
        if process := self._busy.pop(attempt, None):
            process.kill()

    def close(self) -> None:
        for attempt in list(self._busy):
            self.cancel(attempt)
        self._idle.close()
