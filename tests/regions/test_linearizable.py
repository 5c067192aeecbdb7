"""Histories from three real regions, judged by Porcupine."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise

import pytest

from sherpa import Client
from tests.regions.helpers import NAMES
from tests.regions.histories import User, build_judge, verdict_on

pytestmark = pytest.mark.needs_tools

CALLS_EACH = 250


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    return partial(verdict_on, build_judge(tmp_path_factory.mktemp("porcupine")))


def run(federation, name, meanwhile=lambda: None, **options):
    Client(federation.url).create_table(name, kind="ordered", split_at=["m"])
    tables = [Client(federation.url_of(region)).table(name) for region in NAMES * 2]
    users = [User(table, number, **options) for number, table in enumerate(tables)]
    with ThreadPoolExecutor(len(users)) as pool:
        histories = [pool.submit(user.history, range(CALLS_EACH)) for user in users]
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
