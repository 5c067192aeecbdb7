"""Taking in what other regions wrote: each write once, and in order."""

from functools import partial

from sherpa.model.keys import TABLE_ID_BYTES
from sherpa.storage import receipts
from sherpa.storage.calls import Results
from sherpa.storage.entries import Change, Receipt
from sherpa.storage.region_calls import EARLY, TAKEN, Absorb, Arrival
from sherpa.storage.state import State
from sherpa.storage.timekeeping import Timekeeper
from sherpa.storage.writer import Writer


def key_of_arrival(arrival: Arrival) -> bytes:
    return receipts.storage_key_of(arrival) if type(arrival) is Receipt else arrival.key


class Absorber:
    def __init__(self, state: State, writer: Writer, timekeeper: Timekeeper) -> None:
        self._state = state
        self._writer = writer
        self._timekeeper = timekeeper

    async def absorb(self, call: Absorb) -> Results:
        changes = [each for each in call.arrivals if type(each) is Change]
        if changes:
            self._timekeeper.witness(max(changes, key=lambda change: change.stamp))
        submit = partial(self._submit, call.sender, call.table)
        return await self._writer.in_slices(call.arrivals, submit, key_of_arrival)

    def _submit(self, sender: int, table_id: int, arrival: Arrival) -> bytes:
        state, committer = self._state, self._writer.committer
        state.standing.check_sender(sender, table_id)
        key = arrival.key if type(arrival) is Change else key_of_arrival(arrival)
        table = state.ownership.serving(table_id, key[TABLE_ID_BYTES:], to_client=False)
        rules, horizon = self._writer.decider.rules_of(table), state.standing.horizon(table_id)
        if isinstance(arrival, Change):
            change, result = rules.absorb(arrival, key[TABLE_ID_BYTES + table.key_at :], horizon)
            if change is not None:
                if change.receipt is not None:
                    change.receipt = receipts.refiled(change.receipt, state.shelves(table_id))
                committer.submit(change)
            return result
        if isinstance(arrival, Receipt):
            if not receipts.is_filed(arrival, state.shelves(table_id), committer.latest):
                committer.submit(receipts.refiled(arrival, state.shelves(table_id)))
            return TAKEN
        return TAKEN if arrival.stamp < horizon or rules.has(key, arrival.stamp) else EARLY
