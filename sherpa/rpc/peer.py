"""Calling another process. A `Peer` connects when first used, and again after a loss."""

import asyncio
from collections.abc import Callable
from functools import cache
from itertools import count
from ssl import SSLCertVerificationError, SSLContext
from typing import Any, get_args

import msgspec

from sherpa.model import limits
from sherpa.model.errors import Failure, OutcomeUnknown, Overloaded, SherpaError
from sherpa.rpc.calls import Address, Call, Silent, Unreachable
from sherpa.rpc.channel import HANDSHAKE_SECONDS, Channel, Frame
from sherpa.runtime.answers import Respond, spawn

RETRY_ADVICE = "Retry with the same Idempotency-Key, or read to find out."
_MAX_CALLS = 2 * limits.CONNECTIONS
_SWEEP_SECONDS = 0.25

_decode_answers = msgspec.msgpack.Decoder(list[tuple[int, Failure | None, msgspec.Raw]]).decode


@cache
def answer_decoder(call_type: Any) -> Callable[[msgspec.Raw], Any]:
    (answer_type,) = get_args(call_type.__orig_bases__[0])
    return msgspec.msgpack.Decoder(answer_type).decode


class Peer:
    def __init__(self, address: Address, secret: bytes, tls: SSLContext | None = None) -> None:
        self._address = address
        self._tls = tls
        self._secret = secret
        self._channel: _Calling | None = None
        self._unsent: list[tuple[Call[Any], Respond[Any]]] = []

    def send[R](self, call: Call[R], respond: Respond[R]) -> None:
        if self._channel is not None and not self._channel.transport.is_closing():
            self._channel.send(call, respond)
        elif len(self._unsent) >= _MAX_CALLS:
            respond(_too_busy(self._address.name))
        else:
            if not self._unsent:
                spawn(self._connect())
            self._unsent.append((call, respond))

    def stop_waiting(self) -> None:
        """Gives up the calls in hand, unless the other side soon says something."""
        if channel := self._channel:
            channel.loop.call_later(
                _SWEEP_SECONDS, channel.cut_if_silent_since, channel.loop.time()
            )

    async def _connect(self) -> None:
        name, host, port = msgspec.structs.astuple(self._address)
        channel, cause = _Calling(self._secret, name), "is down. Retry shortly."
        try:
            async with asyncio.timeout(HANDSHAKE_SECONDS):
                await channel.loop.create_connection(lambda: channel, host, port, ssl=self._tls)
            await channel.settled.wait()
        except SSLCertVerificationError as error:
            cause = f"has a certificate that is not trusted: {error.verify_message}"
        except OSError:
            pass  # the channel stays untrusted
        unsent, self._unsent = self._unsent, []
        usable = channel.trusted and not channel.transport.is_closing()
        self._channel = channel if usable else None
        for call, respond in unsent:
            if usable:
                channel.send(call, respond)
            else:
                respond(Unreachable(f"{name} {cause}"))


class _Calling(Channel):
    def __init__(self, secret: bytes, name: str) -> None:
        super().__init__(secret, name, is_server=False)
        self.settled = asyncio.Event()
        self._name = name
        self._numbers = count()
        self._awaited: dict[int, tuple[Call[Any], Respond[Any], float]] = {}
        self._heard_at = self.loop.time()

    def send[R](self, call: Call[R], respond: Respond[R]) -> None:
        if (
            len(self._awaited) >= _MAX_CALLS
            or self.transport.get_write_buffer_size() > limits.BUFFERED_BYTES
        ):
            respond(_too_busy(self._name))
            return
        number = next(self._numbers)
        self._awaited[number] = call, respond, self.loop.time()
        self.put((number, call))

    def on_trusted(self) -> None:
        self.settled.set()
        self._sweep()

    def on_frame(self, frame: Frame) -> None:
        self._heard_at = self.loop.time()
        for number, failure, answer in _decode_answers(frame):
            if awaited := self._awaited.pop(number, None):
                call, respond, _ = awaited
                respond(failure.to_error() if failure else answer_decoder(type(call))(answer))

    def connection_lost(self, exc: Exception | None) -> None:
        self.settled.set()
        for number in list(self._awaited):
            self._give_up(number, Unreachable, "went away before it answered")

    def cut_if_silent_since(self, moment: float) -> None:
        if self._awaited and self._heard_at < moment:
            self.transport.abort()  # later calls then fail unsent, with a known outcome

    def _sweep(self) -> None:
        if self.transport.is_closing():
            return
        self.loop.call_later(_SWEEP_SECONDS, self._sweep)
        now = self.loop.time()
        for number, (call, _, sent_at) in list(self._awaited.items()):
            if now - sent_at > call.seconds:
                self.cut_if_silent_since(sent_at)
                self._give_up(number, Silent, "did not answer in time")

    def _give_up(self, number: int, if_repeatable: type[SherpaError], cause: str) -> None:
        call, respond, _ = self._awaited.pop(number)
        if call.repeatable:
            respond(if_repeatable(f"{self._name} {cause}. Retry shortly."))
        else:
            respond(outcome_unknown(f"{self._name} {cause}"))


def outcome_unknown(cause: str) -> OutcomeUnknown:
    return OutcomeUnknown(f"{cause}, so the change may or may not have been made. {RETRY_ADVICE}")


def _too_busy(name: str) -> Overloaded:
    return Overloaded(f"Too many calls are waiting for {name}. Retry shortly.")
