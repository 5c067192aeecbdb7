"""Turning a connection's bytes into whole requests, within limits that httptools does not set."""

import re
from collections import deque

import httptools

from sherpa.api.request import Request
from sherpa.model import limits
from sherpa.model.errors import BadRequest, SherpaError, TooLarge
from sherpa.runtime.budget import SMALL_BYTES, Budget, out_of_buffers

_UNEXPLAINED_BYTES = 2 * limits.REQUEST_HEAD_BYTES
_SLASH = ord("/")
_plain_get = re.compile(rb"GET (/[!-~]{0,4096})").match


class RequestReader:
    """After a request with a `refusal` the stream cannot be followed, and the rest is ignored."""

    def __init__(self, budget: Budget) -> None:
        self.requests: deque[Request] = deque()
        self.stopped = False
        self.midway = False  # a request has begun and not ended
        self.wants_continue = False
        self._budget = budget
        self._parser = httptools.HttpRequestParser(self)
        self._target = b""
        self._headers: dict[bytes, bytes] = {}
        self._head_bytes = 0
        self._body = bytearray()
        self._unexplained_bytes = 0
        self._usual_headers: dict[bytes, bytes] | None = None
        self._usual_end = b""  # what followed the target, when they were parsed

    def feed(self, data: bytes) -> None:
        # A client sends the same headers with every GET, and parsing them costs a tenth of a read.
        usual = self._usual_headers
        if usual is not None and (get := _plain_get(data)) and data[get.end() :] == self._usual_end:
            self.requests.append(Request(b"GET", get[1], usual, True))
        elif not self.stopped:
            self._parse(data)

    def _parse(self, data: bytes) -> None:
        was_between_requests, waiting = not self.midway, len(self.requests)
        self._usual_headers = None
        self._unexplained_bytes += len(data)
        try:
            try:
                self._parser.feed_data(data)
            except httptools.HttpParserUpgrade as upgrade:
                self._decline_upgrade(memoryview(data)[upgrade.args[0] :])
        except httptools.HttpParserCallbackError as error:
            if not isinstance(error.__context__, SherpaError):
                raise
            self.stop(error.__context__)
        except httptools.HttpParserError as error:
            self.stop(_malformed(error))
        # The parser keeps an unfinished header to itself, so count what it has not shown us.
        if self._unexplained_bytes > _UNEXPLAINED_BYTES:
            self.stop(_head_too_large())
        if was_between_requests and len(self.requests) == waiting + 1 and not self.midway:
            self._learn(data, self.requests[-1])

    def _learn(self, data: bytes, request: Request) -> None:
        get = _plain_get(data) if request.method == b"GET" else None
        whole = get and data.find(b"\r\n\r\n") == len(data) - 4 and len(data) < SMALL_BYTES
        if get and whole and request.keep_alive:
            self._usual_headers, self._usual_end = request.headers, data[get.end() :]

    def stop(self, refusal: SherpaError) -> None:
        if not self.stopped:
            self._drop_unfinished()
            self.requests.append(Request(b"", b"", {}, keep_alive=False, refusal=refusal))

    def discard(self) -> None:
        """Gives up all that was read, and ignores the rest."""
        self._drop_unfinished()
        self._budget.held -= sum(len(request.body) for request in self.requests)
        self.requests.clear()

    def _drop_unfinished(self) -> None:
        self.stopped, self.midway, self.wants_continue = True, False, False
        self._usual_headers = None
        self._budget.held -= len(self._body)
        self._body.clear()

    # The parser's callbacks. A request's first is on_url, and its last is on_message_complete.

    def on_url(self, piece: bytes) -> None:
        self.midway = True
        self._target += piece
        self._head_bytes += len(piece)
        if self._head_bytes > limits.REQUEST_HEAD_BYTES:
            raise _head_too_large()

    def on_header(self, name: bytes, value: bytes) -> None:
        self._head_bytes += len(name) + len(value)
        if self._head_bytes > limits.REQUEST_HEAD_BYTES:
            raise _head_too_large()
        name = name.lower()
        if name == b"content-length":
            if float(value) > limits.REQUEST_BYTES:
                raise _body_too_large()
        elif name == b"expect":
            self.wants_continue = value.lower().startswith(b"100-continue")
        if name in self._headers:
            value = self._headers[name] + b", " + value
        self._headers[name] = value

    def on_body(self, piece: bytes) -> None:
        self._body += piece
        self._budget.held += len(piece)
        self._unexplained_bytes = 0
        if len(self._body) > SMALL_BYTES:
            if len(self._body) > limits.REQUEST_BYTES:
                raise _body_too_large()
            if self._budget.spent:
                raise out_of_buffers()

    def on_message_complete(self) -> None:
        parser, target, headers = self._parser, self._target, self._headers
        if parser.should_upgrade():
            return  # the parser skipped the body: see _decline_upgrade
        keep_alive = parser.should_keep_alive()
        if b"connection" in headers:
            keep_alive = keep_alive and parser.get_http_version() == "1.1"
        if target[0] != _SLASH:
            target = _origin_form(target)
        request = Request(parser.get_method(), target, headers, keep_alive)
        if self._body:
            request.body = bytes(self._body)
            self._body.clear()
        self.requests.append(request)
        self._target, self._headers = b"", {}
        self._head_bytes = self._unexplained_bytes = 0
        self.midway = self.wants_continue = False

    def _decline_upgrade(self, rest: memoryview) -> None:
        """Clients that offer HTTP/2 still mean their request. Parse it again, without the offer."""
        while self._headers.pop(b"upgrade", None) is not None:
            lines = [b"%b %b HTTP/1.1" % (self._parser.get_method(), self._target)]
            lines += (b"%b: %b" % header for header in self._headers.items())
            self._parser = httptools.HttpRequestParser(self)
            self._target, self._headers, self._head_bytes = b"", {}, 0
            self._parser.feed_data(b"\r\n".join([*lines, b"", b""]))
            try:
                return self._parser.feed_data(rest)
            except httptools.HttpParserUpgrade as another:
                rest = rest[another.args[0] :]
        return self.stop(BadRequest("Sherpa is not a proxy."))


def _origin_form(target: bytes) -> bytes:
    """`http://host/path` as `/path`."""
    if target.startswith(b"http://"):
        return b"/" + target.removeprefix(b"http://").partition(b"/")[2]
    return target


def _malformed(error: httptools.HttpParserError) -> BadRequest:
    return BadRequest(
        f"The request is not valid HTTP/1.1: {error}. In a URL, percent-encode spaces and "
        "characters beyond ASCII."
    )


def _head_too_large() -> TooLarge:
    return TooLarge(f"The URL and headers are over {limits.REQUEST_HEAD_BYTES:,} bytes.")


def _body_too_large() -> TooLarge:
    return TooLarge(
        f"The body is over {limits.REQUEST_BYTES // limits.MIB} MiB. A record is at most "
        f"{limits.RECORD_BYTES // limits.MIB} MiB, and a batch can go in several requests."
    )
