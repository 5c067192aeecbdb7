"""Batches of writes to a table that regions share, and writes that another region awaits."""

import msgspec

from sherpa.model.errors import SherpaError
from sherpa.model.limits import MIB
from sherpa.storage.calls import REFERRAL, Results, Write, WriteMany
from sherpa.storage.entries import Change
from sherpa.storage.region_calls import Verdict
from sherpa.storage.state import State
from sherpa.storage.writer import Writer, key_of_write
from sherpa.storage.writes import Outcome

_CARRIED_BYTES = MIB  # of changes in one answer. The rest arrive by replication

_encode = msgspec.msgpack.Encoder().encode


async def write_many(state: State, writer: Writer, call: WriteMany) -> Results:
    if not call.asker and not state.standing.shared:
        return await writer.write_many(call.writes)
    batch = _Ordering(state, writer, call)
    results = await writer.in_slices(call.writes, batch.submit, key_of_write)
    return [r or batch.referrals.get(w.place) for w, r in zip(call.writes, results, strict=True)]


class _Ordering:
    def __init__(self, state: State, writer: Writer, call: WriteMany) -> None:
        self._state = state
        self._writer = writer
        self._asker = call.asker
        self._last = {write.place: write for write in call.writes} if call.asker else {}
        self._carried_bytes = 0
        # Once a write is referred so are the later ones to its key, or they could overtake it.
        self.referrals: dict[bytes, bytes] = {}

    def submit(self, write: Write) -> Outcome:
        if write.place in self.referrals:
            return self.referrals[write.place]
        if self._asker:
            self._state.standing.check_sender(self._asker, write.table)
        table = self._state.ownership.serving(write.table, write.place)
        is_last = self._last.get(write.place) is write
        entry, outcome = self._writer.decider.decide(table, write, self._asker, is_last)
        if entry is not None:
            self._writer.committer.submit(entry)
        if isinstance(outcome, SherpaError):
            return outcome
        if outcome[0] == REFERRAL:
            return self.referrals.setdefault(write.place, outcome)
        if not self._asker:
            return outcome
        if not isinstance(entry, Change):
            stamp = self._writer.decider.rules_of(table).latest(key_of_write(write))
            return _encode(Verdict(outcome, stamp))
        carry = self._asker != entry.origin and self._carried_bytes < _CARRIED_BYTES
        verdict = _encode(Verdict(outcome, entry.stamp, entry if carry else None))
        self._carried_bytes += len(verdict)
        return verdict
