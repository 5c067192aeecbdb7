"""Tokens, at the namenode and at the datanodes."""

import re

import fsspec
import pytest

from sherpa import BadRequest, Client
from sherpa.dfs.client.filesystem import DfsFileSystem
from sherpa.dfs.namenode.web import OPERATIONS
from tests.dfs.rig import Dfs, exception_in, send

ANY = "GETHOMEDIRECTORY GETTRASHROOT GETSERVERDEFAULTS GETSTATUS"
ON_PATH = {
    "read": "OPEN GETFILECHECKSUM",
    "read admin": "LISTSTATUS LISTSTATUS_BATCH GETCONTENTSUMMARY GETQUOTAUSAGE FSCK "
    "GETFILEBLOCKLOCATIONS GET_BLOCK_LOCATIONS",
    "read write admin": "GETFILESTATUS",
    "write": "CREATE APPEND WRITE LEASE RENEW RELEASE MKDIRS RENAME DELETE TRUNCATE "
    "SETREPLICATION SETPERMISSION SETTIMES",
    "admin": "SETOWNER SETQUOTA",
}
NEEDS = {op: rights.split() for rights, ops in ON_PATH.items() for op in ops.split()}


@pytest.fixture
def guarded(tmp_path):
    with Dfs(tmp_path, "--auth") as running, Client(running.url, token=running.admin_token) as db:
        running.db, running.fs = db, DfsFileSystem(running.url, running.admin_token)
        yield running


def test_every_call_needs_its_right_on_its_path(guarded):
    grants = {right: {"/mine": [right]} for right in ("read", "write", "admin")}
    grants["others"] = dict.fromkeys(["/min", "/mine2", "/Mine", "*"], ("read", "write", "admin"))
    tokens = {
        name: guarded.db.create_token(f"t-{name}", each).token for name, each in grants.items()
    }
    guarded.fs.pipe_file("/mine/f", b"secret")
    at_datanode = guarded.report().datanodes[0].url + "/webhdfs/v1"
    calls = [(guarded.web, *call) for call in OPERATIONS]
    for method, op in OPERATIONS:
        if op in ("OPEN", "GETFILECHECKSUM", "CREATE", "APPEND", "WRITE"):
            calls.append((at_datanode, method, op))
    for server, method, op in calls:
        url = f"{server}/mine/{op}?op={op}&lease=1&offset=0&then=close"
        for wrong in None, "sherpa_wrong", tokens["read"][:-1]:
            assert send(method, url, token=wrong).status == 401, op
        replies = {name: send(method, url, token=token) for name, token in tokens.items()}
        refused = {n for n, reply in replies.items() if b"AccessControlException" in reply.body}
        assert tokens.keys() - refused == set(tokens if op in ANY else NEEDS.get(op, ())), op


def test_tickets_renames_and_revocation(guarded):
    guarded.fs.pipe({"/shared/f": b"shared", "/private/f": b"private", "/drop/f": b"dropped"})
    made = guarded.cli(
        *("token", "create", "app", "--read", "/shared", "--write", "/shared", "--write", "/drop"),
        token=guarded.admin_token,
    )
    fs = DfsFileSystem(guarded.url, token := made.stdout.strip())
    fs.pipe_file("/shared/mine", b"mine")
    assert fs.info("/shared/mine")["owner"] == "app"
    for source, to in (
        ("/private/f", "/shared/g"),
        ("/shared/f", "/private/g"),
        ("/drop/f", "/shared"),
    ):
        with pytest.raises(PermissionError, match="'app' lacks"):
            fs.mv(source, to)
    with pytest.raises(PermissionError):
        fs.exists("/private/f")
    assert send("GET", f"{guarded.web}/shared/../private/f?op=OPEN", token=token).status == 404
    with guarded.fs.open("/private/open", "wb"):
        for number in range(40):
            reply = send("PUT", f"{guarded.web}/shared/f?op=RELEASE&lease={number}", token=token)
            assert reply.status == 403

    port = int(re.search(r":(\d+)/", guarded.web)[1])
    stock = fsspec.filesystem("webhdfs", host="127.0.0.1", port=port, token=token)
    stock.pipe_file("/shared/stock", b"stock")
    assert stock.cat_file("/shared/stock") == b"stock"
    as_hadoop = send("GET", f"{guarded.web}/shared/f?op=OPEN&user.name={token}")
    location = as_hadoop.headers["location"]
    assert token not in location
    assert send("GET", location).body == b"shared"
    assert send("GET", location.replace("/shared/f", "/shared/mine")).status == 401
    assert send("PUT", location.replace("OPEN", "CREATE&overwrite=true")).status == 401
    lease = send("PUT", f"{guarded.web}/shared/other?op=LEASE", token=token).json["lease"]
    for_one_path = send("PUT", f"{guarded.web}/shared/g?op=CREATE", token=token).headers["location"]
    piece = for_one_path.replace("CREATE", f"WRITE&lease={lease}&offset=0&then=close")
    assert send("POST", piece).status == 401
    guarded.fs.set_quota("/drop", space=100)
    with pytest.raises(PermissionError):
        fs.rm("/drop", recursive=True)  # to make it again without its quota
    guarded.db.revoke_token("app")
    assert exception_in(send("GET", location)) == "SecurityException"

    for grant in {"/a": ["subscribe"]}, {"/a/../b": ["read"]}, {"/a/*": ["read"]}:
        with pytest.raises(BadRequest):
            guarded.db.create_token("bad", grant)
