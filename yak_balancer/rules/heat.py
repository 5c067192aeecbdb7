"""Bringing each unit toward its fair share."""

import numpy as np

from yak_balancer.actions import Action, Move, Refusal, Split
from yak_balancer.load import Floats, Load
from yak_balancer.memory import is_busy
from yak_balancer.rules.size import TOO_LARGE
from yak_balancer.rules.splitting import split_off
from yak_balancer.settings import MIB, Settings


def cool_hot_unit(load: Load, settings: Settings) -> Action | None:
    held, fair = load.by_unit(load.heat), load.fair_shares(load.heat)
    excess = held - fair
    needy = load.overloaded & load.givers() & (excess > settings.stop_above * fair)
    if not needy.any():
        return None
    unit = int(np.where(needy, excess, -np.inf).argmax())
    reason = f"{load.name(unit)} has {held[unit]:,.0f} requests/s, for a share of {fair[unit]:,.0f}"
    if unit in load.ailments:
        reason += f", which is reduced because {load.ailments[unit]}"
    takers = (load.room() >= 0) & (excess < 0)
    if not takers.any():
        waiting = (load.engaged & (excess < 0)).any()
        return None if waiting else Refusal(unit, f"{reason}, but no cooler unit has disk space")
    taker = int(np.where(takers, excess, np.inf).argmin())
    return _shift(load, settings, load.heat, unit, taker, reason)


def fill_new_unit(load: Load, settings: Settings) -> Action | None:
    """In a large cluster, a new unit leaves no other far enough above its share to be cooled."""
    takers = load.filling & (load.room() >= 0) & (load.capacity == 1)
    if not takers.any() or (load.overloaded & ~load.beyond_help).any():
        return None
    # While one hot key is most of the traffic, only data can be shared out.
    busy = is_busy(load, settings) and not load.overloaded.any()
    measure = load.heat if busy else load.bytes
    fair = load.fair_shares(measure)
    excess = load.by_unit(measure) - fair
    taker = int(np.where(takers, excess, np.inf).argmin())
    # A busy unit's lead has to last, like any other; `cool_hot_unit` will see to it.
    givers = load.givers() & (excess > 0)
    if busy:
        givers &= excess <= 2 * settings.start_above * fair
    if not givers.any() or (not busy and fair[taker] < settings.least_fill_mib * MIB):
        return None
    giver = int(np.where(givers, excess, -np.inf).argmax())
    reason = (
        f"{load.name(taker)} is new, and short of its share of {'requests' if busy else 'data'}"
    )
    action = _shift(load, settings, measure, giver, taker, reason)
    # Beside a hot key it never reaches its share of requests, so splitting would have no end.
    return None if isinstance(action, Split) and load.overloaded.any() else action


def _shift(
    load: Load, settings: Settings, measure: Floats, giver: int, taker: int, reason: str
) -> Action:
    """Moves a shard that is about the right size, or else splits one to make it."""
    fair = load.fair_shares(measure)
    excess = load.by_unit(measure) - fair
    margin = settings.stop_above * fair[taker]
    # A shard as large as the gap would only take the trouble elsewhere.
    most = excess[giver] - excess[taker] - margin
    if most < margin / 2:
        return Refusal(giver, f"{reason}, but no unit that is free is enough below its own")
    wanted = min(excess[giver], margin - excess[taker], 0.7 * most)
    own = np.flatnonzero((load.owner == giver) & ~load.busy)
    largest = min(load.room()[taker], settings.largest_shard_mib * MIB)
    movable = own[~load.resting[own] & (load.bytes[own] <= largest)]
    helpful = movable[(measure[movable] < most) & (measure[movable] > margin / 10)]
    fitting = helpful[np.abs(measure[helpful] - wanted) <= wanted / 2]
    if len(fitting):
        miss = np.abs(measure[fitting] - wanted) / wanted
        cost = load.bytes[fitting] / max(load.bytes[fitting].max(), 1)
        return Move(int(fitting[(miss + cost / 4).argmin()]), taker, reason)
    obstacle = "none of the shards that can move now would help"
    bulky = own[(load.bytes[own] > largest) & (measure[own] > wanted / 2) & ~load.unsplittable[own]]
    if len(bulky) and largest >= settings.least_fill_mib * MIB:
        return Split(int(bulky[measure[bulky].argmax()]), None, f"{reason}, and {TOO_LARGE}")
    larger = own[(measure[own] > 1.5 * wanted) & ~load.unsplittable[own]]
    # The smallest gives the finest cut. The largest is the one to blame if none will do.
    for shard in larger[measure[larger].argsort()].tolist():
        if measure is load.bytes:
            return Split(shard, None, f"{reason}, and {TOO_LARGE}")
        outcome = split_off(load, settings, shard, wanted, most)
        if isinstance(outcome, Split):
            return Split(shard, outcome.at, f"{reason}, and {outcome.reason}")
        obstacle = outcome
    if len(helpful):
        gain = measure[helpful] * (most + margin - measure[helpful])
        return Move(int(helpful[gain.argmax()]), taker, reason)
    return Refusal(giver, f"{reason}, but {obstacle}")
