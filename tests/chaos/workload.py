"""The clients, and what each must find at the end."""

import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from random import Random
from threading import Event

import msgspec

from sherpa import Conflict, OutcomeUnknown, Overloaded, SherpaError, Unavailable
from tests.chaos.world import REGIONS, UNITS
from tests.cluster import until
from tests.regions.histories import KEYS, User
from tests.streams.replica import Replica, records_of

TABLES = {"judged": "timeline", "ledger": "timeline", "merged": "eventual"}
_PASSING = Unavailable, OutcomeUnknown, Overloaded
_IMPATIENT = {"timeout_seconds": 1.5, "retry_seconds": 2}
_TURN_SECONDS = 0.04  # which leaves the servers most of two cores
_KEY_SECONDS = 4  # each call with an unknown outcome doubles Porcupine's work on its key


class Workload:
    def __init__(self, site, seed):
        self._site, self._seed = site, seed
        self._stopping, self._converged = Event(), Event()
        self._pool = ThreadPoolExecutor(32)
        self.counts = Counter()
        for name, consistency in TABLES.items():
            site.admins["east"].create_table(
                name, kind="ordered", consistency=consistency, split_at=["m"]
            )
        until(lambda: self._is_ready("west"))
        self._replicas = {(region, name): Replica() for region in REGIONS for name in TABLES}
        self._readers = [self._start(self._follow, *self._watch(*each)) for each in self._replicas]
        self._users = [self._start(self._judged, number) for number in range(6)]
        self._ledgers = [self._start(self._ledger, region) for region in REGIONS]
        self._mergers = [self._start(self._merged, region) for region in REGIONS]
        self._movers = [self._start(self._move, region) for region in REGIONS]

    def raise_failures(self):
        for task in *self._readers, *self._users, *self._ledgers, *self._mergers, *self._movers:
            if task.done():
                task.result()

    def stop(self):
        """Returns the history."""
        self._stopping.set()
        for task in self._movers + self._ledgers + self._mergers:
            task.result(120)
        return [call for user in self._users for call in user.result(120)]

    def check(self, history):
        records = {name: until(lambda n=name: self._agreed(n), 120) for name in TABLES}
        versions = {name: defaultdict(set) for name in TABLES}  # that were acknowledged
        for call in history:
            if call.get("version"):
                versions["judged"][call["key"]].add(call["version"])
        for key, record in (item for task in self._ledgers for item in task.result().items()):
            assert records["ledger"].get(key) == record, f"the write of {key} was lost"
            versions["ledger"][key].add(record[0])
        for region, task in zip(REGIONS, self._mergers, strict=True):
            for key, number in task.result().items():
                assert records["merged"][key][1][region] >= number, (
                    f"{key} lost a write in {region}"
                )
        for (region, name), replica in self._replicas.items():
            until(lambda r=replica, n=name: self.raise_failures() or r.records == records[n], 60)
            for key, wanted in versions[name].items():
                assert wanted <= set(replica.versions[key]), f"{region} had no event for {key}"
            self.counts["events"] += sum(map(len, replica.versions.values()))
        self._converged.set()

    def _start(self, *work):
        return self._pool.submit(*work)

    def _turns(self, seconds=_TURN_SECONDS):
        for number in count():
            if self._stopping.wait(seconds):
                return
            yield number

    def _is_ready(self, region):
        with suppress(SherpaError):
            return all(self._site.admins[region].table(name).shards() for name in TABLES)

    def _agreed(self, name):
        with suppress(*_PASSING):
            east, west = (records_of(db.table(name)) for db in self._site.admins.values())
            return east == west and east

    def _judged(self, number):
        def keys():
            return [f"{key}{int(time.monotonic() // _KEY_SECONDS)}" for key in KEYS]

        # Some always begin at one process, so a primary that was replaced is still being asked.
        first, direct = number // 2, number >= 4
        db = self._site.client(REGIONS[number % 2], first, direct=direct, **_IMPATIENT)
        return User(db.table("judged"), number).history(self._turns(), keys)

    def _ledger(self, region):
        """Each key is written once, so nothing can hide its loss."""
        table, saved = self._site.client(region, **_IMPATIENT).table("ledger"), {}
        for number in self._turns():
            key, fields = f"{'az'[number % 2]}/{region}/{number}", {"n": number, "pad": "x" * 500}
            with suppress(*_PASSING):
                saved[key] = table.set(key, fields).version, fields
                self.counts["ledger writes"] += 1
        return saved

    def _merged(self, region):
        """Both regions write one field, and each a rising number in a field of its own."""
        table, saved = self._site.client(region, 1, **_IMPATIENT).table("merged"), {}
        for number in self._turns():
            # A key is not used again after a doubt, since that write could land after the next.
            key = f"{KEYS[number % len(KEYS)]}{self.counts['doubts']}"
            try:
                table.set(key, {region: number, "both": f"{region} {number}"})
            except _PASSING:
                self.counts["doubts"] += 1
            else:
                saved[key] = number
                self.counts["eventual writes"] += 1
        return saved

    def _move(self, region):
        db, random = self._site.client(region), Random(f"{self._seed} {region}")
        for _ in self._turns(0.5):
            with suppress(*_PASSING, Conflict):
                table = db.table(random.choice(list(TABLES)))
                shard = random.choice(table.shards())
                table.move(shard.id, next(unit for unit in UNITS[region] if unit != shard.unit))
                self.counts["moves"] += 1

    def _watch(self, region, name):
        table = self._site.client(region, 2).table(name)
        cursor = table.watch(start="now").cursor
        assert cursor
        return table, cursor, self._replicas[region, name]

    def _follow(self, table, cursor, replica):
        while not self._converged.wait(0.1):
            with suppress(*_PASSING):
                watch = table.watch(start=cursor)
                for events in watch.raw_batches():
                    replica.take(map(msgspec.json.decode, events))
                    cursor = watch.cursor
                    if self._converged.wait(0.1):
                        return
