"""Both transports through kills, moves, gaps and a lost region, checked by a strict consumer."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from random import Random
from threading import Event

import pytest

from sherpa import Client, Conflict, SherpaError, Write
from tests.cluster import Cluster, until
from tests.notifier.conftest import QUICK_START
from tests.notifier.reading import until_published, with_kafka_python, with_kcat
from tests.regions.helpers import isolate, reconnect, until_shipped
from tests.streams.overrunning import SHORT_LOG, overrun
from tests.streams.reading import poll
from tests.streams.replica import Replica, records_of
from tests.wire import Api
from tools.broker import Broker

pytestmark = pytest.mark.needs_tools

WRITES = 100_000
BATCH = 250
KEYS = 5000
REGIONS = "east", "west"


def any_write(random, counts=True, size=0):
    fields = {random.choice("abc"): random.randrange(1000), "pad": "x" * size}
    how = [{"fields": fields}] * 4 + [{"fields": fields, "replace": True}]
    how += [{"delete": True}, {"remove": ["a"]}, *([{"increment": {"n": 1}}] if counts else [])]
    return Write(f"k{random.randrange(KEYS):04}", **random.choice(how))


def rebuilt(partitions, doomed=False):
    """Each partition is a stream of its own keys."""
    replicas = [(Replica().allow_doomed() if doomed else Replica()).take(p) for p in partitions]
    assert not any(each.doomed for each in replicas)
    return {key: record for each in replicas for key, record in each.records.items()}, replicas


def read_http(url, table, start, finishing=None):
    """Polls with plain HTTP, through any error that passes, until it is finishing and level."""
    events, port = [], int(url.rpartition(":")[2])
    while True:
        is_last = finishing is None or finishing.is_set()
        with suppress(OSError):
            reply = Api(port)("GET", f"stream/{table}?wait=0.2&limit=10000&from={start}")
            if reply.status != 503:
                page = reply.json
                events += page["events"]
                start = page["cursor"]
                if is_last and page["caught_up"]:
                    return events


def reshape(table, random):
    shard = random.choice(table.shards())
    if random.random() < 0.4:
        table.split(shard.id)
    else:
        table.move(shard.id, shard.unit[:-1] + {"1": "2", "2": "1"}[shard.unit[-1]])


@pytest.mark.timeout(600)
def test_100_000_writes_in_two_regions_rebuild_each_table_exactly(broker, tmp_path):
    with Broker(tmp_path / "kafka", java_options=QUICK_START) as fragile:
        brokers = {"east": fragile, "west": broker}
        kafkas = (f"--kafka={region}={each.address}" for region, each in brokers.items())
        with Cluster(tmp_path, "--regions=east,west", "--notifiers=2", *kafkas) as cluster:
            clients = {r: Client(cluster.url_of(r), retry_seconds=120) for r in REGIONS}
            clients["east"].create_table("timeline", kind="ordered", split_at=["k2500"])
            clients["east"].create_table("eventual", consistency="eventual")
            tables = {
                (r, t): clients[r].table(t) for r in REGIONS for t in ("timeline", "eventual")
            }
            for (_, name), table in tables.items():
                table.subscribe("s", topic=name)
                until_published(table, "s")

            def kill_broker():
                fragile.kill()
                fragile.start()

            victims = "east-notifier-1", "east-1", "west-notifier-2", "west-2", "east-notifier-2"
            faults = [
                *(lambda victim=victim: cluster.kill(victim) for victim in victims),
                kill_broker,
            ]
            finishing = Event()
            with ThreadPoolExecutor(len(tables)) as pool:
                reading = {
                    (r, t): pool.submit(read_http, cluster.url_of(r), t, "start", finishing)
                    for r, t in tables
                }
                try:
                    acknowledged = write_amid(tables, faults)
                    until_shipped(*clients.values())
                finally:
                    finishing.set()

            for (region, name), table in tables.items():
                until_published(table, "s")
                over_http, held = [reading[region, name].result()], records_of(table)
                on_kafka = (read(brokers[region], name) for read in (with_kafka_python, with_kcat))
                for partitions in over_http, *on_kafka:
                    records, replicas = rebuilt(partitions)
                    assert records == held
                    if name == "timeline":
                        seen = {(k, v) for r in replicas for k in r.versions for v in r.versions[k]}
                        assert seen == acknowledged
                assert any("conflicts" in e for e in over_http[0]) == (name == "eventual")


def write_amid(tables, faults):
    """Each fault comes after its share of the writes, and the last share waits for the last fault
    to begin. Returns the timeline table's versions."""
    acknowledged, done, batches = set(), [], WRITES // BATCH // len(tables)
    share, begun = WRITES // BATCH // (len(faults) + 1), []

    def write(where, table):
        random = Random(str(where))
        for _ in range(batches):
            until(lambda: len(done) < share * (len(begun) + 2), 120)
            results = table.multiset(
                [any_write(random, where[1] == "timeline") for _ in range(BATCH)]
            )
            assert not [each for each in results if isinstance(each, SherpaError)]
            if where[1] == "timeline":
                acknowledged.update((each.key, each.version) for each in results if each.version)
            done.append(where)

    def keep_reshaping(seed):
        random, succeeded = Random(seed), 0
        while not all(each.done() for each in writers):
            with suppress(SherpaError):
                reshape(random.choice(list(tables.values())), random)
                succeeded += 1
            next_at = len(done) + 4
            until(lambda n=next_at: len(done) >= n or all(w.done() for w in writers), 120)
        return succeeded

    with ThreadPoolExecutor(len(tables) + 1) as pool:
        writers = [pool.submit(write, *each) for each in tables.items()]
        reshaper = pool.submit(keep_reshaping, 1)
        for number, fault in enumerate(faults, 1):
            until(lambda n=number: len(done) >= share * n, 120)
            begun.append(fault)
            fault()
        for writer in writers:
            writer.result()
        assert reshaper.result() >= 8
    assert len(done) * BATCH == WRITES
    return acknowledged


