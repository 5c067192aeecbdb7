"""Serving calls to other processes."""

import asyncio
import socket
from collections import deque
from functools import partial
from ssl import SSLContext
from typing import Any

import msgspec

from sherpa.model.errors import SherpaError
from sherpa.rpc.calls import Call, Hail, Link
from sherpa.rpc.channel import Channel, Frame

type _Numbered = tuple[int, Call[Any]]


async def serve_calls(
    listener: socket.socket,
    name: str,
    secret: bytes,
    calls: Any,
    handler: Link,
    tls: SSLContext | None = None,
) -> asyncio.Server:
    """`calls` is the union of the call types that `handler` takes."""
    decoder = msgspec.msgpack.Decoder(list[tuple[int, calls | Hail]])
    return await asyncio.get_running_loop().create_server(
        lambda: _Serving(secret, name, decoder, handler), sock=listener, ssl=tls
    )


class _Serving(Channel):
    def __init__(
        self,
        secret: bytes,
        name: str,
        decoder: msgspec.msgpack.Decoder[list[_Numbered]],
        to: Link,
    ) -> None:
        super().__init__(secret, name, is_server=True)
        self._decode = decoder.decode
        self._handler = to
        self._unserved: deque[_Numbered] = deque()
        self._congested = False

    def on_frame(self, frame: Frame) -> None:
        self._unserved += self._decode(frame)
        self._serve()

    def pause_writing(self) -> None:
        # Small calls can have large answers, so none is served until the caller has read some.
        self._congested = True
        self.transport.pause_reading()

    def resume_writing(self) -> None:
        self._congested = False
        self.transport.resume_reading()
        self._serve()

    def _serve(self) -> None:
        while self._unserved and not self._congested:
            number, call = self._unserved.popleft()
            if type(call) is Hail:
                self._answer(number, None)
            else:
                self._handler.send(call, partial(self._answer, number))

    def _answer(self, number: int, outcome: object) -> None:
        if isinstance(outcome, SherpaError):
            self.put((number, outcome.to_failure(), None))
        else:
            self.put((number, None, outcome))
