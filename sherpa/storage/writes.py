"""From a record as it will be, and a write, to a log entry and an answer. No I/O."""

from msgspec.structs import replace

from sherpa.model import records
from sherpa.model.errors import NeedsTimeline, SherpaError
from sherpa.model.mutations import DELETE, NO_FIELDS, Mutation, apply_set, check_condition
from sherpa.model.records import Stored
from sherpa.model.stamps import Stamp
from sherpa.storage.calls import Write
from sherpa.storage.entries import AS_IN_RECORD, Change

type Outcome = bytes | SherpaError
type Decision = tuple[Change | None, Outcome]

SAVED = b'{"key":%b,"version":"%b"}'
DELETED = b'{"key":%b,"deleted":true,"version":"%b"}'
NOT_DELETED = b'{"key":%b,"deleted":false}'

_MERGE, _REPLACE = Mutation(AS_IN_RECORD), Mutation(AS_IN_RECORD, replace=True)


def evaluate(
    write: Write,
    key: bytes,
    key_json: bytes,
    before: Stored,
    version: Stamp,
    label: bytes,
    origin: int,
) -> Decision:
    """For a record whose writes have one order. The change's sequence is its version."""
    mutation = write.mutation
    if write.is_plain and not before:  # the way of every load, which needs no parsing
        after = records.record_of(key_json, version, label, mutation.fields)
        logged = _REPLACE if mutation.replace else _MERGE
        change = Change(key, version, origin, logged, after, b"", 0, NO_FIELDS)
        return change, SAVED % (key_json, version)
    try:
        if write.condition is not None:
            check_condition(write.condition, before)
        if not mutation.delete:
            fields, old_values, sums = apply_set(mutation, before)
    except SherpaError as refusal:
        return None, refusal.with_traceback(None)
    if not mutation.delete:
        after = records.record_of(key_json, version, label, fields)
        if fields == mutation.fields:  # log them once
            mutation = replace(mutation, fields=AS_IN_RECORD)
        reply = SAVED % (key_json, version)
        if sums:
            reply = b'%b,"fields":%b}' % (reply[:-1], sums)
    elif before:
        after, old_values = records.ABSENT, records.fields_of(before)
        reply = DELETED % (key_json, version)
    else:
        return None, NOT_DELETED % key_json
    previous = records.version_of(before)
    return Change(key, version, origin, mutation, after, previous, len(before), old_values), reply


def needs_timeline(what: str) -> NeedsTimeline:
    return NeedsTimeline(
        f'{what} need a table with "consistency": "timeline", and this one is eventual.'
    )


def as_replacement(change: Change, before: Stored) -> Change:
    """Describes the change as putting its record in the place of `before`, whatever that holds."""
    change.mutation = _REPLACE if change.record else DELETE
    change.previous_version, change.previous_size = records.version_of(before), len(before)
    change.old_values = records.fields_of(before) or NO_FIELDS
    return change
