"""One connection between two processes: a handshake, then frames of messages.

Each side sends a nonce, then an HMAC that proves it knows the cluster's secret. A frame is a 4-byte
length and a MessagePack array of all the messages that were ready in one turn of the loop.
"""

import asyncio
import hmac
import logging
import secrets
import struct
from functools import lru_cache
from typing import cast

import msgspec

from sherpa.model.limits import MIB

HANDSHAKE_SECONDS = 2.0
_NONCE_BYTES = 32
_FULL_FRAME_BYTES = MIB
_MAX_FRAME_BYTES = 64 * MIB
_FRAME_START = struct.Struct(">IBI")  # the length, then MessagePack's array32 header
_ARRAY32 = 0xDD

type Frame = bytes | memoryview

logger = logging.getLogger(__name__)
_encode = msgspec.msgpack.Encoder().encode


@lru_cache(maxsize=256)
def _say_once(warning: str, minute: int) -> None:
    logger.warning("%s", warning)


class Channel(asyncio.Protocol):
    transport: asyncio.Transport

    def __init__(self, secret: bytes, server_name: str, *, is_server: bool) -> None:
        self.loop = asyncio.get_running_loop()
        self.trusted = False
        self._secret = secret
        self._server_name = server_name.encode()
        self._is_server = is_server
        self._nonce = secrets.token_bytes(_NONCE_BYTES)
        self._expected_proof: bytes | None = None
        self._received = bytearray()
        self._outgoing: list[bytes] = []
        self._outgoing_bytes = 0

    def on_trusted(self) -> None:
        """The other side has proved the secret."""

    def on_frame(self, frame: Frame) -> None:
        """May raise `msgspec.DecodeError`."""

    def put(self, message: object) -> None:
        if not self._outgoing:
            self.loop.call_soon(self._flush)
        encoded = _encode(message)
        self._outgoing.append(encoded)
        self._outgoing_bytes += len(encoded)
        if self._outgoing_bytes >= _FULL_FRAME_BYTES:
            self._flush()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self._write_handshake(self._nonce)
        self.loop.call_later(HANDSHAKE_SECONDS, self._drop_unless_trusted)

    def data_received(self, data: bytes) -> None:
        received = self._received
        received += data
        while len(received) >= 4 and not self.transport.is_closing():
            end = 4 + int.from_bytes(received[:4])
            if end > 4 + (_MAX_FRAME_BYTES if self.trusted else _NONCE_BYTES):
                self._refuse("it does not speak this protocol")
            elif end <= len(received):
                frame: Frame = memoryview(received)[4:end]
                if end >= _FULL_FRAME_BYTES:  # copying what follows it costs less
                    received = self._received = received[end:]
                else:
                    frame = bytes(frame)
                    del received[:end]
                self._take(frame)
            else:
                return

    def _take(self, frame: Frame) -> None:
        if self.trusted:
            try:
                self.on_frame(frame)
            except msgspec.DecodeError as error:
                self._refuse(f"it sent a message that this version does not know ({error})")
        elif self._expected_proof is None:
            self._expected_proof = self._proof(not self._is_server, self._nonce + bytes(frame))
            self._write_handshake(self._proof(self._is_server, bytes(frame) + self._nonce))
        elif hmac.compare_digest(frame, self._expected_proof):
            self.trusted = True
            self.on_trusted()
        else:
            self._refuse("it did not prove the cluster's secret")

    def _drop_unless_trusted(self) -> None:
        if not self.trusted:
            self.transport.abort()

    def _proof(self, by_server: bool, nonces: bytes) -> bytes:
        return hmac.digest(self._secret, bytes([by_server]) + nonces + self._server_name, "sha256")

    def _write_handshake(self, frame: bytes) -> None:
        self.transport.write(len(frame).to_bytes(4) + frame)

    def _flush(self) -> None:
        messages, size = self._outgoing, self._outgoing_bytes
        self._outgoing, self._outgoing_bytes = [], 0
        if messages and not self.transport.is_closing():
            start = _FRAME_START.pack(size + _FRAME_START.size - 4, _ARRAY32, len(messages))
            if size >= _FULL_FRAME_BYTES:
                self.transport.writelines([start, *messages])
            else:
                self.transport.write(b"".join([start, *messages]))

    def _refuse(self, reason: str) -> None:
        host = (self.transport.get_extra_info("peername") or ["a caller"])[0]
        _say_once(f"Dropped {host}: {reason}.", minute=int(self.loop.time() // 60))
        self.transport.abort()
