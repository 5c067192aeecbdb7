"""The DFS's HTTP server, given what clients should not send."""

import asyncio
import socket
from http.client import HTTPResponse
from urllib.parse import urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sherpa.dfs.namenode.web import OPERATIONS
from sherpa.dfs.web.bodies import Body
from sherpa.dfs.web.heads import parse_head
from sherpa.dfs.web.queries import Query
from sherpa.dfs.web.replies import Reply
from sherpa.dfs.web.serving import serve_http
from sherpa.model import limits
from sherpa.model.errors import SherpaError

GET = b"GET /webhdfs/v1/?op=GETFILESTATUS HTTP/1.1\r\n"
NAMES = "offset length newlength lease replication blocksize permission destination owner then mode"
NAMES += " namespacequota storagespacequota modificationtime startafter renameoptions fileid near"
VALUES = [
    "0",
    "1",
    "-1",
    "9" * 18,
    str(2**63 - 1),
    "9" * 5000,
    "%FF",
    "%00",
    "/",
    "..",
    "true",
    "%D9%A1",
]


def statuses(url, *messages):
    with socket.create_connection(("127.0.0.1", urlsplit(url).port), 10) as wire:
        for message in messages:
            wire.sendall(message)
            with HTTPResponse(wire) as reply:
                reply.begin()
                reply.read()
                yield reply.status


@pytest.mark.parametrize(
    ("message", "status"),
    [
        (GET + b"connection: upgrade\r\nupgrade: h2c\r\n\r\n", 200),
        (GET + b"host: example.com\r\n\r\n", 403),
        (GET + b"origin: http://example.com\r\n\r\n", 403),
        (GET + b"x: " + b"y" * 200_000 + b"\r\n\r\n", 403),
        (GET + b"content-length: 1\r\ntransfer-encoding: chunked\r\n\r\n", 400),
        (GET + b"content-length: -1\r\n\r\n", 400),
        (b"GET /webhdfs/v1/a b HTTP/1.1\r\n\r\n", 400),
        (b"GET /elsewhere HTTP/1.1\r\n\r\n", 404),
    ],
    ids=range(8),
)
def test_an_odd_request(dfs_url, message, status):
    assert list(statuses(dfs_url, message)) == [status]


def test_a_body_that_is_not_wanted_is_not_taken_for_a_request(dfs_url):
    refused = b"PUT /webhdfs/v1/?op=CREATE HTTP/1.1\r\ncontent-length: 3000000\r\n\r\n"
    assert list(statuses(dfs_url, refused + bytes(3_000_000), GET + b"\r\n")) == [403, 200]


def test_no_parameter_makes_the_server_fail(dfs_url, fs, folder):
    fs.pipe({f"{folder}/{op}": b"data" for _, op in OPERATIONS})
    messages = (
        f"{method} /webhdfs/v1{folder}/{op}?op={op}&{name}={value} HTTP/1.1\r\n\r\n".encode()
        for method, op in OPERATIONS
        if op not in ("BALANCE", "LEASE")
        for name in NAMES.split()
        for value in VALUES
        if (op, name, value) != ("RENAME", "destination", "/")
    )
    assert set(statuses(dfs_url, *messages)) == {200, 307, 400, 403, 404}
    assert fs.ls(folder)


@given(st.binary(max_size=60), st.integers(0, len(GET)), st.integers(0, 9))
def test_a_head_is_read_or_refused(junk, at, cut):
    try:
        query = Query(parse_head(GET[:at] + junk + GET[at + cut :] + b"\r\n"))
    except SherpaError as refusal:
        assert 400 <= refusal.status < 500
    else:
        assert not {"", ".", ".."} & set(query.path)


@settings(max_examples=200)
@given(st.lists(st.binary(min_size=1, max_size=40)), st.integers(1, 50), st.data())
def test_a_chunked_body_is_read_whole_or_refused(chunks, size, data):
    framed = b"".join(b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in [*chunks, b""])

    async def read(sent):
        reader = asyncio.StreamReader()
        reader.feed_data(sent)
        reader.feed_eof()
        body = Body({b"transfer-encoding": b"chunked"}, reader, None)
        pieces = [await body.read(size)]
        while len(pieces[-1]) == size:
            pieces.append(await body.read(size))
        return b"".join(pieces)

    assert asyncio.run(read(framed)) == b"".join(chunks)
    with pytest.raises(SherpaError):
        asyncio.run(read(framed[: data.draw(st.integers(0, len(framed) - 1))]))


async def test_a_connection_is_cut_when_idle_but_not_while_it_awaits_a_reply(monkeypatch):
    async def outlast_an_idle_one(*_):
        reader, writer = await asyncio.open_connection(*listener.getsockname())
        assert await reader.read() == b""
        writer.close()
        return Reply()

    monkeypatch.setattr(limits, "IDLE_SECONDS", 0.5)
    listener = socket.create_server(("127.0.0.1", 0))
    async with await serve_http(listener, outlast_an_idle_one, 2**16, None):
        reader, writer = await asyncio.open_connection(*listener.getsockname())
        writer.write(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert (await reader.read()).startswith(b"HTTP/1.1 200")
        writer.close()
