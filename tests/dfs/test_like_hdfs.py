"""The same WebHDFS cases, played to Sherpa and to real Apache HDFS."""

import json
import re
import shlex
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from http.client import HTTPResponse
from itertools import chain
from random import Random
from urllib.parse import urlsplit
from uuid import uuid4

import pytest

from tests.dfs.webhdfs_cases import CASES
from tools.hdfs import Hdfs
from tools.java import QUICK_START

PATIENCE_SECONDS = 20
NOISE = Random(0).randbytes(2_500_000)
REDIRECTED = re.compile(r"op=(create|append|open)\b(?!.*noredirect=true)", re.IGNORECASE)
HDFS_PROPERTIES = {
    "dfs.checksum.combine.mode": "COMPOSITE_CRC",
    "hadoop.user.group.static.mapping.overrides": "tester=supergroup",  # as Sherpa without tokens
    # These only shorten waits: for a truncation, and between attempts to close a file.
    "dfs.heartbeat.interval": "100ms",
    "dfs.client.block.write.locateFollowingBlock.initial.delay.ms": 5,
    "dfs.client.block.write.locateFollowingBlock.retries": 12,
}


@pytest.mark.parametrize("case", CASES)
def test_sherpa_answers_as_written(dfs_url, case):
    if wrong := play(dfs_url, case, as_sherpa=True):
        pytest.fail("\n".join(wrong), pytrace=False)


@pytest.mark.needs_tools
def test_hdfs_answers_as_written(tmp_path):
    with Hdfs(tmp_path, 3, HDFS_PROPERTIES, QUICK_START) as hdfs, ThreadPoolExecutor(4) as pool:
        wrong = list(chain(*pool.map(partial(play, hdfs.url, as_sherpa=False), CASES)))
    if wrong:
        pytest.fail("\n".join(wrong), pytrace=False)


@dataclass
class Reply:
    status: int
    content_type: str
    location: str | None
    body: bytes
    redirected: bool = False


def play(url, case, as_sherpa) -> list[str]:
    """Describes each reply that is not as written."""
    directory, wrong = f"/{case}-{uuid4().hex[:8]}", []
    assert call(url, "PUT", f"{directory}?op=MKDIRS", []).status == 200
    for request, outcome in steps(CASES[case], as_sherpa):
        method, target, *how = shlex.split(request.replace("$", directory))
        if not target.startswith("/"):
            target = f"{directory}/{target}".replace(f"{directory}/?", f"{directory}?")
        expected = shlex.split(outcome.replace("$", directory))
        deadline = time.monotonic() + (PATIENCE_SECONDS if "eventually" in how else 0)
        while True:
            reply = call(url, method, target, how)
            if (right := matches(reply, target, *expected)) or time.monotonic() > deadline:
                break
        if not right:
            wrong.append(f"{case}: {request} => {outcome}\n    got {str(reply)[:700]}")
    return wrong


def steps(transcript, as_sherpa) -> list[list[str]]:
    found = []
    for line in transcript.strip().splitlines():
        request, _, outcome = (part.strip() for part in line.partition("=>"))
        if request == "sherpa":
            found[-1][1] = outcome if as_sherpa else found[-1][1]
        elif not request.startswith("#"):
            found.append([request, outcome])
    return found


def content(word) -> bytes:
    text = word.removeprefix("body=")
    return NOISE[slice(*map(int, text[1:].split(":")))] if text.startswith("@") else text.encode()


def call(url, method, target, how) -> Reply:
    body = b"".join(content(word) for word in how if word.startswith("body="))
    first = f"{url}/webhdfs/v1{target}&user.name=tester"
    at_once = "eager" in how or "expect" in how
    reply = exchange(method, first, *((body, how) if at_once else (b"", [])))
    if reply.status == 307:
        reply = exchange(method, reply.location, body, how)
        reply.redirected = True
    return reply


def exchange(method, url, body, how) -> Reply:
    """Writes the request itself, since http.client refuses raw UTF-8 and never awaits a 100."""
    address = urlsplit(url)
    head = [f"{method} {address.path}?{address.query} HTTP/1.1", f"Host: {address.netloc}"]
    if "chunked" in how:
        pieces = [body[at : at + 70_000] for at in range(0, len(body), 70_000)]
        body = b"".join(b"%x\r\n%b\r\n" % (len(piece), piece) for piece in [*pieces, b""])
        head.append("Transfer-Encoding: chunked")
    elif method != "GET":
        head.append(f"Content-Length: {len(body)}")
    if "expect" in how:
        head.append("Expect: 100-continue")
    with socket.create_connection((address.hostname, address.port), PATIENCE_SECONDS) as wire:
        wire.sendall("\r\n".join([*head, "", ""]).encode())
        if "expect" not in how or wire.recv(12, socket.MSG_PEEK).endswith(b" 100"):
            wire.sendall(body)
        with HTTPResponse(wire) as reply:
            reply.begin()
            headers = reply.getheader("Content-Type", ""), reply.getheader("Location")
            return Reply(reply.status, *headers, reply.read())


def matches(reply, target, status, *expected) -> bool:
    if reply.status != int(status):
        return False
    if reply.status < 300 and REDIRECTED.search(target) and not reply.redirected:
        return False
    if not expected or expected[0].startswith("body="):
        return all(reply.body == content(word) for word in expected)
    # Hadoop's client refuses JSON under any other type.
    if not reply.content_type.startswith("application/json"):
        return False
    document = json.loads(reply.body)
    if reply.status < 400:
        return all(has_members(document, *word.split("=", 1)) for word in expected)
    error, (name, *phrases) = document["RemoteException"], expected
    return (
        error["exception"] == name
        and error["javaClassName"].endswith(name)
        and all(phrase in error["message"] for phrase in phrases)
    )


def has_members(document, name, wanted) -> bool:
    found = [value for path, value in leaves(document) if path.endswith(f".{name}")]
    patterns = [".*".join(map(re.escape, each.split("*"))) for each in wanted.split(",") if each]
    return len(found) == len(patterns) and all(map(re.fullmatch, patterns, found, strict=True))


def leaves(value, path=""):
    match value:
        case dict():
            for name, member in value.items():
                yield from leaves(member, f"{path}.{name}")
        case list():
            for item in value:
                yield from leaves(item, path)
        case str():
            yield path, value or "EMPTY"
        case _:
            yield path, json.dumps(value)
