"""Running an example as its user would, and killing it at a bad moment."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from random import Random

from sherpa import Write
from tests.cluster import until

EXAMPLES = Path(__file__).parents[2] / "examples"
WORDS = ["goat", "yak", "o'clock", "NEAR", "mountain"]


def command(name, *arguments):
    return [sys.executable, EXAMPLES / f"{name}.py", *arguments]


@contextmanager
def running(cluster, *example):
    with subprocess.Popen(command(*example), env=os.environ | {"SHERPA_URL": cluster.url}) as run:
        try:
            yield
            assert run.poll() is None, "the example ended"
        finally:
            run.kill()


def churn(users, random):
    def any_write():
        fields = {
            "gender": random.choice(["female", "female", "male"]),
            "num_children": random.choice([0, 1, 3, "many"]),
            "about": " ".join(random.sample(WORDS, 2)),
        }
        one = dict([random.choice(list(fields.items()))])
        how = [{"fields": fields}, {"fields": one}, {"remove": list(one)}, {"delete": True}]
        return Write(f"user {random.randrange(60)}", **random.choice(how))

    users.multiset([any_write() for _ in range(150)])


def check_through_restarts(cluster, users, example, is_right):
    """The table has records first, and changes while the example runs, dies and is away."""
    random = Random(1)
    for _ in range(3):
        churn(users, random)
        assert not is_right()
        with running(cluster, *example):
            until(is_right)
            churn(users, random)
            until(is_right)
            churn(users, random)


def soccer_moms_are_right(db):
    mothers = {"gender": {"eq": "female"}, "num_children": {"gt": 0}}
    wanted = {record.key for record in db.table("users").scan(filter=mothers)}
    index = db.create_table("soccer_moms", kind="ordered")
    return wanted and {record.key for record in index.scan()} == wanted
