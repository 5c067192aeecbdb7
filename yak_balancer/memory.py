"""What YAK remembers between rounds, so that it acts on trends and never undoes its own work."""

import numpy as np

from yak_balancer.actions import Action, Merge, Move, Split
from yak_balancer.health import ailments
from yak_balancer.load import Flags, Floats, Load
from yak_balancer.settings import Settings

_HEAT_SECONDS = 10  # that a heat figure is the mean of
_LEAST_CAPACITY = 1 / 16
_FILLED = 0.8


class _Unit:
    def __init__(self) -> None:
        self.over_since: float | None = None
        self.overloaded = False
        self.watched_until = float("-inf")
        self.filling = False
        self.capacity = 1.0
        self.ailment = ""
        self.ailing_since: float | None = None
        self.judged_at = float("-inf")


class Memory:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._units: dict[str, _Unit] = {}
        self._rest_until: dict[tuple[int, bool], float] = {}  # by shard, and whether it was a split
        self._ids = np.zeros(0, np.intp)  # of shards, with when each was last warm
        self._warm_at: Floats = np.zeros(0)
        self._merged_in: set[str] = set()
        self._merge_patience: dict[str, float] = {}

    def inform(self, load: Load, now: float) -> None:
        """Takes in this round, and adds to `load` what the rounds together show."""
        self._units = {unit.id: self._units.get(unit.id) or _Unit() for unit in load.units}
        units = list(self._units.values())
        load.capacity = np.array([unit.capacity for unit in units])
        found = ailments(load, self._settings)
        for at, unit in enumerate(units):
            self._judge_health(unit, found.get(at), now)
        load.capacity = np.array([unit.capacity for unit in units])
        load.ailments = {at: unit.ailment for at, unit in enumerate(units) if unit.capacity < 1}
        self._judge_balance(load, units, now)
        self._rest_until = {key: end for key, end in self._rest_until.items() if end > now}
        load.resting = np.isin(load.ids, [shard for shard, _ in self._rest_until])
        load.unsplittable = np.isin(load.ids, [shard for shard, split in self._rest_until if split])
        load.long_cold = self._long_cold(load, now)

    def note(self, action: Action, load: Load, now: float) -> None:
        """Call when an action is begun. Its shard then rests, even if the action fails."""
        if not isinstance(action, Move | Split | Merge):
            return
        shard = load.shards[action.shard]
        self._rest_until[shard.id, isinstance(action, Split)] = now + self._settings.rest_seconds
        if isinstance(action, Move):
            # The shard's heat was an estimate. Mend any overshoot now, and not when noise tips it.
            for unit in (shard.unit, load.name(action.to)):
                self._units[unit].watched_until = now + self._settings.rest_seconds
        elif isinstance(action, Merge):
            self._merged_in.add(shard.table)
        elif isinstance(action, Split) and shard.table in self._merged_in:
            # The load came back, so that merge was too soon.
            self._merged_in.remove(shard.table)
            self._merge_patience[shard.table] = 4 * self._merge_patience.get(shard.table, 1)

    def _judge_health(self, unit: _Unit, ailment: str | None, now: float) -> None:
        """A unit that sheds load gets better, so its capacity comes back only slowly."""
        if ailment is None:
            unit.ailing_since = None
            if unit.capacity < 1 and now - unit.judged_at >= self._settings.forgive_seconds:
                unit.capacity, unit.judged_at = 2 * unit.capacity, now
            return
        unit.ailing_since = now if unit.ailing_since is None else unit.ailing_since
        sustained = now - unit.ailing_since >= self._settings.sustain_seconds
        if sustained and now - unit.judged_at >= self._settings.rest_seconds:
            unit.capacity = max(unit.capacity / 2, _LEAST_CAPACITY)
            unit.ailment, unit.judged_at = ailment, now

    def _judge_balance(self, load: Load, units: list[_Unit], now: float) -> None:
        settings, held, fair = self._settings, load.by_unit(load.heat), load.fair_shares(load.heat)
        # Counts of independent requests vary by their square root.
        floor = np.maximum(settings.least_heat, 4 * np.sqrt(fair / _HEAT_SECONDS))
        over = load.serving & (held - fair > np.maximum(settings.start_above * fair, floor))
        settled = ~load.serving | (held - fair <= np.maximum(settings.stop_above * fair, floor))
        measure = load.heat if is_busy(load, settings) else load.bytes
        filled = load.by_unit(measure) >= _FILLED * load.fair_shares(measure)
        empty = np.bincount(load.owner, minlength=len(units)) == 0
        for at, unit in enumerate(units):
            if settled[at] or not (over[at] or now < unit.watched_until):
                unit.over_since = None
            elif unit.over_since is None:
                unit.over_since = now
            if unit.over_since is not None and now - unit.over_since >= settings.sustain_seconds:
                unit.overloaded = True
            unit.overloaded &= not settled[at]
            unit.filling = bool(empty[at] or (unit.filling and not filled[at]))
        load.overloaded = np.array([unit.overloaded for unit in units], bool)
        load.filling = np.array([unit.filling for unit in units], bool)

    def _long_cold(self, load: Load, now: float) -> Flags:
        warm_at = np.full(len(load.ids), now)
        _, here, earlier = np.intersect1d(load.ids, self._ids, True, return_indices=True)
        warm_at[here] = self._warm_at[earlier]
        mean = load.heat.sum() / max(int(load.serving.sum()), 1)
        warm_at[load.heat > max(self._settings.cold_share * mean, 1)] = now
        self._ids, self._warm_at = load.ids, warm_at
        patience = np.array([self._merge_patience.get(table, 1) for table in load.tables])
        return np.asarray(
            now - warm_at >= self._settings.merge_after_seconds * patience[load.table]
        )


def is_busy(load: Load, settings: Settings) -> bool:
    return bool(load.heat.sum() > 4 * settings.least_heat * load.serving.sum())
