"""Clients that check every answer against the promises, and a feed that checks every event.

Each key has one writer, so its history is known. A read must show a state no older than the last
that any reply in its region had shown when it began, and no newer than the last that was sent. A
read of the latest must be no older than any reply anywhere.
"""

import asyncio
import json
from collections import Counter
from functools import partial
from itertools import count

from sherpa.model import keys, records
from sherpa.model.errors import OutcomeUnknown, Overloaded, RecordNotFound, Unavailable
from sherpa.model.mutations import DELETE, Mutation
from sherpa.model.scans import Span
from sherpa.router import batches
from sherpa.router.scans import PageRequest, read_page
from sherpa.runtime.answers import answer_to
from sherpa.storage.calls import Get, Reading, Write
from sherpa.storage.entries import Change

TABLE = "t"
KEYS = [first + rest for first in "abcdefgh" for rest in ("", "\0", "m")]
MASTER = "whichever is master"
PASSING = (Unavailable, OutcomeUnknown, Overloaded)


class History:
    def __init__(self, key):
        self.key = key
        self.states = [None]
        self.shown = Counter()  # the latest state that a reply has shown, by region
        self.versions = []  # of the writes that changed something

    def next_write(self, random):
        number, last = len(self.states), self.states[-1]
        if last and random.random() < 0.2:
            mutation = DELETE
            self.states.append(None)
        else:
            mutation = Mutation(b'{"write":%d}' % number, increment=b'{"n":1}')
            self.states.append({"write": number, "n": last["n"] + 1 if last else 1})
        return Write(mutation, idempotency_key=b"%d" % number)

    def acknowledge(self, reply, region):
        state = self.states[-1]
        expected = ("fields", {"n": state["n"]}) if state else ("deleted", True)
        assert expected in reply.items(), f"{self.key!r}: a write was lost or doubled: {reply}"
        assert [reply["version"]] > self.versions[-1:], f"{self.key!r}: its version went back"
        self.versions.append(reply["version"])
        self.shown[region] = self.shown[MASTER] = len(self.states) - 1

    def observe(self, state, shown_before, region):
        assert state in self.states[shown_before:], f"{self.key!r}: a read showed {state}, stale"
        for where in region, MASTER:
            self.shown[where] = max(self.shown[where], self.states.index(state, shown_before))


class Workload:
    def __init__(self, world, ordered):
        self.world, self.random, self.ordered = world, world.random, ordered
        self.histories = {key: History(key) for key in KEYS}
        self.running = True
        self.errors = 0

    async def persistently(self, attempt):
        while True:
            try:
                return await attempt()
            except PASSING:
                self.errors += 1
                await asyncio.sleep(0.05)

    async def write(self, routers, own_keys):
        """A writer stays in a region for a while, and may retry in another."""
        random, router = self.random, routers[0]

        async def attempt(writes):
            nonlocal router
            router = random.choice(routers) if random.random() < 0.1 else router
            return await self._send(router, writes), router.directory.region.name

        while self.running:
            chosen = random.sample(own_keys, random.choice([1, 1, 3]))
            writes = [(k.encode(), self.histories[k].next_write(random)) for k in chosen]
            replies, region = await self.persistently(partial(attempt, writes))
            for key, reply in zip(chosen, replies, strict=True):
                self.world.log("wrote", key, reply.get("version"))
                self.histories[key].acknowledge(reply, region)
            await asyncio.sleep(random.uniform(0, 0.1))

    async def _send(self, router, writes):
        if len(writes) == 1:
            return [json.loads(await answer_to(partial(router.send, TABLE, *writes[0])))]
        replies = list(map(json.loads, await batches.write_many(router, TABLE, writes)))
        for code in (reply["error"]["code"] for reply in replies if "error" in reply):
            assert code in [kind.code for kind in PASSING], replies
            raise OutcomeUnknown
        return replies

    async def read(self, router):
        while self.running:
            history = self.histories[self.random.choice(KEYS)]
            latest = self.random.random() < 0.3
            where = MASTER if latest else router.directory.region.name
            call = Get(Reading(latest=True) if latest else None)
            shown, get = (
                history.shown[where],
                partial(router.send, TABLE, history.key.encode(), call),
            )
            try:
                state = json.loads(await self.persistently(partial(answer_to, get)))["fields"]
            except RecordNotFound:
                state = None
            history.observe(state, shown, where)
            await asyncio.sleep(self.random.uniform(0, 0.1))

    async def scan(self, router):
        while self.running:
            await self.scan_once(router)

    async def scan_once(self, router):
        region = router.directory.region.name
        shown = {key: history.shown[region] for key, history in self.histories.items()}
        span, found, token = Span(descending=self.ordered and self.random.random() < 0.5), [], None
        for page_number in count():
            if page_number and token is None:
                break
            request = PageRequest(span, None, self.random.randint(1, 8), token, self.ordered)
            ask = partial(answer_to, partial(read_page, router, TABLE, request))
            page = json.loads(await self.persistently(ask))
            found, token = found + page["records"], page["continuation"]
            await asyncio.sleep(self.random.uniform(0, 0.2))
        places = [keys.place_of(record["key"].encode(), not self.ordered) for record in found]
        assert places == sorted(set(places), reverse=span.descending), "a scan was out of order"
        states = {record["key"]: record["fields"] for record in found}
        for key, history in self.histories.items():
            history.observe(states.get(key), shown[key], region)


class Subscriber:
    """Drops repeats by `sequence`, as any consumer does. What is left must be the whole history."""

    def __init__(self, world, hashed):
        self.random = world.random
        self.key_at = keys.TABLE_ID_BYTES + keys.HASH_BYTES * hashed
        self.versions = {key: [] for key in KEYS}
        self._sequences, self._last_records = {}, {}

    async def __call__(self, _, events):
        await asyncio.sleep(self.random.choice([0, 0, 0.01, 0.5]))
        for change in (event for event in events if isinstance(event, Change)):
            key = change.key[self.key_at :].decode()
            if change.sequence > self._sequences.get(key, b""):
                before = records.version_of(self._last_records.get(key, b""))
                assert change.previous_version == before, f"{key!r}: the feed skipped a change"
                self._sequences[key] = change.sequence
                self.versions[key].append((change.stamp or change.sequence).decode())
                self._last_records[key] = change.record
