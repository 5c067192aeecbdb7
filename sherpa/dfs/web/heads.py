"""A request's line and headers."""

from urllib.parse import quote_from_bytes

import httptools
import msgspec

from sherpa.model import limits
from sherpa.model.errors import BadRequest, TooLarge

_ASCII = bytes(range(128))


class Head(msgspec.Struct, frozen=True):
    method: str
    target: bytes
    headers: dict[bytes, bytes]  # by lower-case name
    keep_alive: bool


class _Collector:
    def __init__(self) -> None:
        self.parser = httptools.HttpRequestParser(self)
        self.target = b""
        self.headers: dict[bytes, bytes] = {}
        self.head: Head | None = None

    def on_url(self, piece: bytes) -> None:
        self.target += piece

    def on_header(self, name: bytes, value: bytes) -> None:
        self.headers[name.lower()] = value.rstrip()

    def on_headers_complete(self) -> None:
        parser = self.parser
        keep_alive = parser.should_keep_alive() and parser.get_http_version() == "1.1"
        self.head = Head(parser.get_method().decode(), self.target, self.headers, keep_alive)


def parse_head(head: bytes) -> Head:
    if len(head) > limits.REQUEST_HEAD_BYTES:
        raise head_too_large()
    if not head.isascii():  # Hadoop's client sends paths as raw UTF-8, which the parser refuses
        head = quote_from_bytes(head, _ASCII).encode()
    collector = _Collector()
    try:
        collector.parser.feed_data(head)
    except httptools.HttpParserUpgrade:
        pass  # a client that offers HTTP/2 still means its request
    except httptools.HttpParserError as error:
        raise BadRequest(f"The request is not valid HTTP/1.1: {error}.") from None
    finally:
        del collector.parser  # which breaks the cycle
    if collector.head is None:
        raise BadRequest("The request is empty.")
    return collector.head


def head_too_large() -> TooLarge:
    return TooLarge(f"The URL and headers are over {limits.REQUEST_HEAD_BYTES:,} bytes.")
