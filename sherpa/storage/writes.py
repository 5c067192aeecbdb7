"""Deciding a write: from the record as it will be, to a log entry and an answer. No I/O."""

from collections.abc import Callable

from sherpa.model import records
from sherpa.model.errors import NeedsTimeline, SherpaError
from sherpa.model.mutations import NO_FIELDS, Mutation, apply_set, check_condition
from sherpa.model.stamps import Clock, Region
from sherpa.model.values import to_json
from sherpa.storage.calls import Write
from sherpa.storage.entries import AS_IN_RECORD, Change, Entry
from sherpa.storage.ownership import OwnedTable
from sherpa.storage.receipts import Claim

Outcome = bytes | SherpaError


class Decider:
    def __init__(self, region: Region, clock: Clock, read: Callable[[bytes], bytes]) -> None:
        self._origin = region.id
        self._region_json = to_json(region.name)
        self._clock = clock
        self._read = read
        self.bytes_read = 0

    def decide(self, table: OwnedTable, write: Write) -> tuple[Entry | None, Outcome]:
        key = table.prefix + write.place
        if write.idempotency_key is None:
            return self._attempt(table, key, write)
        claim = Claim(key, write.idempotency_key, write, self._clock.peek_ns())
        if (earlier := claim.earlier_answer(self._read)) is not None:
            return None, earlier
        change, outcome = self._attempt(table, key, write)
        # A refusal is remembered too, or a delayed copy of it could succeed later.
        if change is None:
            return claim.receipt(outcome), outcome
        change.receipt = claim.receipt(outcome)
        return change, outcome

    def _attempt(
        self, table: OwnedTable, key: bytes, write: Write
    ) -> tuple[Change | None, Outcome]:
        mutation = write.mutation
        if not table.timeline and (write.condition or mutation.increment != NO_FIELDS):
            return None, needs_timeline("Conditions and increments")
        before = self._read(key)
        self.bytes_read += len(before)
        try:
            if write.condition is not None:
                check_condition(write.condition, before)
            if not mutation.delete:
                fields, old_values, sums = apply_set(mutation, before)
        except SherpaError as refusal:
            return None, refusal.with_traceback(None)
        key_json = to_json(write.place[table.key_at :].decode())
        if mutation.delete and not before:
            return None, b'{"key":%b,"deleted":false}' % key_json
        stamp = self._clock.tick()
        if mutation.delete:
            after, old_values = records.ABSENT, records.fields_of(before)
            reply = b'{"key":%b,"deleted":true,"version":"%b"}' % (key_json, stamp)
        else:
            if table.timeline:
                after = records.timeline_record(key_json, stamp, self._region_json, fields)
            else:  # a local write's place in the region's order is its version
                after = records.eventual_record(key_json, stamp, stamp, fields)
            if fields == mutation.fields:  # as in every load: log them once
                mutation = Mutation(AS_IN_RECORD, mutation.remove, replace=mutation.replace)
            extra = b',"fields":' + sums if sums else b""
            reply = b'{"key":%b,"version":"%b"%b}' % (key_json, stamp, extra)
        previous = records.version_of(before)
        change = Change(
            key, stamp, self._origin, mutation, after, previous, len(before), old_values
        )
        return change, reply


def needs_timeline(what: str) -> NeedsTimeline:
    return NeedsTimeline(
        f'{what} need a table with "consistency": "timeline", and this one is eventual.'
    )
