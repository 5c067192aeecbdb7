import pytest

from tests.chaos.__main__ import KINDS
from tests.hosts import run_isolated
from tests.regions.histories import build_judge

SEED = 19  # which cuts off, wipes and freezes primaries, and kills a replicator


@pytest.mark.needs_tools
def test_promises_hold_through_one_fault_of_each_kind(tmp_path):
    build_judge(tmp_path)
    run_isolated("tests.chaos", f"--faults={len(KINDS)}", f"--seed={SEED}", f"--folder={tmp_path}")
