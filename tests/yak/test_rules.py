"""The real planner, on a model cluster."""

from collections import Counter

import numpy as np
import pytest

from bench.balancing.model import CELLS, DISK_BYTES, Model, Unit, hot_spot
from bench.balancing.scale import large_cluster
from yak_balancer.planner import Planner
from yak_balancer.settings import MIB, Settings

EVEN = np.full(CELLS, 2.0)
IDLE = np.zeros(CELLS)


class Run:
    def __init__(self, units=4, shards=16, mib=200, seed=1, **settings):
        self.model = Model.of(units, shards, mib * MIB, seed)
        self.planner = Planner(Settings(**settings))

    def under(self, rates, seconds):
        """What was decided meanwhile. `rates` may be a function of the time."""
        before = len(self.model.steps)
        for _ in range(seconds):
            self.model.second(rates(self.model.now) if callable(rates) else rates, self.planner)
        return self.model.steps[before:]

    def share_of(self, unit, by_cell):
        return self.model.by_unit(by_cell)[unit] * len(self.model.units) / by_cell.sum()


def kinds(steps):
    return Counter(step.kind for step in steps if step.kind != "none")


@pytest.mark.parametrize("seed", range(8))
def test_a_hot_range_is_spread_then_left_alone_and_followed_when_it_shifts(seed):
    run = Run(shards=1, seed=seed)
    for start in (0.1 * seed, (0.1 * seed + 0.4) % 0.8):
        rates = hot_spot(start)
        steps = run.under(rates, 45)
        assert run.model.peak_to_mean(rates) < 1.15
        assert all(step.reason for step in steps)
        run.under(rates, 15)
        assert not kinds(run.under(rates, 60))


