"""The client, when the namenode that it knew fails. Proxies stand for the namenodes."""

import json
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from sherpa.dfs.client.filesystem import DfsFileSystem
from sherpa.dfs.client.places import Places
from tests.certificates import issue
from tests.client.proxy import Proxy
from tools.broker import free_port


@pytest.fixture
def proxy(dfs_url):
    with ExitStack() as stack:

        def start(naming=None, **options):
            started = stack.enter_context(Proxy(urlsplit(dfs_url).port, **options))
            stack.callback(started.shutdown)
            if naming:
                started.default = json.dumps({"url": naming}).encode()
            return started

        yield start


@pytest.fixture
def failing(proxy, dfs_url):
    """A client whose namenode meets these fates, and is then replaced."""

    def client(*fates):
        old, cluster = proxy(), proxy(naming=dfs_url)
        old.fates, old.default = list(fates), "lose request"
        cluster.fates = [json.dumps({"url": old.url}).encode()]
        return DfsFileSystem([f"http://127.0.0.1:{free_port()}", cluster.url]), old

    return client


@pytest.mark.parametrize("fate", ["lose request", "lose reply"])
def test_changes_go_on_at_the_next_namenode(fs, folder, failing, fate):
    failing(fate)[0].makedirs(f"{folder}/a", exist_ok=True)
    failing("pass", "pass", fate)[0].mv(f"{folder}/a", f"{folder}/b")
    assert fs.ls(folder, detail=False) == [f"{folder}/b"]
    failing("pass", fate)[0].rm_file(f"{folder}/b")
    failing(fate)[0].pipe_file(f"{folder}/c", b"data")
    assert fs.cat(f"{folder}/*") == {f"{folder}/c": b"data"}


def test_a_delete_spares_a_file_that_was_made_after_it(fs, folder, failing):
    fs.pipe_file(path := f"{folder}/f", b"old")
    client, old = failing("pass", "lose reply")
    old.on_loss = lambda: fs.pipe_file(path, b"new")
    client.rm_file(path)
    assert fs.cat_file(path) == b"new"


@pytest.mark.needs_tools
def test_https_is_checked_and_never_left(proxy, folder, dfs_url, tmp_path):
    tls = issue(tmp_path)

    def client(namenode_url):
        cluster = proxy(naming=namenode_url, tls=tls)
        return Places(cluster.url, ca_file=tls.authority).find("dfs:///")[0]

    assert client(proxy(tls=tls).url).isdir(folder)
    with pytest.raises(OSError, match="uses TLS, but named http://"):
        client(dfs_url).isdir(folder)
    (tmp_path / "other").mkdir()
    with pytest.raises(OSError, match="certificate is not trusted"):
        client(proxy(tls=issue(tmp_path / "other")).url).isdir(folder)
