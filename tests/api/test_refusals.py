"""Each mistake gets its status, its code and a message that names the cause. Nothing is written."""

from urllib.parse import urlsplit

import pytest

from sherpa.model import limits
from tests.wire import Api

TOKEN = {"Idempotency-Key": "once"}
BAD, LARGE = (400, "bad_request"), (413, "too_large")


def nested(depth):
    return b'{"fields":{"a":%b%b}}' % (b"[" * depth, b"]" * depth)


def of_size(size):
    return {"fields": {"a": "x" * (size - len('{"a":""}'))}}


CASES = [
    ("GET", "get/nowhere/k", None, (404, "table_not_found"), "'nowhere'"),
    ("GET", "get/T/absent", None, (404, "record_not_found"), "'absent'"),
    ("GET", "get/T", None, (404, "not_found"), "/V1/get/{table}/{key}"),
    ("GET", "gett/T/k", None, (404, "not_found"), "/openapi.json"),
    ("GET", "get/T/", None, BAD, "key is empty"),
    ("GET", "get/T/%FF", None, BAD, "not UTF-8"),
    ("GET", "get/T/100%", None, BAD, "%25"),
    ("GET", "get/T/" + "k" * 1025, None, LARGE, "1,025 bytes"),
    ("GET", "get/T/k?feild=a", None, BAD, "Did you mean 'field'?"),
    ("GET", "get/T/k?read=newest", None, BAD, "any or latest"),
    ("GET", "get/T/k?min-version=7", None, BAD, "a version from a reply"),
    ("GET", "get/T/k?min-version=" + "f" * 20, None, (412, "condition_failed"), "min-version"),
    ("GET", "set/T/k", None, (405, "method_not_allowed"), "POST"),
    ("POST", "set/T/k", b"", BAD, "it is empty"),
    ("POST", "set/T/k", b'{"fields":{"a":NaN}}', BAD, "JSON"),
    ("POST", "set/T/k", b'{"fields":{"a":"\xff"}}', BAD, "not UTF-8"),
    ("POST", "set/T/k", b'{"fields":{"a":"\\ud800"}}', BAD, "surrogate"),
    ("POST", "set/T/k", {"city": "Oslo"}, BAD, 'inside "fields"'),
    ("POST", "set/T/k", b'{"fields":{"a":1},"fields":{}}', BAD, "twice in the body"),
    ("POST", "set/T/k", b'{"fields":{"a":{"b":1},"\\u0061":2}}', BAD, "twice in fields"),
    ("POST", "set/T/k", b'{"increment":{"n":1,"n":1}}', BAD, "twice in increment"),
    ("GET", 'scan/T?filter={"a":{"gt":1},"a":{"lt":2}}', None, BAD, "twice in filter"),
    ("GET", 'scan/T?filter={"a":{"ne":1,"ne":2}}', None, BAD, "twice in filter"),
    ("POST", "set/T/k", [], BAD, "Expected `object`"),
    ("POST", "set/T/k", {"field": {}}, BAD, "Did you mean 'fields'?"),
    ("POST", "set/T/k", {"fields": [1]}, BAD, "must be an object"),
    ("POST", "set/T/k", {"remove": "a"}, BAD, "array of strings"),
    ("POST", "set/T/k", {"increment": {"n": "1"}}, BAD, "must be a number"),
    ("POST", "set/T/k", {"increment": {"text": 1}}, BAD, "not a number"),
    ("POST", "set/T/k", b'{"increment":{"n":1e999999999}}', LARGE, "digits"),
    ("POST", "set/T/k", {"fields": {"a": 1}, "remove": ["a"]}, BAD, "more than one"),
    ("POST", "set/T/k", {"ttl": 5}, BAD, "record expiry"),
    ("POST", "set/T/k", nested(65), LARGE, "nests"),
    ("POST", "set/T/k", nested(200_000), LARGE, "nests"),
    ("POST", "set/T/new", of_size(limits.RECORD_BYTES + 1), LARGE, "1,048,577"),
    ("POST", "set/T/k", of_size(limits.RECORD_BYTES), LARGE, "would be"),
    ("POST", "set/T/k?ack=remote", {}, BAD, "second region"),
    ("POST", "set/T/k?if-absent=true", {}, (412, "condition_failed"), "already exists"),
    ("POST", "set/T/k?if-absent=1", {}, BAD, "false or true"),
    ("POST", "set/T/k?if-absent=true&if-exists=true", {}, BAD, "Give one"),
    ("POST", "set/T/k?if-version=", {}, (412, "condition_failed"), "another version"),
    ("POST", "delete/T/k", {"if-version": "1"}, BAD, "no body"),
    ("POST", "multiget/T", {"keys": ["k"] * 10_001}, LARGE, "10,000"),
    ("POST", "multiget/T", {"keys": [1]}, BAD, "array of strings"),
    ("POST", "multiget/nowhere", {"keys": []}, (404, "table_not_found"), "'nowhere'"),
    ("POST", "multiset/T", {"writes": [{"key": "k"}] * 10_001}, LARGE, "10,000"),
    ("POST", "multiset/T", {}, BAD, "writes"),
    ("GET", "ordered_scan/T?limit=0", None, BAD, "from 1 to 10,000"),
    ("GET", "ordered_scan/T?limit=1&limit=2", None, BAD, "twice"),
    ("GET", "ordered_scan/T?start=a", None, BAD, "Did you mean 'start-key'?"),
    ("GET", "ordered_scan/T?filter=age", None, BAD, "filter must be JSON"),
    ("GET", "scan/T?filter=%7B%22a%22:%7B%22gtee%22:1%7D%7D", None, BAD, "Did you mean 'gte'?"),
    ("GET", "scan/T?segment=1", None, BAD, "go together"),
    ("GET", "scan/T?segment=2&segments=2", None, BAD, "from 0 to 1"),
    ("PUT", "tables/T", {"kind": "hash"}, (409, "conflict"), "exists with kind 'ordered'"),
    ("PUT", "tables/a%20b", {}, BAD, "cannot name a table"),
    ("PUT", "tables/new", {"kind": "sorted"}, BAD, "'sorted'"),
    ("PUT", "tables/new", {"split_at": ["a"]}, (400, "needs_ordered"), "ordered"),
    ("PUT", "tables/new", {"shards": 0}, BAD, "from 1"),
    ("PUT", "tables/new", {"regions": ["mars"]}, BAD, "There are: local"),
    ("PUT", "tables/new", {"default_ttl": 1}, BAD, "record expiry"),
    ("DELETE", "tables/nowhere", None, (404, "table_not_found"), "'nowhere'"),
    ("POST", "tables", None, (405, "method_not_allowed"), "GET"),
    ("GET", "status?verbose=1", None, BAD, "Unknown parameter"),
]


