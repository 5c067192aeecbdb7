import copy
import pickle
from decimal import Decimal
from types import MappingProxyType

import pytest

from sherpa import BadRequest, ConditionFailed, Deleted, TableNotFound, TooLarge, Write


def test_a_record_s_life(table):
    assert table.get("ann") is None
    first = table.set("ann", {"city": "Oslo", "pet": None}, if_absent=True)
    second = table.set("ann", {"city": "Pune"}, increment={"n": 1}, if_version=first.version)
    assert (second.fields, second.version > first.version) == ({"n": 1}, True)
    record = table.get("ann", min_version=second.version)
    assert (record.fields, record.master) == ({"city": "Pune", "pet": None, "n": 1}, "local")
    with pytest.raises(ConditionFailed) as failed:
        table.delete("ann", if_version=first.version)
    assert failed.value.version == second.version
    assert table.delete("ann").deleted
    assert table.delete("ann") == Deleted("ann", False)


def test_tables(db, name):
    table = db.create_table(name, kind="ordered", shards=3)
    assert table.describe() in db.tables()
    assert len(table.shards()) == table.describe().shards == 3
    assert [unit.up for unit in db.status().units] == [True, True]
    db.drop_table(name)
    for call in (lambda: table.get("k"), lambda: table.multiset([Write("k")]), table.describe):
        with pytest.raises(TableNotFound):
            call()


def test_a_scan_s_limit_is_a_total(table):
    table.multiset([Write(f"{letter}{n}") for letter in "az" for n in range(10)])
    assert [r.key for r in table.scan(prefix="a", order="desc", limit=3)] == ["a9", "a8", "a7"]
    for limit, expected in [(0, 0), (7, 7), (12, 12), (99, 20), (None, 20)]:
        assert len(list(table.scan(limit=limit, page_size=3))) == expected


def test_batches_may_be_larger_than_a_request(table):
    keys = [str(n) for n in range(25_000)]
    writes = [Write(key, increment={"n": 1}) for key in [*keys, "0"]]
    assert table.multiset(writes)[-1].fields == {"n": 2}
    assert [record.key for record in table.multiget(keys)] == keys
    large = [Write(key, {"text": "x" * 1_000_000}) for key in keys[:40]]
    assert [saved.key for saved in table.multiset(large)] == keys[:40]
    assert [record.key for record in table.multiget(keys[:40])] == keys[:40]
    assert table.multiset([]) == table.multiget([]) == []


def test_a_write_too_large_to_send_fails_alone(table):
    writes = [Write("a"), Write("b", {"text": "x" * 17_000_000}), Write("c")]
    assert [type(each).__name__ for each in table.multiset(writes)] == [
        "Saved",
        "TooLarge",
        "Saved",
    ]


def test_python_values(table):
    table.set("k", MappingProxyType({"d": Decimal("1.10"), "t": (1, 2), "f": 0.1}))
    assert table.set("k", increment={"f": 0.2}).fields == {"f": 0.3}
    fields = table.get("k").fields
    assert fields == {"d": 1.1, "t": [1, 2], "f": 0.3}
    assert repr(copy.deepcopy(fields)) == repr(pickle.loads(pickle.dumps(fields))) == repr(fields)
    assert repr(fields["d"]) == "1.10"


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda t: t.set("k", {"a": [float("nan")]}), "JSON has no nan"),
        (lambda t: t.multiset([Write("k"), Write("l", {"a": float("inf")})]), "JSON has no inf"),
        (lambda t: t.set("k", increment={"a": Decimal("NaN")}), "JSON"),
        (lambda t: t.set("k", {"a": object()}), "JSON has no object"),
        (lambda t: t.set("k", {"a": "\ud800"}), "cannot be written as JSON"),
        (lambda t: t.set("\ud800"), "not valid Unicode"),
        (lambda t: t.set(7), "must be text"),
        (lambda t: t.set(""), "empty"),
        (lambda t: t.set("k", remove="name"), "takes a list"),
        (lambda t: t.set("k", idempotency_key="a\r\nb: c"), "idempotency_key"),
        (lambda t: t.multiset([Write("k", increment={"n": 1})], remember=False), "remember"),
        (lambda t: t.multiset([{"key": "k"}]), "sherpa.Write"),
        (lambda t: list(t.scan(page_size=20_000)), "page_size"),
        (lambda t: t.multiget("key"), "takes a list"),
        (lambda t: t.get("k", fields=[]), "fields is empty"),
        (lambda t: list(t.scan(prefix="a", segment=0, segments=2)), "no range"),
        (lambda t: list(t.scan(limit=-1)), "negative"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(table, mistake, cause):
    with pytest.raises(BadRequest, match=cause):
        mistake(table)
    assert list(table.scan()) == []


def test_a_value_that_holds_itself(table):
    fields = {}
    fields["self"] = fields
    with pytest.raises(TooLarge, match="nests"):
        table.set("k", fields)


@pytest.mark.parametrize("url", ["localhost:4080", "ftp://localhost", "http://h/V1", "http://h:x"])
def test_an_address_is_checked(connect, url):
    with pytest.raises(BadRequest, match="not an address like"):
        connect(url)
