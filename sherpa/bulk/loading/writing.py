"""Writing sorted records, a range of keys to each lane, and deleting those that the input lacks."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from threading import Lock
from typing import Literal

import msgspec

from sherpa.bulk.loading.census import key_at
from sherpa.bulk.loading.pacing import Pacer
from sherpa.bulk.loading.spills import Entry
from sherpa.bulk.send import write_patiently
from sherpa.bulk.stored import already_stored, pages_of
from sherpa.client.blocking import Table
from sherpa.client.writes import Write
from sherpa.model import keys
from sherpa.model.errors import SherpaError, excerpt

type Basis = Literal["local", "latest"]  # this region's copy of a record, or its master's

_LOOK_SECONDS = 0.2
_ANY_FIELD = "_"  # a scan cannot be asked for none


class Writer:
    """Given a `basis`, a record that is already stored is not written again. That is also how a
    load resumes: the table itself says how far an earlier one got."""

    def __init__(self, table: Table, hashed: bool, basis: Basis | None, pacer: Pacer) -> None:
        self.counts = Counter[str]()
        self._table, self._hashed, self._basis, self._pacer = table, hashed, basis, pacer
        self._counting = Lock()

    def write(self, lanes: Sequence[Iterator[Entry]], on_turn: Callable[[], None]) -> None:
        with ThreadPoolExecutor(len(lanes)) as pool:
            try:
                running = {pool.submit(self._write_lane, lane) for lane in lanes}
                while running:
                    ended, running = wait(running, _LOOK_SECONDS, FIRST_EXCEPTION)
                    for lane in ended:
                        lane.result()
                    on_turn()
            except BaseException:
                self._pacer.ending.set()
                raise

    def delete_all_but(self, places: Iterable[bytes], on_turn: Callable[[], None]) -> None:
        """`places` are in order, as a scan's records are."""
        upcoming, current = iter(places), keys.FIRST
        pages = pages_of(self._table, fields=[_ANY_FIELD], page_size=self._pacer.pace().records)
        while self._pacer.pace():
            with self._pacer.turn():
                if (page := next(pages, None)) is None:
                    return
                absent = []
                for record in page:
                    stored = keys.place_of(record.key.encode(), self._hashed)
                    while current < stored:
                        current = next(upcoming, keys.LAST)
                    if current != stored:
                        absent.append(Write(record.key, delete=True))
                self._send(absent, "deleted")
                self._count("scanned", len(page))
            on_turn()

    def _write_lane(self, entries: Iterator[Entry]) -> None:
        while not self._pacer.ending.is_set() and (batch := self._next_batch(entries)):
            with self._pacer.turn():
                latest = self._basis == "latest"
                same = already_stored(self._table, batch, latest) if self._basis else []
                for key in same:
                    del batch[key]
                self._count("unchanged", len(same))
                writes = [
                    Write(key, msgspec.Raw(each), replace=True) for key, each in batch.items()
                ]
                self._send(writes, "written")

    def _next_batch(self, entries: Iterator[Entry]) -> dict[str, bytes]:
        (records, size, _), batch = self._pacer.pace(), {}
        for place, (_, fields) in entries:
            batch[key_at(place, self._hashed)] = fields
            if len(batch) == records or (size := size - len(fields)) <= 0:
                break
        return batch

    def _send(self, writes: list[Write], counter: str) -> None:
        failures = write_patiently(self._table, writes, self._pacer.ending) if writes else {}
        self._count(counter, len(writes) - len(failures))
        for at, cause in failures.items():
            raise SherpaError(f"Writing {excerpt(writes[at].key)}: {cause}")

    def _count(self, name: str, amount: int) -> None:
        with self._counting:
            self.counts[name] += amount
