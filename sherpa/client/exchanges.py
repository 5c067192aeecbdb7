"""One HTTP request and its reply, as bytes. httptools parses; the connections only move bytes.

A general HTTP client takes several times longer over a call than the server does, and resends
requests by rules of its own.
"""

from collections.abc import Generator
from typing import NamedTuple, Self
from urllib.parse import urlsplit

import httptools
import msgspec

from sherpa.model import limits
from sherpa.model.errors import BadRequest, excerpt

CONNECT_SECONDS = 3.0
IDLE_SECONDS = limits.IDLE_SECONDS / 2  # we close an idle connection before the server does
SILENCE_SECONDS = 1.0  # after which we ask a server whether it is there at all
CONNECTIONS = 128
_PORTS = {"http": 80, "https": 443}
_REPLY_BYTES = 4 * limits.MULTIGET_REPLY_BYTES


class Origin(NamedTuple):
    host: str
    port: int
    authority: bytes
    tls: bool

    @classmethod
    def of(cls, url: str) -> Self:
        try:
            parts = urlsplit(url)
            bare = url.rstrip("/") == f"{parts.scheme}://{parts.netloc}" and "@" not in url
            if bare and parts.hostname and parts.scheme in _PORTS:
                port, tls = parts.port or _PORTS[parts.scheme], parts.scheme == "https"
                return cls(parts.hostname, port, parts.netloc.encode("idna"), tls)
        except ValueError:
            pass
        raise BadRequest(f"{excerpt(url)} is not an address like http://127.0.0.1:4080.")

    def __str__(self) -> str:
        return f"{'https' if self.tls else 'http'}://{self.authority.decode()}"


class Exchange(msgspec.Struct, gc=False):
    origin: Origin
    message: bytes
    seconds: float  # to wait for the reply
    pause: float  # before sending
    fresh: bool  # a pooled connection may be dead, and this request cannot be sent twice
    watched: bool = False  # it could go elsewhere, so it does not wait on a server that is frozen


class Reply(msgspec.Struct, gc=False):
    status: int
    body: bytes


class Lost(msgspec.Struct):
    cause: str
    sent: bool
    advice: str = ""


type Operation[T] = Generator[Exchange, Reply | Lost, T]


class ReplyReader:
    """Reads one connection's replies."""

    def __init__(self) -> None:
        self.reusable = False
        self._parser = httptools.HttpResponseParser(self)
        self._pieces: list[bytes] = []
        self._size = 0
        self._reply: Reply | None = None

    def feed(self, data: bytes) -> Reply | None:
        """Empty data is the end of the stream."""
        if not data:
            raise ConnectionError("it closed the connection")
        self._size += len(data)
        if self._size > _REPLY_BYTES:
            raise ConnectionError("its reply is too large to be Sherpa's")
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserError, httptools.HttpParserUpgrade:
            raise ConnectionError("it does not speak HTTP") from None
        reply, self._reply = self._reply, None
        return reply

    def on_body(self, piece: bytes) -> None:
        self._pieces.append(piece)

    def on_message_complete(self) -> None:
        self.reusable = self._parser.should_keep_alive()
        self._reply = Reply(self._parser.get_status_code(), b"".join(self._pieces))
        self._pieces, self._size = [], 0
