"""Keys and numbers come through every interface unchanged."""

import json
import shutil
import subprocess
from itertools import product
from urllib.parse import quote

import pytest

KEYS = [
    *("a/b", "a%2Fb", "a+b", "a b", "?", "#", "..", ".", "/", "a/", "//", "%", "&=", '"', "\\"),
    *("\0", "a\0b", "\n", "😀", "\u00e9", "e\u0301", '","version":"x","fields":', "é" * 512),
]
NUMBERS = (
    '{"a":9007199254740993,"b":18446744073709551617,"c":1.10,"d":1E400,"e":0.1e-7,'
    f'"f":[3.141592653589793238462643],"g":{"9" * 5000}}}'
)
needs_curl = pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")


def curl(*arguments):
    return subprocess.check_output(["curl", "-sS", "--fail", "--path-as-is", *arguments], text=True)


@needs_curl
@pytest.mark.parametrize("kind", ["hash", "ordered"])
def test_awkward_keys_are_distinct_records(cluster, db, name, kind):
    table = db.create_table(name, kind=kind, shards=3)
    for number, key in enumerate(KEYS):
        escaped = quote(key, safe="")
        curl(f"{cluster.url}/V1/set/{name}/{escaped}", "-d", f'{{"fields":{{"curl":{number}}}}}')
        table.set(key, {"sdk": number})
        typed = ("--escaped", escaped) if "\0" in key else (key,)
        assert cluster.cli("set", name, *typed, f"cli:={number}").returncode == 0
    expected = {key: dict.fromkeys(["curl", "sdk", "cli"], n) for n, key in enumerate(KEYS)}

    assert {record.key: record.fields for record in table.scan()} == expected
    assert {record.key: record.fields for record in table.multiget(KEYS)} == expected
    printed = json.loads(cluster.cli("scan", name, "--json").stdout)
    assert {record["key"]: record["fields"] for record in printed} == expected
    for key in KEYS:
        assert table.get(key, fields=["sdk"]).fields == {"sdk": expected[key]["sdk"]}
        assert json.loads(curl(f"{cluster.url}/V1/get/{name}/{quote(key)}"))["key"] == key
        if kind == "ordered":
            assert [record.key for record in table.scan(start=key, end=key)] == [key]


def test_a_plus_is_itself_in_a_path_and_a_space_in_a_query(api, table):
    for key in ("a+b", "a b"):
        table.set(key)
    assert api("GET", f"get/{table.name}/a+b").json["key"] == "a+b"
    assert api.keys(f"ordered_scan/{table.name}?prefix=a+b") == ["a b"]


def test_numbers_keep_their_digits(cluster, api, table):
    api("POST", f"set/{table.name}/rest", b'{"fields": %b}' % NUMBERS.encode())
    api("POST", f"set/{table.name}/rest", {"remove": ["absent"]})
    table.set("sdk", table.get("rest").fields)
    cluster.cli("set", table.name, "cli", NUMBERS)
    for key in ("rest", "sdk", "cli"):
        assert NUMBERS.encode() in api("GET", f"get/{table.name}/{key}").body
    assert cluster.cli("scan", table.name).stdout.count(NUMBERS) == 3
    assert NUMBERS in cluster.cli("get", table.name, "rest", "--json").stdout
    assert '"c": 1.10' in cluster.cli("get", table.name, "rest").stdout


@pytest.mark.parametrize("split_at", [None, ["b", "b:1", "c"]])
def test_descending_is_ascending_reversed(api, db, name, split_at):
    keys = ["a", "b", "b:1", "b\U0010ffff", "c"]
    table = db.create_table(name, kind="ordered", split_at=split_at)
    for key in keys:
        table.set(key)
    bounds = [None, "A", *keys, "b:", "d"]
    for start, end, prefix in product(bounds, repeat=3):
        given = {"start-key": start, "end-key": end, "prefix": prefix}
        query = "".join(f"&{name}={quote(value)}" for name, value in given.items() if value)
        expected = [
            k for k in keys if (start or k) <= k <= (end or k) and k.startswith(prefix or k)
        ]
        assert api.keys(f"ordered_scan/{name}?limit=2{query}") == expected
        assert api.keys(f"ordered_scan/{name}?limit=2{query}&order=desc") == expected[::-1]