@pytest.mark.parametrize(
    ("method", "path", "body", "error", "cause"), CASES, ids=[f"{c[1]:.40} {c[4]}" for c in CASES]
)
def test_refusal(api, table, method, path, body, error, cause):
    table.set("k", {"text": "a"})
    before = list(table.scan())
    reply = api(method, path.replace("/T", f"/{table.name}"), body)
    assert (reply.error, cause in reply.message) == (error, True), reply.message
    assert list(table.scan()) == before


@pytest.mark.parametrize("body", [nested(64), of_size(limits.RECORD_BYTES)], ids=["deep", "large"])
def test_a_record_right_at_a_limit_is_taken(api, table, body):
    assert api("POST", f"set/{table.name}/{'k' * 1024}", body).status == 200
    assert table.get("k" * 1024).fields


def test_a_failed_condition_gives_the_current_version(api, table):
    version = table.set("k").version
    assert api("POST", f"set/{table.name}/k?if-version=0", {}).json["error"]["version"] == version


def test_a_faulty_write_fails_alone_in_its_batch(api, table):
    writes = [
        {"key": "a"},
        {"key": ""},
        {"key": "z", "feilds": {}},
        7,
        {"key": "a", "delete": True},
    ]
    results = api("POST", f"multiset/{table.name}", {"writes": writes}).json["results"]
    assert ["error" in result for result in results] == [False, True, True, True, False]
    assert results[-1]["deleted"]


def test_a_hash_table_has_no_order(api, db, name):
    db.create_table(name)
    assert api("GET", f"ordered_scan/{name}").error == (400, "needs_ordered")


def test_an_eventual_table_refuses_what_needs_a_timeline(api, db, name):
    table = db.create_table(name, consistency="eventual")
    version = table.set("k", {"n": 1}).version
    for method, path, body in [
        ("POST", "set/%s/k?if-exists=true", {}),
        ("POST", "set/%s/k", {"increment": {"n": 1}}),
        ("GET", "get/%s/k?read=latest", None),
        ("GET", f"get/%s/k?min-version={version}", None),
    ]:
        assert api(method, path % name, body).error == (400, "needs_timeline")
    assert set(api("GET", f"get/{name}/k").json) == {"key", "version", "sequence", "fields"}


@pytest.mark.parametrize("path", ["get/T/k", "tables"])
@pytest.mark.parametrize(
    "headers", [{"Host": "evil.example"}, {"Origin": "http://evil.example"}, {"Origin": "null"}]
)
def test_a_web_page_is_not_served(api, path, headers):
    assert api("GET", path, headers=headers).error == (403, "forbidden")


def test_picking_a_field_does_not_lift_a_multiget_s_bound(api, table):
    table.set("wide", {str(number): 0 for number in range(50_000)})
    asked = {"keys": ["wide"] * 3500, "fields": ["1"]}
    assert api("POST", f"multiget/{table.name}", asked).error == LARGE


def test_a_multiset_stops_when_its_results_grow_too_large(db, table):
    sums = b",".join(b'"%d":1e999' % number for number in range(1000))
    body = b'{"writes":[%b]}' % b",".join(
        b'{"key":"%d","increment":{%b}}' % (number, sums) for number in range(80)
    )
    for unit in db.status().units:
        reply = Api(urlsplit(unit.url).port)("POST", f"multiset/{table.name}", body, TOKEN)
        made = [result["key"] for result in reply.json["results"] if "key" in result]
        assert 10 < len(made) < 25
        assert "was not made" in reply.json["results"][-1]["error"]["message"]
        assert sorted(made) == [record.key for record in table.scan(fields=["0"])]
