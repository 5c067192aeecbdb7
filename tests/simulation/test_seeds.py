"""A failure replays from its seed: `make soak ARGS='--seeds 1234'`."""

import os
import re
import subprocess
import sys
from functools import partial

import pytest

from sherpa.feed.feed import Feed
from sherpa.storage import receipts
from sherpa.storage.ownership import Ownership
from tests.simulation.scenario import everything_at_once, simulate
from tests.storage.simulated_disk import File


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        first, _, last = metafunc.config.getoption("seeds").partition("-")
        metafunc.parametrize("seed", range(int(first), int(last or first) + 1))


def test_the_promises_hold(seed):
    faults = seed % 10 != 0
    trace = simulate(partial(everything_at_once, faults=faults), seed)
    assert any(event[1] == "wrote" for event in trace)


def test_a_seed_replays_exactly():
    program = (
        "from tests.simulation.scenario import *\n"
        "for seed in range(1, 6): print(simulate(everything_at_once, seed))"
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


BUGS = {
    "no ownership check": (Ownership, "serving", serve_anything, "stale|did not own"),
    "no sync": (File, "write_synced", File.write, "lost|stale|damaged|skipped"),
    "no handover wait": (Feed, "_until_delivered", at_once, "the feed"),
    "receipts left behind": (receipts, "ranges_of", lambda *_: [], "doubled|stale|skipped"),
}


@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_is_caught(monkeypatch, bug):
    *replacement, symptom = BUGS[bug]
    monkeypatch.setattr(*replacement)
    with pytest.raises(Exception) as caught:
        for seed in range(1, 60):
            simulate(everything_at_once, seed)
    error = caught.value
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    assert re.search(symptom, str(error)), error
