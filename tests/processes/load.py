"""Clients that keep a cluster busy, and check every answer."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from sherpa import Client, OutcomeUnknown, Unavailable, Write
from tests.cluster import until

WRITERS = 6
PADDING = {"padding": "x" * 4000}  # so that kills land in checkpoints and segment changes


class Load:
    """Each writer counts on keys of its own, and knows what every reply must be."""

    def __init__(self, cluster, forgiving=True):
        """Unless it is `forgiving`, nothing is retried, and any error is a failure."""
        self.cluster = cluster
        self._forgiven = (Unavailable, OutcomeUnknown) if forgiving else ()
        self.rounds = [0] * WRITERS
        self._done = threading.Event()
        self._pool = ThreadPoolExecutor(WRITERS)

    def __enter__(self):
        self._writers = [self._pool.submit(self._write, writer) for writer in range(WRITERS)]
        return self

    def __exit__(self, *_):
        self._done.set()
        for writer in self._writers:
            writer.result()

    def run_for(self, rounds):
        goals = [done + rounds for done in self.rounds]
        until(lambda: self._failed() or all(map(int.__ge__, self.rounds, goals, strict=True)))
        assert not self._failed(), self._failed()

    def _failed(self):
        return [writer.exception() for writer in self._writers if writer.done()]

    def _write(self, writer):
        deadline = time.monotonic() + 200
        while time.monotonic() < deadline:
            with suppress(*self._forgiven), self._client(writer) as db:
                return self._write_from(db.table("t"), writer)
        raise TimeoutError

    def _client(self, writer):
        direct = bool(writer % 2 and self._forgiven)  # a failed shortcut is retried
        return Client(self.cluster.url, direct=direct, retry_seconds=bool(self._forgiven))

    def _write_from(self, table, writer):
        while True:
            number = self.rounds[writer] + 1
            token = f"{writer}.{number}"
            saved = table.set(f"total/{writer}", increment={"n": 1}, idempotency_key=token)
            assert saved.fields == {"n": number}
            writes = [Write(f"row/{token}", PADDING), Write(f"gone/{token}")]
            writes.append(Write(f"gone/{writer}.{number - 1}", delete=True))
            for result in table.multiset(writes, idempotency_key=token):
                if isinstance(result, Exception):
                    raise result
            assert table.get(f"total/{writer}").fields == {"n": number}
            if number % 16 == 0:
                self._check_scan(table, writer, number)
            self.rounds[writer] = number
            if self._done.is_set():
                return

    def _check_scan(self, table, writer, number):
        keys = [record.key for record in table.scan(fields=["n"], page_size=200)]
        own = sorted(key for key in keys if key.startswith(f"row/{writer}."))
        assert own == sorted(f"row/{writer}.{each}" for each in range(1, number + 1))
        assert len(keys) == len(set(keys))

    def check(self):
        expected = {}
        for writer, rounds in enumerate(self.rounds):
            expected |= {f"total/{writer}": {"n": rounds}, f"gone/{writer}.{rounds}": {}}
            expected |= {f"row/{writer}.{number}": PADDING for number in range(1, rounds + 1)}
        with Client(self.cluster.url) as db:
            assert {record.key: record.fields for record in db.table("t").scan()} == expected
            assert sum(shard.records for shard in db.table("t").shards()) == len(expected)
