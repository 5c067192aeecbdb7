"""Plain HTTP, with none of the SDK's help."""

import json
import socket
from http.client import HTTPConnection, HTTPResponse
from typing import NamedTuple


class Reply(NamedTuple):
    status: int
    body: bytes
    headers: dict

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def error(self):
        return self.status, self.json["error"]["code"]

    @property
    def message(self):
        return self.json["error"]["message"]


def _read(response):
    headers = {name.lower(): value for name, value in response.getheaders()}
    return Reply(response.status, response.read(), headers)


class Api:
    def __init__(self, port):
        self.connection = HTTPConnection("127.0.0.1", port, timeout=30)

    def __call__(self, method, path, body=None, headers=()):
        content = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        target = path if path.startswith("/") else f"/V1/{path}"
        self.connection.request(method, target, content, dict(headers))
        return _read(self.connection.getresponse())

    def pages(self, path):
        more = ""
        while more is not None:
            page = self("GET", path + more).json
            yield page["records"]
            more = page["continuation"] and f"&continuation={page['continuation']}"

    def keys(self, path):
        return [record["key"] for page in self.pages(path) for record in page]


class Socket:
    """Sends any bytes, and reads replies one after another."""

    def __init__(self, port):
        self.raw = socket.create_connection(("127.0.0.1", port), timeout=30)
        self.raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.stream = self.raw.makefile("rb")
        self.send = self.raw.sendall

    def reply(self, method="GET"):
        response = HTTPResponse(self, method=method)
        response.begin()
        return _read(response)

    def makefile(self, _):
        return _KeptOpen(self.stream)

    def is_ended(self):
        return self.stream.read(1) == b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stream.close()
        self.raw.close()


class _KeptOpen:
    def __init__(self, stream):
        self.read, self.readline = stream.read, stream.readline

    def close(self):
        pass

    flush = close


def request(line, body=b"", headers=""):
    head = f"{line} HTTP/1.1\r\nHost: localhost\r\n{headers}Content-Length: {len(body)}\r\n\r\n"
    return head.encode() + body
