"""A failure replays from its seed: `make soak ARGS='--seeds 1234'`."""

import os
import re
import subprocess
import sys
from functools import partial
from itertools import chain

import pytest

from sherpa.feed.feed import Feed
from sherpa.replication import levelling
from sherpa.router import confirming
from sherpa.storage import receipts
from sherpa.storage.ownership import Ownership
from sherpa.storage.timeline import Timeline
from tests.simulation.region_scenarios import losing_a_region, regions_at_once
from tests.simulation.scenario import complaint, everything_at_once, simulate
from tests.storage.simulated_disk import File


def test_the_promises_hold(seed):
    faults = seed % 10 != 0
    trace = simulate(partial(everything_at_once, faults=faults), seed)
    assert any(event[1] == "wrote" for event in trace)


def test_the_promises_hold_across_regions(region_seed):
    trace = simulate(partial(regions_at_once, faults=region_seed % 10 != 0), region_seed)
    assert any(event[1] == "wrote" for event in trace)


def test_the_promises_hold_when_a_region_is_lost(region_seed):
    trace = simulate(partial(losing_a_region, faults=region_seed % 10 != 0), region_seed)
    assert any(event[1] == "reported" for event in trace)


def test_a_seed_replays_exactly():
    program = (
        "from tests.simulation.scenario import *\n"
        "for seed in range(1, 6): print(simulate(everything_at_once, seed))\n"
        "from tests.simulation.region_scenarios import losing_a_region\n"
        "print(simulate(losing_a_region, 1))"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": hashing}
        )
        for hashing in "12"
    )
    assert first == second
    assert all(event in first for event in (b"died", b"MoveWish", b"SplitWish", b"MergeWish"))


def serve_anything(ownership, table_id, place, checked=Ownership.serving):
    return ownership.tables.get(table_id) or checked(ownership, table_id, place)


async def at_once(*_):
    pass


async def no_doubts(*_):
    return {}


def absorb_in_any_order(timeline, change, key, horizon, checked=Timeline.absorb):
    change.follows = (b"",)
    return checked(timeline, change, key, horizon)


BUGS = {
    "no ownership check": (Ownership, "serving", serve_anything, "stale|did not own"),
    "no sync": (File, "write_synced", File.write, "lost|stale|damaged|skipped|missed"),
    "no handover wait": (Feed, "_until_delivered", at_once, "the feed"),
    "receipts left behind": (receipts, "ranges_of", lambda *_: [], "doubled|stale|skipped"),
}


REGION_BUGS = {
    "no predecessor check": (Timeline, "absorb", absorb_in_any_order, "skipped|another sequence"),
    "no wait for a forwarded write": (confirming, "confirm", no_doubts, "stale"),
    "a horizon that waits for nobody": (
        *(levelling, "until_delivered", at_once),
        "different|another|skipped",
    ),
}


# These only shorten the search.
LIKELY_SEEDS = {"receipts left behind": [6], "a horizon that waits for nobody": [12]}


@pytest.mark.parametrize("bug", BUGS | REGION_BUGS)
def test_a_planted_bug_is_caught(monkeypatch, bug):
    *replacement, symptom = (BUGS | REGION_BUGS)[bug]
    story = everything_at_once if bug in BUGS else regions_at_once
    seeds = chain(LIKELY_SEEDS.get(bug, ()), range(1, 60))
    with monkeypatch.context() as planted:
        planted.setattr(*replacement)
        seed = next((n for n in seeds if re.search(symptom, complaint(story, n))), None)
    assert seed is not None, "no seed showed the symptom"
    assert complaint(story, seed) == "", "the seed fails without the bug too"
