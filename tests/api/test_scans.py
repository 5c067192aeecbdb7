import threading
from urllib.parse import quote

import pytest

from sherpa import Client, Write
from sherpa.model import limits
from tests.wire import Api


def fill(table, keys, **fields):
    results = table.multiset([Write(key, fields) for key in keys], remember=False)
    assert not any(isinstance(result, Exception) for result in results)


def test_a_page_fills_across_shards(api, db, name):
    table = db.create_table(name, shards=64)
    fill(table, map(str, range(250)))
    assert [len(page) for page in api.pages(f"scan/{name}?")] == [100, 100, 50]


def test_a_page_that_ends_the_range_has_no_continuation(api, table):
    fill(table, "abc")
    assert api("GET", f"ordered_scan/{table.name}?end-key=b&limit=2").json["continuation"] is None


@pytest.mark.parametrize("order", ["asc", "desc"])
def test_pages_stay_bounded_over_100_000_deletes(own_cluster, order):
    with Client(own_cluster.url) as db:
        table, doomed = db.create_table("t", kind="ordered"), [f"m{n}" for n in range(100_000)]
        fill(table, ["a", *doomed, "z"])
        table.multiset([Write(key, delete=True) for key in doomed], remember=False)
    pages = Api(own_cluster.port).pages(f"ordered_scan/t?order={order}")
    keys = [record["key"] for page in pages for record in page]
    assert keys == sorted("az", reverse=order == "desc")


def test_an_empty_page_is_not_the_end(api, table):
    fill(table, (f"k{n}" for n in range(limits.PAGE_WORK + 5000)))
    table.set("z", {"wanted": True})
    wanted = quote('{"wanted":{"exists":true}}')
    pages = list(api.pages(f"scan/{table.name}?filter={wanted}"))
    assert (pages[0], [record["key"] for record in pages[-1]]) == ([], ["z"])
    assert [record.key for record in table.scan(filter={"wanted": {"eq": True}})] == ["z"]


@pytest.mark.parametrize("order", ["asc", "desc"])
def test_a_page_of_large_records_stops_at_its_bytes(api, table, order):
    keys = [f"{letter}{n}" for letter in "az" for n in range(10)]
    fill(table, keys, text="x" * 1_000_000)
    pages = list(api.pages(f"ordered_scan/{table.name}?order={order}"))
    assert [len(page) for page in pages] == [9, 9, 2]
    assert [r["key"] for page in pages for r in page] == sorted(keys, reverse=order == "desc")


def test_a_scan_returns_what_stays_once_whatever_else_changes(db, table):
    staying = [f"{letter}{n:03}" for letter in "az" for n in range(300)]
    fill(table, staying)
    done = threading.Event()

    def churn():
        while not done.is_set():  # enough to make checkpoints
            fill(table, (key + "+" for key in staying), text="x" * 2000)
            table.multiset([Write(key + "+", delete=True) for key in staying])

    churning = threading.Thread(target=churn)
    churning.start()
    try:
        for order in ["asc", "desc"] * 5:
            keys = [record.key for record in table.scan(order=order, page_size=7)]
            assert keys == sorted(set(keys), reverse=order == "desc")
            assert sorted(key for key in keys if not key.endswith("+")) == staying
    finally:
        done.set()
        churning.join()


def test_a_continuation_belongs_to_its_scan(api, db, table):
    fill(table, "abc")
    path = f"ordered_scan/{table.name}?limit=1"
    token = api("GET", path).json["continuation"]
    assert api("GET", f"{path}&continuation={token}").json["records"][0]["key"] == "b"
    for other in (f"order=desc&continuation={token}", "continuation=junk"):
        assert api("GET", f"{path}&{other}").error == (400, "bad_request")
    db.drop_table(table.name)
    db.create_table(table.name, kind="ordered")
    assert "dropped since" in api("GET", f"{path}&continuation={token}").message
