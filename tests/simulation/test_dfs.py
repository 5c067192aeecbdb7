import re

import pytest

from sherpa.dfs.datanode import drafts, intake, replicas
from tests.simulation.dfs_scenario import files_under_faults, shrink
from tests.simulation.scenario import complaint, simulate


@pytest.fixture(autouse=True)
def small_sizes(monkeypatch):
    shrink(monkeypatch)


def test_the_dfs_keeps_its_promises(dfs_seed):
    assert any(event[1] == "wrote" for event in simulate(files_under_faults, dfs_seed))


async def _uncut(_, __, old):
    return old


BUGS = {
    "no sync": (drafts.Draft, "_sync", lambda _: None, "never healed"),
    "no checksum": (replicas, "intact_bytes", lambda data, _: len(data), "wrong bytes"),
    "an append over an uncut replica": (intake.Intake, "_cut", _uncut, "No datanode took"),
}


@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_is_caught(monkeypatch, bug):
    *replacement, symptom = BUGS[bug]
    monkeypatch.setattr(*replacement)
    seeds = 9, *range(1, 40)  # the first only shortens the search
    assert any(re.search(symptom, complaint(files_under_faults, seed)) for seed in seeds)
