"""Timeline tables that regions share: one region at a time orders a record's writes.

A version ends in the id of the region that masters the record from then on. A deleted record's
annex is its tombstone: the version of the delete. The table's home masters whatever is absent.
"""

from collections import OrderedDict
from collections.abc import Callable

from sherpa.model.keys import ANNEX
from sherpa.model.records import Stored, version_of
from sherpa.model.stamps import Clock, Stamp, above, region_of
from sherpa.storage.calls import Write, referral_to
from sherpa.storage.entries import Change
from sherpa.storage.region_calls import EARLY, TAKEN
from sherpa.storage.standing import Standing
from sherpa.storage.writes import Decision, as_replacement, evaluate

_WRITES_TO_MOVE_MASTER = 3
_REMEMBERED_STREAKS = 20_000


def master_of(standing: Standing, table_id: int, record: Stored) -> int:
    if record:
        named = region_of(version_of(record))
        region = standing.atlas.regions.get(named)
        if region is None or region.state != "evicted":
            return named
    return standing.shared[table_id].home


class Timeline:
    def __init__(self, standing: Standing, clock: Clock, read: Callable[[bytes], bytes]) -> None:
        self._standing = standing
        self._clock = clock
        self._read = read
        # By the version that each led to. Forgetting one only delays a move of mastership.
        self._streaks: OrderedDict[Stamp, tuple[int, int]] = OrderedDict()

    def write(
        self, write: Write, key: bytes, key_json: bytes, before: Stored, asker: int, is_last: bool
    ) -> Decision:
        """Mastership moves only with a batch's last write to the key, to spare round trips."""
        standing, here = self._standing, self._clock.region
        if (master := master_of(standing, write.table, before)) != here:
            return None, referral_to(master)
        previous, streak = self._version(key, before), 0
        if write.mutation.delete:
            master = standing.shared[write.table].home
        elif asker != here:
            writer, earlier = self._streaks.get(previous, (asker, 0))
            streak = 1 + (earlier if writer == asker else 0)
            if is_last and (not before or streak >= _WRITES_TO_MOVE_MASTER):
                master = asker
        sequence = self._clock.tick()
        version = above(previous, sequence, master)
        change, outcome = evaluate(
            write, key, key_json, before, version, standing.labels[master], here
        )
        if change is not None:
            change.sequence, change.stamp, change.follows = sequence, version, (previous,)
            change.annex = _annex_after(change, before, previous)
            if streak and master == here:
                self._remember(version, asker, streak)
        return change, outcome

    def absorb(self, change: Change, _: bytes, horizon: Stamp) -> tuple[Change | None, bytes]:
        before = self._read(change.key)
        current, (follows,) = self._version(change.key, before), change.follows
        if change.stamp <= current or change.stamp < horizon:
            return None, TAKEN
        if follows > current and follows >= horizon:
            return None, EARLY
        change.sequence, change.previous_size = self._clock.tick(), len(before)
        change.annex = _annex_after(change, before, current)
        if change.previous_version != version_of(before):  # this copy was damaged, or is new
            as_replacement(change, before)
        return change, TAKEN

    def has(self, key: bytes, stamp: Stamp) -> bool:
        return stamp <= self.latest(key)

    def latest(self, key: bytes) -> Stamp:
        return self._version(key, self._read(key))

    def mended(
        self, key: bytes, record: Stored, annex: bytes, horizon: Stamp | None
    ) -> tuple[Stored, bytes] | None:
        """The source's rows, unless ours are newer and may still be on their way to it."""
        ours = self.latest(key)
        if horizon is not None and ours >= horizon and ours > (version_of(record) or annex):
            return None
        return record, annex

    def _version(self, key: bytes, record: Stored) -> Stamp:
        return version_of(record) if record else self._read(ANNEX + key)

    def _remember(self, version: Stamp, writer: int, streak: int) -> None:
        self._streaks[version] = writer, streak
        if len(self._streaks) > _REMEMBERED_STREAKS:
            self._streaks.popitem(last=False)


def _annex_after(change: Change, before: Stored, previous: Stamp) -> bytes | None:
    if not change.record:
        return change.stamp
    return b"" if previous and not before else None
