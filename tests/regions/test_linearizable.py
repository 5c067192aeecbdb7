"""Histories from three real regions, judged by Porcupine."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count, pairwise
from pathlib import Path
from random import Random

import pytest

from sherpa import Client, ConditionFailed, OutcomeUnknown, Unavailable
from tests.regions.helpers import NAMES

pytestmark = pytest.mark.needs_tools

KEYS = ["a", "b", "y", "z"]
CALLS_EACH = 250


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    program = tmp_path_factory.mktemp("porcupine") / "judge"
    subprocess.run(["go", "build", "-o", program], cwd=Path(__file__).parent / "judge", check=True)
    return lambda history: subprocess.check_output(
        program, input=json.dumps(history), text=True
    ).strip()


class User:
    def __init__(self, table, number, latest=True):
        self.table, self.number, self.latest = table, number, latest
        self.random, self.values = Random(number), count(1000 * 1000 * (number + 1), 1000)
        self.versions, self.masters = {}, {}

    def history(self):
        """It favours one key at a time, so that mastership comes to it."""
        calls, key = [], None
        for _ in range(CALLS_EACH):
            key = self.random.choice(KEYS) if key is None or self.random.random() < 0.1 else key
            kind = self.random.choices(
                ["get", "swap", "increment", "insert", "delete"], [6, 4, 8, 2, 1]
            )[0]
            call = {"client": self.number, "key": key, "kind": kind, "call": time.monotonic_ns()}
            call |= {"value": next(self.values), "expected": self.versions.get(key, "0" * 20)}
            try:
                call |= self._make(call) | {"return": time.monotonic_ns()}
            except ConditionFailed:
                call |= {"refused": True, "return": time.monotonic_ns()}
            except OutcomeUnknown:
                call |= {"unknown": True, "return": 2**62}
            except Unavailable:
                continue
            if call.get("version"):
                self.versions[key] = call["version"]
            calls.append(call)
        return calls

    def _make(self, call):
        table, key, fields = self.table, call["key"], {"n": call["value"]}
        match call["kind"]:
            case "get":
                if (record := table.get(key, latest=self.latest)) is None:
                    return {"refused": True}
                self.masters[key, record.version] = record.master
                return {"version": record.version, "n": record.fields["n"]}
            case "swap":
                return {"version": table.set(key, fields, if_version=call["expected"]).version}
            case "insert":
                return {"version": table.set(key, fields, if_absent=True).version}
            case "increment":
                saved = table.set(key, increment={"n": 1})
                return {"version": saved.version, "n": saved.fields["n"]}
        return {"refused": not table.delete(key).deleted}


def run(federation, name, meanwhile=lambda: None, **options):
    Client(federation.url).create_table(name, kind="ordered", split_at=["m"])
    tables = [Client(federation.url_of(region)).table(name) for region in NAMES * 2]
    users = [User(table, number, **options) for number, table in enumerate(tables)]
    with ThreadPoolExecutor(len(users)) as pool:
        histories = [pool.submit(user.history) for user in users]
        meanwhile()
    return users, [call for history in histories for call in history.result()]


def test_histories_are_linearizable_while_mastership_moves(federation, judge, name):
    def meddle():
        table = Client(federation.url_of("west")).table(name)
        for victim in "east-1", "west-replicator-1", "eu-2", "east-controller":
            shard = table.shards()[0]
            table.move(shard.id, "west-1" if shard.unit == "west-2" else "west-2")
            federation.kill(victim)

    users, history = run(federation, name, meddle)
    masters = sorted(item for user in users for item in user.masters.items())
    assert sum(a[0][0] == b[0][0] and a[1] != b[1] for a, b in pairwise(masters)) > 20
    assert {call["kind"] for call in history if not call.get("refused")} == {
        "get",
        "swap",
        "increment",
        "insert",
        "delete",
    }
    assert judge(history) == "Ok"


def test_the_judge_rejects_reads_of_a_local_copy(federation, judge, name):
    assert judge(run(federation, name, latest=False)[1]) == "Illegal"
