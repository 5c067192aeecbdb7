"""What a WebHDFS call answers."""

from collections.abc import AsyncGenerator
from http import HTTPStatus

import msgspec

from sherpa.api.refusals import headers_for
from sherpa.dfs.errors import in_java
from sherpa.model.errors import SherpaError

_JSON = b"content-type: application/json\r\n"
_BYTES = b"content-type: application/octet-stream\r\nx-content-type-options: nosniff\r\n"
_LINES = {int(each): f"HTTP/1.1 {each} {each.phrase}\r\n".encode() for each in HTTPStatus}

_encode = msgspec.json.Encoder().encode


class Reply(msgspec.Struct, frozen=True):
    status: int = 200
    body: bytes = b""
    headers: bytes = _BYTES
    more_bytes: int = 0  # that follow the body. If `more` gives fewer, the connection is cut
    more: AsyncGenerator[memoryview] | None = None

    def start(self, closing: bool) -> bytes:
        close = b"connection: close\r\n" if closing else b""
        length = len(self.body) + self.more_bytes
        head = b"%b%b%bcontent-length: %d\r\n\r\n"
        return head % (_LINES[self.status], self.headers, close, length) + self.body


def json_reply(value: object) -> Reply:
    return Reply(200, _encode(value), _JSON)


def pointing_to(status: int, location: str) -> Reply:
    return Reply(status, b"", b"%blocation: %b\r\n" % (_BYTES, location.encode()))


def error_reply(error: SherpaError) -> Reply:
    status, java_class = in_java(error)
    described = {
        "exception": java_class.rpartition(".")[2],
        "javaClassName": java_class,
        "message": str(error),
        "code": error.code,
    }
    headers = b"".join(b"%b: %b\r\n" % each for each in headers_for(error))
    return Reply(status, _encode({"RemoteException": described}), _JSON + headers)
