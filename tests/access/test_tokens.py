"""Making, using and revoking tokens."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from sherpa import BadRequest, Client, Conflict, Forbidden, Unauthenticated, Write
from tests.cluster import Cluster, until
from tests.regions.helpers import isolate, reconnect
from tests.streams.reading import EventSource


def test_a_new_token_works_at_once_on_every_unit_and_sees_only_its_tables(guarded, admin, name):
    for each in name, f"x{name}":
        admin.create_table(each).subscribe("s")
    token = admin.create_token(name, {name: ["write", "subscribe"]}).token
    for unit in admin.status().units:
        Client(unit.url, token=token, direct=False).table(name).set("k", {})
    with Client(guarded.url, token=token) as db:
        db.table(name).set("direct", {})
        assert [each.name for each in db.tables()] == [name]
        assert [each.table for each in db.subscriptions()] == [name]
        with pytest.raises(Forbidden, match=f"lacks read on table '{name}'"):
            db.table(name).get("k")
        db.table(name).set("k", {"password": "hunter2"})
        with pytest.raises(BadRequest, match="not a number") as refusal:
            db.table(name).set("k", increment={"password": 0})
        assert "hunter2" not in str(refusal.value)
        with pytest.raises(Forbidden, match="lacks admin"):
            db.table(name).subscribe("k", topic="anywhere")
        with pytest.raises(Forbidden):
            db.table(f"x{name}").multiset([Write("k", {})])


def test_a_revoked_token_loses_its_open_streams(guarded, admin, name):
    table = admin.create_table(name)
    token = admin.create_token(name, {name: ["subscribe"]}).token
    watch = Client(guarded.url, token=token).table(name).watch(wait_seconds=60)
    assert next(watch).op == "snapshot_done"
    bearer = {"Authorization": f"Bearer {token}"}
    with (
        EventSource(guarded.port, f"/V1/stream/{name}?from=now", bearer) as source,
        ThreadPoolExecutor() as pool,
    ):
        polling = pool.submit(next, watch)
        assert admin.revoke_token(name).unreached == []
        table.set("secret", {})
        assert [message["error"]["code"] for message in source] == ["unauthenticated"]
        assert isinstance(polling.exception(20), Unauthenticated)
    for unit in admin.status().units:
        with pytest.raises(Unauthenticated):
            Client(unit.url, token=token).tables()


def test_a_token_is_stored_nowhere(guarded, admin, name):
    secret = admin.create_token(name, {"*": ["read"]}).token.encode()
    files = [path for path in guarded.folder.rglob("*") if path.is_file()]
    assert not [path for path in files if secret[-40:] in path.read_bytes()]
    assert (guarded.folder / "admin.token").stat().st_mode & 0o077 == 0
    assert secret.decode() not in repr(admin.tokens())


def test_faulty_tokens_are_refused(db, admin):
    with pytest.raises(Conflict, match="would protect nothing"):
        db.create_token("t", {"*": ["read"]})
    with pytest.raises(Conflict, match="There is a token 'admin'"):
        admin.create_token("admin", {"*": ["read"]})
    for grants in {"a*b": ["read"]}, {"": ["read"]}, {"t": []}, {"t": ["reed"]}, {"t": "read"}, {}:
        with pytest.raises(BadRequest):
            admin.create_token("faulty", grants)
    with pytest.raises(BadRequest, match="no token has"):
        Client(token="a\r\nx-injected: 1")


def test_the_commands(guarded, name):
    def run(*arguments):
        return guarded.cli("token", *arguments, token=guarded.admin_token)

    token = run("create", name, f"--read={name},x*", f"--admin={name}", "--rate=50").stdout
    assert guarded.cli("table", "create", name, token=token).returncode == 0
    (listed,) = (t for t in json.loads(run("list", "--json").stdout)["tokens"] if t["name"] == name)
    assert (listed["rate"], listed["grants"]) == (
        50,
        [{"tables": name, "allow": ["read", "admin"]}, {"tables": "x*", "allow": ["read"]}],
    )
    assert run("revoke", name).stdout == f"Revoked token {name}.\n"
    assert "has been revoked" in guarded.cli("table", "list", token=token).stderr


def test_yak_has_a_token_of_its_own(admin):
    until(lambda: admin.yak().running)


def test_tokens_hold_in_every_region_and_after_a_restart(tmp_path):
    with Cluster(tmp_path, "--auth", "--regions=east,west", "--routers=1", "--units=1") as cluster:
        first = cluster.admin_token
        east, west = (Client(cluster.url_of(each), token=first) for each in ("east", "west"))
        kept, ended = (west.create_token(each, {"*": ["read"]}).token for each in ("kept", "ended"))
        isolate(west)
        assert east.revoke_token("ended").unreached == ["west"]
        reconnect(west)
        until(lambda: "revoked" in cluster.cli("table", "list", region="west", token=ended).stderr)
        with pytest.raises(Conflict, match="last token with admin"):
            east.revoke_token("admin")
        east.create_token("successor", {"*": ["admin"]})
        east.revoke_token("admin")
    with Cluster(tmp_path) as cluster:
        for token in "", ended, first:
            with pytest.raises(Unauthenticated):
                Client(cluster.url, token=token).tables()
        for token in kept, cluster.admin_token:
            assert Client(cluster.url_of("west"), token=token).tables() == []
