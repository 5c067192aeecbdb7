"""Deciding a write: by its receipt, or else by the rules of its table."""

from collections.abc import Callable

from sherpa.model.errors import QuotaExceeded
from sherpa.model.mutations import NO_FIELDS
from sherpa.model.records import sequence_label
from sherpa.model.values import to_json
from sherpa.storage.calls import REFERRAL, Write
from sherpa.storage.entries import Change, Receipt
from sherpa.storage.eventual import Eventual
from sherpa.storage.ownership import OwnedTable
from sherpa.storage.receipts import Claim
from sherpa.storage.state import State
from sherpa.storage.timeline import Timeline
from sherpa.storage.writes import Decision, Outcome, evaluate, needs_timeline


class Decider:
    def __init__(self, state: State, read: Callable[[bytes], bytes]) -> None:
        self._standing = standing = state.standing
        self._clock = clock = state.clock
        self._shelves = state.shelves
        self._read = read
        self._timeline = Timeline(standing, clock, read)
        self._eventual = Eventual(standing, clock, read)
        self.bytes_read = 0

    def rules_of(self, table: OwnedTable) -> Timeline | Eventual:
        """For a table that regions share."""
        return self._timeline if table.timeline else self._eventual

    def decide(
        self, table: OwnedTable, write: Write, asker: int = 0, is_last: bool = True
    ) -> tuple[Change | Receipt | None, Outcome]:
        """`asker` is the region that forwarded it, which may send more for this key."""
        key = table.prefix + write.place
        attempt = self._within_quota if write.over_quota else self._attempt
        if write.idempotency_key is None:
            return attempt(table, key, write, asker, is_last)
        claim = Claim(key, write.idempotency_key, write, self._shelves(table.id))
        if (earlier := claim.earlier_answer(self._read)) is not None:
            return None, earlier
        change, outcome = attempt(table, key, write, asker, is_last)
        if change is not None:
            change.receipt = claim.receipt(outcome)
            return change, outcome
        if isinstance(outcome, QuotaExceeded) or (
            type(outcome) is bytes and outcome[0] == REFERRAL
        ):
            return None, outcome
        # A refusal is remembered too, or a delayed copy of it could succeed later.
        return claim.receipt(outcome), outcome

    def _within_quota(
        self, table: OwnedTable, key: bytes, write: Write, asker: int, is_last: bool
    ) -> Decision:
        change, outcome = self._attempt(table, key, write, asker, is_last)
        if change and len(change.record) > change.previous_size:
            return None, QuotaExceeded(
                "The table has reached its quota, so no record may be added or grow. Delete some, "
                "or raise it with `sherpa table quota`."
            )
        return change, outcome

    def _attempt(
        self, table: OwnedTable, key: bytes, write: Write, asker: int, is_last: bool
    ) -> Decision:
        if not table.timeline and (write.condition or write.mutation.increment != NO_FIELDS):
            return None, needs_timeline("Conditions and increments")
        before = self._read(key)
        self.bytes_read += len(before)
        key_json = to_json(write.place[table.key_at :].decode())
        standing, here = self._standing, self._clock.region
        if table.id in standing.shared:
            if table.timeline:
                return self._timeline.write(write, key, key_json, before, asker or here, is_last)
            return self._eventual.write(write, key, key_json, before)
        version = self._clock.tick()
        label = standing.labels[here] if table.timeline else sequence_label(version)
        return evaluate(write, key, key_json, before, version, label, here)
