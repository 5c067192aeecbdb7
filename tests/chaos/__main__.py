"""`make chaos`: real processes under seeded faults. docs/deploying.md says what is checked."""

import json
import os
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from random import Random

import click

from tests.chaos.faults import Faults
from tests.chaos.workload import Workload
from tests.chaos.world import Site
from tests.cluster import until
from tests.deployment.rig import assert_no_traceback
from tests.hosts import ROOT, is_isolated, isolated
from tests.regions.histories import build_judge, verdict_on

KINDS = "kill", "freeze", "wipe", "one_way", "two_way", "switch"
_HOLD_SECONDS = 2.5, 4.5  # past a unit's lease, and mostly past a controller's
_CALM_SECONDS = 0.5
_LEAST_A_FAULT = {"judged calls": 30, "ledger writes": 10, "eventual writes": 10, "moves": 0.3}


def inflict(site, workload, random, wanted):
    """One or two at a time. Every kind has its turn before any has another."""
    faults, done, due = Faults(site, random), Counter(), []
    while done.total() < wanted:
        due = due or random.sample(KINDS, len(KINDS))
        kinds = due[: random.randint(1, 2)]
        faults.begin_round()
        with ExitStack() as in_force:
            # These two need the cluster's help, so they go first.
            for kind in sorted(kinds, key=lambda each: each not in ("wipe", "switch")):
                if what := in_force.enter_context(getattr(faults, kind)()):
                    due.remove(kind)
                    done[kind] += 1
                _say(f"{done.total():3} {kind} {what or 'was not possible'}")
            time.sleep(random.uniform(*_HOLD_SECONDS))
        _say("    healed")
        # Sometimes the next fault meets a cluster that is still recovering from this one.
        if random.random() < 0.7 or {"wipe", "switch"} & set(due[:2]):
            until(site.is_whole, 90)
        time.sleep(_CALM_SECONDS)
        workload.raise_failures()
    return done


def run(folder, seed, wanted):
    site = Site(folder)
    until(site.is_whole, 60)
    workload = Workload(site, seed)
    done = inflict(site, workload, Random(seed), wanted)
    until(site.is_whole, 90)
    history = workload.stop()
    (folder / "history.json").write_text(json.dumps(history))
    assert (verdict := verdict_on(folder / "judge", history)) == "Ok", f"Porcupine says {verdict}"
    workload.check(history)
    until(site.is_whole, 60)
    assert_no_traceback(folder)
    counts = workload.counts
    counts["unknown outcomes"] = sum("unknown" in call for call in history)
    counts["judged calls"] = len(history) - counts["unknown outcomes"]
    _say(f"Faults: {dict(done)}. Work: {dict(counts)}")
    for what, least in _LEAST_A_FAULT.items():
        assert counts[what] >= least * wanted, f"too few {what} succeeded to show anything"
    _say("Every check passed.")


def _say(text):
    click.echo(f"{time.strftime('%X')} {text}")


@click.command()
@click.option("--faults", default=100, show_default=True)
@click.option("--seed", default=1, show_default=True, help="It fixes the faults, not the timing.")
@click.option("--folder", type=click.Path(path_type=Path), help="For the logs and data.")
def main(faults, seed, folder):
    if not is_isolated():
        folder = (folder or Path(tempfile.mkdtemp(prefix="sherpa-chaos-"))).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        click.echo(f"The logs are in {folder}")
        build_judge(folder)
        options = f"--faults={faults}", f"--seed={seed}", f"--folder={folder}"
        sys.exit(subprocess.run(isolated("tests.chaos", *options), cwd=ROOT).returncode)
    try:
        run(folder, seed, faults)
    except BaseException:  # noqa: BLE001 - the clients' threads would keep the process alive
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    main()