def test_a_snapshot_under_writes_is_interrupted_and_joins_its_changes(broker, tmp_path):
    with Cluster(tmp_path, f"--kafka={broker.address}") as cluster, Client(cluster.url) as db:
        table, stop, api = db.create_table("t", kind="ordered"), Event(), Api(cluster.port)
        table.multiset(
            [Write(f"k{n % KEYS:04}{n // KEYS or ''}", {"a": n}) for n in range(100_000)]
        )

        def write():
            random = Random(1)
            while not stop.is_set():
                table.multiset([any_write(random, size=500) for _ in range(50)])

        def is_midway():
            first = poll(api, "t", "subscription=s&topic=interrupted&limit=1")["events"][0]
            assert first["op"] == "snapshot", "the snapshot ended before it could be interrupted"
            return first["key"] > "k0100"

        with ThreadPoolExecutor() as pool:
            writing = pool.submit(write)
            try:
                table.subscribe("s", topic="interrupted")
                page = poll(api, "t", "limit=10000")
                until(is_midway)
                cluster.kill("local-notifier-1")
                cluster.kill(table.shards()[0].unit)
                reshape(table, Random(2))
                until(lambda: table.subscription("s").state == "streaming", 60)
            finally:
                stop.set()
            writing.result()
        until_published(table, "s")
        over_http = page["events"] + read_http(cluster.url, "t", page["cursor"])
        for partitions in [over_http], with_kafka_python(broker, "interrupted"):
            assert rebuilt(partitions, doomed=True)[0] == records_of(table)


def test_a_notifier_stopped_past_retention_publishes_a_gap_and_a_new_snapshot(broker, tmp_path):
    with Cluster(tmp_path, *SHORT_LOG, f"--kafka={broker.address}") as cluster:
        table = Client(cluster.url).create_table("t")
        table.multiset([Write(str(n), {"n": n}) for n in range(20)])
        table.subscribe("s", topic="overrun")
        until_published(table, "s")
        os.kill(pid := cluster.pids()["local-notifier-1"], signal.SIGSTOP)
        try:
            table.multiset([Write(str(n), delete=True) for n in range(10)])
            overrun(table, "s")
        finally:
            os.kill(pid, signal.SIGCONT)
        until_published(table, "s")
        records, replicas = rebuilt(with_kafka_python(broker, "overrun"))
        assert records == records_of(table)
        assert {tuple(each.markers) for each in replicas} == {
            ("snapshot_done", "gap", "snapshot_done")
        }


def test_after_a_region_rejoins_its_consumers_equal_its_table(broker, tmp_path):
    with Cluster(tmp_path, "--regions=east,west", f"--kafka={broker.address}") as cluster:
        east, west = (Client(cluster.url_of(each)) for each in REGIONS)
        random, names = Random(1), {"line": "timeline", "merged": "eventual"}

        def write(client):
            for name in names:
                client.table(name).multiset([any_write(random, False) for _ in range(3000)])

        for name, consistency in names.items():
            east.create_table(name, consistency=consistency, home="west")
            west.table(name).subscribe("s", topic=name)
            with pytest.raises(Conflict, match="Region west publishes to topic"):
                east.table(name).subscribe("s", topic=name)
            until_published(west.table(name), "s")
        write(west)
        until_shipped(west)
        isolate(west)
        write(west)
        east.evict_regions(["west"], confirm=True)
        write(east)
        reconnect(west)
        assert west.rejoin().lost_writes > 3000
        write(west)
        until_shipped(east, west)
        for name in names:
            until_published(table := west.table(name), "s")
            over_http = read_http(west.url, name, "start")
            assert any(event.get("repair") for event in over_http)
            for partitions in [over_http], with_kafka_python(broker, name):
                assert rebuilt(partitions)[0] == records_of(table) == records_of(east.table(name))
