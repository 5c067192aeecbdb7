"""Bringing rows into line with another region's. It goes through the log, as every write does."""

from functools import partial
from operator import itemgetter

from sherpa.model import keys
from sherpa.model.errors import Conflict, NotYet
from sherpa.model.mutations import DELETE
from sherpa.storage.calls import Results
from sherpa.storage.entries import Change
from sherpa.storage.region_calls import MENDED, TAKEN, Mend, Mending
from sherpa.storage.state import State
from sherpa.storage.writer import Writer
from sherpa.storage.writes import as_replacement


async def mend(state: State, writer: Writer, call: Mend) -> Results:
    return await writer.in_slices(call.rows, partial(_submit, state, writer, call), itemgetter(0))


def _submit(state: State, writer: Writer, call: Mend, row: Mending) -> bytes:
    key, standing, read = row[0], state.standing, writer.committer.latest
    standing.check_sender(call.source, call.table)
    if call.overwrite_as and (call.overwrite_as, "joining") != (
        standing.region.id,
        standing.region.state,
    ):
        raise NotYet("The region is not being copied to.")
    if standing.horizon(call.table) > call.horizon:
        # A tombstone may have gone since the source was read, and its record must not come back.
        raise Conflict("The horizon has moved.")
    table = state.ownership.serving(call.table, key[keys.TABLE_ID_BYTES :], to_client=False)
    horizon = None if call.overwrite_as else call.horizon
    if (mended := writer.decider.rules_of(table).mended(*row, horizon)) is None:
        return TAKEN
    (record, annex), before = mended, read(key)
    changed_annex = None if annex == read(keys.ANNEX + key) else annex
    if record != before or changed_annex is not None:
        change = Change(key, state.clock.tick(), call.source, DELETE, record, b"", 0, b"")
        change.annex, change.repair = changed_annex, True
        writer.committer.submit(as_replacement(change, before))
    return MENDED if record != before else TAKEN
