"""Serving gets from committed state."""

from sherpa.model import limits
from sherpa.model.errors import ConditionFailed, NotOwner, RecordNotFound, TooLarge, excerpt
from sherpa.model.keys import ANNEX
from sherpa.model.records import Stored, version_of, with_only
from sherpa.storage.calls import Get, GetMany, Results, referral_to
from sherpa.storage.ownership import OwnedTable
from sherpa.storage.state import State
from sherpa.storage.timeline import master_of
from sherpa.storage.writes import needs_timeline


def get(state: State, call: Get) -> Stored:
    """Empty if there is no record."""
    table = state.ownership.serving(call.table, call.place)
    record = state.rows.get(table.prefix + call.place)
    return record if call.reading is None else _as_asked(state, table, record, call)


def no_record(state: State, call: Get) -> RecordNotFound:
    return record_not_found(call.place[state.ownership.tables[call.table].key_at :])


def record_not_found(key: bytes) -> RecordNotFound:
    return RecordNotFound(f"There is no record with the key {excerpt(key.decode())}.")


def get_many(state: State, call: GetMany) -> Results:
    results: Results = []
    size = 0
    for each in call.gets:
        try:
            table = state.ownership.serving(each.table, each.place)
        except NotOwner:
            results.append(None)
            continue
        record = state.rows.get(table.prefix + each.place)
        size += len(record)  # whole, since picking fields means parsing them all
        if size > limits.MULTIGET_REPLY_BYTES:
            raise reply_too_large()
        results.append(
            (_as_asked(state, table, record, each) if each.reading else record) or b"null"
        )
    return results


def reply_too_large() -> TooLarge:
    megabytes = limits.MULTIGET_REPLY_BYTES // limits.MIB
    return TooLarge(f"The records come to over {megabytes} MiB. Ask for fewer keys.")


def _as_asked(state: State, table: OwnedTable, record: Stored, call: Get) -> Stored:
    reading = call.reading
    assert reading is not None
    if reading.latest or reading.min_version:
        if not table.timeline:
            raise needs_timeline("read=latest and min-version")
        version = version_of(record) or state.rows.get(ANNEX + table.prefix + call.place)
        known = version or state.standing.horizon(table.id)  # its tombstone may be gone
        too_old = known < (reading.min_version or b"")
        if (reading.latest or too_old) and table.id in state.standing.shared:
            master = master_of(state.standing, table.id, record)
            if master != state.standing.region.id:
                return referral_to(master)
        if record and too_old:
            raise ConditionFailed(
                "The record has never had a version as late as min-version.",
                version_of(record).decode(),
            )
    if record and reading.fields is not None:
        return with_only(record, reading.fields)
    return record
