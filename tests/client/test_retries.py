"""What is sent again, and what the caller is told."""

import socket

import pytest

from sherpa import DiskFull, OutcomeUnknown, Overloaded, Unavailable, Write
from tests.client.proxy import Proxy


@pytest.fixture
def proxy(cluster):
    with Proxy(cluster.port) as running:
        yield running
        running.shutdown()


@pytest.fixture
def through(connect, proxy, name):
    def through(**options):
        table = connect(proxy.url, direct=False, **options).create_table(name)
        proxy.requests.clear()
        return table

    return through


def test_an_increment_whose_reply_is_lost_is_applied_once(through, proxy):
    table = through()
    proxy.fates = ["lose reply", "lose request", Overloaded("Busy."), "lose reply"]
    assert table.set("k", increment={"n": 1}).fields == table.get("k").fields == {"n": 1}
    assert len(set(proxy.requests[:5])) == 1


def test_even_if_its_unit_dies_in_between(connect, own_cluster):
    with Proxy(own_cluster.port) as proxy:
        table = connect(proxy.url, direct=False).create_table("t")
        proxy.fates = ["lose reply"]
        proxy.on_loss = lambda: [own_cluster.kill(unit) for unit in ("local-1", "local-2")]
        results = table.multiset([Write(key, increment={"n": 1}) for key in "abcdefa"])
        assert [saved.fields["n"] for saved in results] == [1, 1, 1, 1, 1, 1, 2]
        assert table.get("a").fields == {"n": 2}
        proxy.shutdown()


@pytest.mark.parametrize("later", [Unavailable("Down."), DiskFull("Full."), "lose request"])
def test_a_doubt_is_never_reported_as_a_refusal(through, proxy, later):
    table = through(retry_seconds=0.1)
    proxy.fates, proxy.default = ["lose reply"], later
    with pytest.raises(OutcomeUnknown) as doubt:
        table.set("k", increment={"n": 1})
    proxy.fates = ["lose reply"]
    assert isinstance(table.multiset([Write("other")])[0], OutcomeUnknown)
    proxy.default = "pass"
    again = table.set("k", increment={"n": 1}, idempotency_key=doubt.value.idempotency_key)
    assert again.fields == {"n": 1}


def test_a_batch_in_doubt_can_be_sent_again_with_its_key(through, proxy):
    table, writes = through(retry_seconds=0), [Write("k", increment={"n": 1})] * 10_001
    proxy.fates = ["pass", "lose reply"]
    doubt = table.multiset(writes)[-1]
    assert table.multiset(writes, idempotency_key=doubt.idempotency_key)[-1].fields == {"n": 10_001}


def test_any_part_of_a_batch_can_be_sent_again_with_its_key(table):
    writes = [Write(key, {"text": "x" * 900_000}, increment={"n": 1}) for key in "abcdefghia"]
    first = table.multiset(writes, idempotency_key="job")
    assert table.multiset(writes[6:9], idempotency_key="job") == first[6:9]
    assert table.multiset(writes[::9], idempotency_key="job") == first[::9]
    assert [record.fields["n"] for record in table.scan()] == [2, *[1] * 8]


def test_a_drop_is_never_sent_twice(connect, proxy, name):
    db = connect(proxy.url)
    db.create_table(name)
    proxy.fates, proxy.requests = ["lose reply"], []
    with pytest.raises(OutcomeUnknown):
        db.drop_table(name)
    assert len(proxy.requests) == 1


def test_a_refusal_that_will_not_change_is_not_retried(through, proxy):
    table = through()
    proxy.default = DiskFull("Full.")
    with pytest.raises(DiskFull):
        table.set("k")
    assert len(proxy.requests) == 1


def test_records_go_straight_to_their_units(connect, proxy, name):
    table = connect(proxy.url).create_table(name)
    for number in range(20):
        table.set(str(number))
    assert [head.split()[1] for head in proxy.requests[1:]] == [
        b"/V1/tables/%b/routes" % name.encode()
    ]


def test_an_address_where_nothing_listens_fails_at_once(connect):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        db = connect(f"http://127.0.0.1:{unused.getsockname()[1]}", retry_seconds=300)
        with pytest.raises(Unavailable, match="Connection refused"):
            db.table("t").set("k")


def test_a_client_outlives_a_restart_that_moves_the_units_ports(connect, own_cluster):
    table = connect(own_cluster.url).create_table("t")
    table.set("k", increment={"n": 1})
    own_cluster.stop()
    own_cluster.options = (f"--port={own_cluster.port}",)
    own_cluster.start()
    assert table.set("k", increment={"n": 1}).fields == {"n": 2}
