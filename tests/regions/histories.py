"""Recording what clients see, and having Porcupine judge it."""

import json
import subprocess
import time
from itertools import count
from pathlib import Path
from random import Random

from sherpa import ConditionFailed, OutcomeUnknown, Unavailable

KEYS = ["a", "b", "y", "z"]


def build_judge(folder):
    program = folder / "judge"
    subprocess.run(["go", "build", "-o", program], cwd=Path(__file__).parent / "judge", check=True)
    return program


def verdict_on(judge, history):
    """Ok, Illegal, or Unknown if it ran out of time."""
    return subprocess.check_output(judge, input=json.dumps(history), text=True).strip()


class User:
    def __init__(self, table, number, latest=True):
        self.table, self.number, self.latest = table, number, latest
        self.random, self.values = Random(number), count(1000 * 1000 * (number + 1), 1000)
        self.versions, self.masters = {}, {}

    def history(self, turns, keys=lambda: KEYS):
        """It favours one key at a time, so that mastership comes to it."""
        calls, key = [], None
        for _ in turns:
            if key not in (current := keys()) or self.random.random() < 0.1:
                key = self.random.choice(current)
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
