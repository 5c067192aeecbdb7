"""Eventual tables that regions share: any region writes, and all merge field by field."""

from collections.abc import Callable

from msgspec.structs import replace

from sherpa.model import limits, merging, records
from sherpa.model.errors import SherpaError
from sherpa.model.keys import ANNEX
from sherpa.model.merging import Merged
from sherpa.model.mutations import record_too_large
from sherpa.model.records import Stored
from sherpa.model.stamps import TIME_DIGITS, Clock, Stamp, above, stamp_at
from sherpa.model.values import Fields, distinct_members, split_fields, to_json
from sherpa.storage import writes
from sherpa.storage.calls import Write
from sherpa.storage.entries import AS_IN_RECORD, Change
from sherpa.storage.region_calls import EARLY, TAKEN
from sherpa.storage.standing import Standing
from sherpa.storage.writes import Decision


class Eventual:
    def __init__(self, standing: Standing, clock: Clock, read: Callable[[bytes], bytes]) -> None:
        self._standing = standing
        self._clock = clock
        self._read = read

    def write(self, write: Write, key: bytes, key_json: bytes, before: Stored) -> Decision:
        """Deleting what is absent is a write too: it beats an earlier one that is on its way."""
        mutation, here = write.mutation, self._clock.region
        try:
            values = distinct_members(mutation.fields, "fields")
        except SherpaError as refusal:
            return None, refusal.with_traceback(None)
        state, horizon = self._load(key, before), self._standing.horizon(write.table)
        sequence = self._clock.tick()
        stamp = above(state.highest, sequence, here)
        after = merging.merge(state, merging.written(mutation, values, stamp))
        change = Change(key, sequence, here, mutation, b"", b"", 0, b"", stamp=stamp)
        change.follows = merging.known_to_writer(state, horizon)
        size = _complete(change, key_json, values, before, state, after, horizon)
        if size > limits.RECORD_BYTES and len(change.record) > len(before):
            return None, record_too_large(size)
        if mutation.delete and not before:
            return change, writes.NOT_DELETED % key_json
        return change, (writes.DELETED if mutation.delete else writes.SAVED) % (key_json, stamp)

    def absorb(
        self, change: Change, key_text: bytes, horizon: Stamp
    ) -> tuple[Change | None, bytes]:
        stamp, before = change.stamp, self._read(change.key)
        state = self._load(change.key, before)
        if stamp < horizon or state.has(stamp):
            return None, TAKEN
        origin = stamp[TIME_DIGITS:]
        for follows in change.follows:
            if follows.endswith(origin) and follows >= horizon and not state.has(follows):
                return None, EARLY
        mutation = change.mutation = change.whole_mutation()
        write = merging.written(mutation, split_fields(mutation.fields), stamp)
        after = merging.merge(state, write)
        change.sequence = self._clock.tick()
        _complete(change, to_json(key_text.decode()), write.values, before, state, after, horizon)
        if not all(map(change.follows.__contains__, state.seen.values())):
            change.losers = merging.losers(state, write, change.follows, after, horizon)
        return change, TAKEN

    def has(self, key: bytes, stamp: Stamp) -> bool:
        return self._load(key, self._read(key)).has(stamp)

    def latest(self, key: bytes) -> Stamp:
        """Of this region's writes."""
        ours = stamp_at(0, self._clock.region)[TIME_DIGITS:]
        return self._load(key, self._read(key)).seen.get(ours, b"")

    def mended(
        self, key: bytes, record: Stored, annex: bytes, horizon: Stamp | None
    ) -> tuple[Stored, bytes] | None:
        """The source's state, with any of our writes that may still be on their way to it."""
        before, after = self._read(key), merging.load(record, annex)
        state = self._load(key, before)
        if horizon is not None:
            after = merging.merge(merging.since(horizon, state), after)
        if (state.exists, state.values) == (after.exists, after.values) and (
            not after.exists or state.last_set == after.last_set
        ):
            return before, merging.annex_of(after, b"")
        key_json = to_json(records.key_of(record or before).decode())
        return _record(key_json, after, self._clock.tick())[0], merging.annex_of(after, b"")

    def _load(self, key: bytes, record: Stored) -> Merged:
        return merging.load(record, self._read(ANNEX + key))


def _complete(
    change: Change,
    key_json: bytes,
    written: Fields,
    before: Stored,
    state: Merged,
    after: Merged,
    horizon: Stamp,
) -> int:
    """Fills in what the change does in this region. Returns the size of the record's fields."""
    change.record, fields = _record(key_json, after, change.sequence)
    change.previous_version = state.last_set if before else b""
    change.previous_size = len(before)
    old, new = state.stamps, after.stamps
    # With the fields in which the write lost, or a reader would take them for new ones.
    change.old_values = to_json(
        {n: v for n, v in state.values.items() if old[n] != new.get(n) or n in written}
    )
    change.annex, change.losers = merging.annex_of(after, horizon), ()
    if not change.annex and not state.seen:  # as in every load: there is none to clear
        change.annex = None
    if fields == change.mutation.fields:
        change.mutation = replace(change.mutation, fields=AS_IN_RECORD)
    return len(fields)


def _record(key_json: bytes, state: Merged, sequence: Stamp) -> tuple[Stored, bytes]:
    if not state.exists:
        return records.ABSENT, b""
    fields, label = to_json(state.values), records.sequence_label(sequence)
    return records.record_of(key_json, state.last_set, label, fields), fields