@pytest.mark.parametrize("total", [0, 40, 400, 20_000])
def test_even_noisy_load_causes_nothing(total):
    run = Run()

    def noisy(_):
        return np.repeat(run.model.random.uniform(0.5, 1.5, 16), CELLS // 16) * total / CELLS

    assert run.under(noisy, 200) == []


def test_a_brief_spike_causes_nothing():
    run = Run()
    run.under(EVEN, 20)
    spike = EVEN.copy()
    spike[:600] *= 1.8
    assert run.under(spike, 4) + run.under(EVEN, 30) == []


@pytest.mark.parametrize("share", [0.5, 0.95])
def test_one_hot_key_is_named_and_not_chased(share):
    run, rates = Run(), EVEN.copy()
    rates[1234] = EVEN.sum() * share / (1 - share)
    early, late = run.under(rates, 120), run.under(rates, 200)
    assert max(Counter(s.shard for s in early if s.kind == "move").values(), default=0) <= 1
    assert not kinds(late)
    assert "the one key '1234'" in late[-1].reason


def test_appending_is_not_chased():
    def appending(now):
        rates = IDLE.copy()
        rates[now * 50 : now * 50 + 50] = 200
        return rates

    steps = Run(shards=1, mib=10).under(appending, 150)
    assert not kinds(steps)
    assert "keeps moving" in steps[-1].reason


def test_splits_and_merges_do_not_alternate_as_load_comes_and_goes():
    run = Run(shards=1, mib=4, merge_after_seconds=30)
    cycles = [kinds(run.under(hot_spot(0.4), 50) + run.under(IDLE, 100)) for _ in range(4)]
    assert cycles[0]["split"] and cycles[0]["merge"]
    assert not cycles[2] and not cycles[3]


def test_a_user_s_shards_are_never_merged():
    assert Run(mib=1, merge_after_seconds=10).under(IDLE, 60) == []


def test_hammering_absent_keys_leaves_the_shard_count_bounded():
    run = Run(shards=1, splits_a_unit=4, merge_after_seconds=10**6)
    run.model.sizes[CELLS // 2 :] = 0

    def wandering(now):
        rates = IDLE.copy()
        start = CELLS // 2 + now // 25 * 997 % 4000
        rates[start : start + 500] = 20
        return rates

    run.under(wandering, 600)
    assert len(run.model.shards) <= 1 + 4 * 4


@pytest.mark.parametrize(
    ("unwell", "reason"),
    [(Unit(latency_ms=80), "was slow"), (Unit(failing_share=0.2), "was failing 20%")],
)
def test_an_unwell_unit_sheds_load_and_gets_it_back_only_slowly(unwell, reason):
    run = Run()
    run.model.units["u1"] = unwell
    assert reason in run.under(EVEN, 25)[0].reason
    assert run.share_of("u1", EVEN) < 0.7
    run.model.units["u1"] = Unit()
    assert "u1" not in [step.where for step in run.under(EVEN, 200)]
    run.under(EVEN, 200)
    assert run.share_of("u1", EVEN) > 0.7


def test_when_every_unit_is_slow_none_is_blamed():
    run = Run()
    run.model.units = {name: Unit(latency_ms=80) for name in run.model.units}
    assert run.under(EVEN, 60) == []


def test_a_nearly_full_unit_sheds_until_it_is_not_and_is_given_nothing():
    run = Run(mib=2000)
    run.model.units["u1"].other_bytes = DISK_BYTES - 4400 * MIB
    steps = run.under(EVEN, 120)
    assert "nearly full" in steps[0].reason
    assert 0 < run.model.by_unit(run.model.sizes)["u1"] < 304 * MIB
    assert not [step for step in steps if step.where == "u1"]


def test_when_every_disk_is_nearly_full_it_says_so():
    run = Run()
    run.model.units = {name: Unit(other_bytes=DISK_BYTES - 999 * MIB) for name in run.model.units}
    steps = run.under(hot_spot(0), 20)
    assert not kinds(steps)
    assert "no other unit has room" in steps[0].reason


@pytest.mark.parametrize("rates", [EVEN * 5, IDLE], ids=["busy", "idle"])
@pytest.mark.parametrize("units", [2, 20])
def test_a_new_unit_is_filled(units, rates):
    run = Run(units=units, shards=units, mib=100 * units)
    run.under(rates, 15)
    run.model.units["new"] = Unit()
    run.under(rates, 120)
    assert 0.75 < run.share_of("new", EVEN) < 1.25
    assert not kinds(run.under(rates, 60))


def test_one_hot_key_does_not_keep_a_new_unit_empty():
    run, rates = Run(), IDLE.copy()
    rates[1234] = 1000
    run.under(rates, 15)
    run.model.units["new"] = Unit()
    run.under(rates, 120)
    assert run.share_of("new", EVEN) > 0.5
    assert not kinds(run.under(rates, 60))


def test_a_large_shard_is_split():
    run = Run(shards=4, mib=4 * 1500)
    assert kinds(run.under(IDLE, 30)) == {"split": 12}


def test_a_table_far_too_large_to_move_whole_is_balanced_by_moving_little_of_it():
    run, rates = Run(units=8, shards=1, mib=8192), hot_spot(0.1)
    run.under(rates, 400)
    assert run.model.peak_to_mean(rates) < 1.15
    assert run.model.moved_bytes < 0.6 * run.model.sizes.sum()


def test_moves_under_way_are_counted():
    run = Run(mib=8000)  # each move takes half a minute
    rates = EVEN.copy()
    for shard in run.model.shards:
        rates[shard.start : shard.end] *= {"u0": 1.3, "u1": 0.7}.get(shard.unit, 1)
    assert kinds(run.under(rates, 120)) == {"move": 1}


def test_a_round_on_a_large_cluster_does_many_things_to_different_units():
    steps = Planner(Settings(sustain_seconds=0)).plan(large_cluster(seed=1), now=0)
    targets = [step.where for step in steps if step.kind == "move"]
    assert sum(kinds(steps).values()) == Settings().actions_at_once
    assert len(set(targets)) == len(targets) > 0
