"""One round: from what is seen to what to do. No I/O."""

from datetime import UTC, datetime
from typing import Literal, NamedTuple

import numpy as np

from sherpa import ClusterHeat, Decision
from yak_balancer.actions import Action, Merge, Move, Refusal, Split
from yak_balancer.load import Load
from yak_balancer.memory import Memory
from yak_balancer.rules import RULES
from yak_balancer.settings import Settings

_MOST_REFUSALS = 16  # in a round


class Step(NamedTuple):
    """An action in the cluster's own terms."""

    rule: str
    kind: Literal["move", "split", "merge", "none"]
    table: str
    shard: int
    where: str | None  # the unit to move to, or the key to split at
    summary: str
    reason: str

    def decision(self) -> Decision:
        time = datetime.now(UTC).isoformat(timespec="seconds")
        return Decision(time, self.rule, self.kind, self.summary, self.reason)


class Planner:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._memory = Memory(settings)

    def plan(self, seen: ClusterHeat, now: float, *, paused: bool = False) -> list[Step]:
        """Each action counts as begun when the next is chosen, and in later rounds."""
        settings, load = self._settings, Load(seen, self._settings)
        self._memory.inform(load, now)
        if paused:
            return []
        steps: list[Step] = []
        actions_left, refusals_left = settings.actions_at_once - load.busy.sum(), _MOST_REFUSALS
        for name, rule in RULES.items():
            load.passed_over = np.zeros_like(load.passed_over)
            while actions_left > 0 and (action := rule(load, settings)):
                if not isinstance(action, Refusal):
                    actions_left -= 1
                elif (refusals_left := refusals_left - 1) < 0:
                    break
                steps.append(_step(name, action, load))
                self._memory.note(action, load, now)
                load = load.after(action)
        return steps


def _step(rule: str, action: Action, load: Load) -> Step:
    if isinstance(action, Refusal):
        return Step(rule, "none", "", 0, None, f"leave {load.name(action.unit)}", action.reason)
    shard = load.shards[action.shard]
    what, place = f"{shard.table} shard {shard.id}", (shard.table, shard.id)
    match action:
        case Move(_, to, reason):
            summary = f"move {what} from {shard.unit} to {load.name(to)}"
            return Step(rule, "move", *place, load.name(to), summary, reason)
        case Split(_, at, reason):
            summary = f"split {what} " + ("in the middle" if at is None else f"at {at!r:.100}")
            return Step(rule, "split", *place, at, summary, reason)
        case Merge(_, reason):
            return Step(rule, "merge", *place, None, f"merge {what} with the next", reason)
