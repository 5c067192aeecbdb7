"""Writers of an eventual table in every region, and the plain model that they must converge to."""

import asyncio
import json
from collections import defaultdict
from contextlib import suppress
from itertools import count

from sherpa.model import keys, records
from sherpa.model.mutations import DELETE, Mutation
from sherpa.model.values import to_json
from tests.simulation.workload import KEYS, PASSING

EVENTUAL = "e"
CONTESTED = KEYS[::4]
FIELDS = ["a", "b", "c"]


def in_stamp_order(writes):
    """What one machine would make of the writes."""
    fields = None
    for _, mutation in sorted(writes.items()):
        if mutation.delete:
            fields = None
        else:
            kept = {} if mutation.replace or fields is None else fields
            fields = {n: v for n, v in kept.items() if n not in mutation.remove}
            fields |= json.loads(mutation.fields)
    return fields


class Writers:
    def __init__(self, world):
        self.random, self.running = world.random, True
        self.acknowledged = defaultdict(set)
        self._values = count()  # no value is written twice

    async def write(self, site):
        random = self.random
        while self.running:
            key = random.choice(CONTESTED)
            with suppress(*PASSING):
                seen = await site.record(EVENTUAL, key)
                reply = await site.write(
                    EVENTUAL, key, self._mutation(), token=b"%d" % next(self._values)
                )
                if version := reply.get("version"):
                    assert not seen or version > seen["version"], "a write lost to one it had seen"
                    self.acknowledged[key].add(version.encode())
            await asyncio.sleep(random.choice([0.01, 0.1, 0.1, 1]))

    def _mutation(self):
        random = self.random
        if random.random() < 0.2:
            return DELETE
        names = random.sample(FIELDS, random.randint(0, 3))
        removed, written = names[: random.randint(0, 1)], names[1:]
        fields = to_json({name: next(self._values) for name in written})
        return Mutation(fields, tuple(removed), replace=random.random() < 0.15)


class Watcher:
    """Checks one region's changes to the table, and gathers the writes behind them."""

    def __init__(self):
        self.writes = defaultdict(dict)
        self._sequences, self._shown, self._gone = {}, defaultdict(set), set()

    def see(self, change):
        key = change.key[keys.TABLE_ID_BYTES :].decode()
        if change.sequence <= self._sequences.get(key, b""):
            return
        self._sequences[key], fields = change.sequence, records.fields_of(change.record)
        values = set(json.loads(fields or b"{}").values())
        assert not values & self._gone, f"{key!r}: an erased value came back"
        self._gone |= self._shown[key] - values
        self._shown[key] = values
        if not change.repair:
            assert change.stamp not in self.writes[key], f"{key!r}: a write was applied twice"
            self.writes[key][change.stamp] = change.whole_mutation()
