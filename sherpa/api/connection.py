"""One client connection. Requests are answered one at a time, in order.

A data call goes straight to its handler, and its answer is one socket write. Anything else is
handed to the ASGI app, on the same connection.
"""

import asyncio
from typing import Any
from urllib.parse import unquote

from uvicorn.protocols.http.httptools_impl import (
    STATUS_LINE,
    HttpToolsProtocol,
    RequestResponseCycle,
)

from sherpa.api.data import DataCalls
from sherpa.api.gate import Gate, UnknownToken
from sherpa.api.guard import Guard
from sherpa.api.reader import RequestReader
from sherpa.api.refusals import headers_for
from sherpa.api.request import Request
from sherpa.model import limits
from sherpa.model.errors import Overloaded, RequestTimeout, SherpaError, Unavailable
from sherpa.rpc.peer import outcome_unknown
from sherpa.runtime.answers import as_answer, spawn
from sherpa.runtime.budget import SMALL_BYTES, Budget, out_of_buffers

_HEAD = b"%bcontent-type: application/json\r\ncontent-length: %d\r\n%b\r\n"
_OK = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%b"
_CLOSE = b"connection: close\r\n"
_TURN_REQUESTS = 64  # of one connection's pipeline, before others get a turn
_SLOWEST_REQUEST_SECONDS = 6 * limits.STALLED_SECONDS
_LINGER_SECONDS = 2.0
_FAREWELL_SECONDS = 0.1


class Site:
    """What all of a server's connections share."""

    def __init__(self, calls: DataCalls, guard: Guard, budget: Budget, gate: Gate | None) -> None:
        self.calls = calls
        self.gate = gate
        self.guard = guard
        self.budget = budget
        self.now = 0.0  # advanced by the sweep, so that no request reads a clock or sets a timer


class Connection(HttpToolsProtocol):
    def __init__(self, site: Site, **uvicorn_arguments: Any) -> None:
        super().__init__(**uvicorn_arguments)
        self._site = site
        self._reader = RequestReader(site.budget)
        self._current: Request | None = None
        self._delegated = False  # the ASGI app has the current request
        self._advancing = False
        self._input_ended = False
        self._finished = False  # nothing more will be answered
        self._unsent_bytes = 0
        self._reply_bytes = 0  # of the last large reply, which stays whole until it is all sent
        self._held_bytes = 0
        self._heard_at = self._since = site.now  # `_since` is when the present state began

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        transport.set_write_buffer_limits(SMALL_BYTES)
        if len(self.connections) > limits.CONNECTIONS:
            self._reader.stop(Overloaded("The server has too many connections. Retry shortly."))
            self._advance()

    def data_received(self, data: bytes) -> None:  # type: ignore[override]
        self._heard_at = self._site.now
        if not self._reader.midway and self._current is None and not self._finished:
            self._since = self._heard_at
        self._reader.feed(data)
        self._advance()

    def eof_received(self) -> bool:  # type: ignore[override]
        """A client may close its side and still wait for its answers."""
        self._input_ended = True
        self._advance()
        return not (self._finished or self._site.guard.has_tls)  # which has no half-open state

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._finish()
        self._hold_unsent(0)
        if self._delegated:
            self.on_response_complete()  # uvicorn will not call it now

    def pause_writing(self) -> None:
        super().pause_writing()
        self._hold_unsent(self.transport.get_write_buffer_size())

    def resume_writing(self) -> None:
        super().resume_writing()
        self._hold_unsent(0)
        self.loop.call_soon(self._advance)

    def shutdown(self) -> None:
        if self._current is None:
            self._close()
        else:
            self._current.keep_alive = False

    def on_response_complete(self) -> None:
        """The ASGI app has answered."""
        if self._delegated:
            self._delegated = False
            self._conclude()

    def sweep(self) -> None:
        """Ends whatever has waited too long."""
        now = self._site.now
        waited = now - self._since
        if self._unsent_bytes:
            if (unsent := self.transport.get_write_buffer_size()) < self._unsent_bytes:
                self._hold_unsent(unsent)
            elif waited > limits.STALLED_SECONDS:
                self.transport.abort()
        elif self._finished:
            # TLS hides the last of what is unsent, and has a timer of its own for closing.
            is_parting = self._site.guard.has_tls and self.transport.is_closing()
            if waited > _LINGER_SECONDS and not is_parting:
                self.transport.abort()
        elif self._current is not None:
            if waited > limits.CALL_SECONDS and not self._delegated:
                self._current.keep_alive = False  # its late answer must not go to another request
                self._respond(_took_too_long(self._current))
        elif self._reader.midway:
            if now - self._heard_at > limits.STALLED_SECONDS or waited > _SLOWEST_REQUEST_SECONDS:
                self._reader.stop(RequestTimeout("The request did not arrive whole in time."))
                self._advance()
        elif waited > limits.IDLE_SECONDS:
            self.transport.close()

    def _advance(self) -> None:
        """Starts waiting requests, for as long as they are answered at once."""
        requests, flow = self._reader.requests, self.flow
        self._advancing = True
        turn = _TURN_REQUESTS
        while requests and self._current is None and not flow.write_paused:
            if not turn:
                self.loop.call_soon(self._advance)
                break
            turn -= 1
            self._start(requests.popleft())
        self._advancing = False
        if requests:
            flow.pause_reading()
        elif flow.read_paused or self._input_ended or self._reader.wants_continue:
            self._await_input()

    def _await_input(self) -> None:
        if self.transport.is_closing():
            return
        if not self._input_ended:
            self._heard_at = self._site.now
            self.flow.resume_reading()
        if self._current is not None:
            return
        if self._input_ended:
            self.transport.close()
        elif self._reader.wants_continue:
            self._reader.wants_continue = False
            self.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")

    def _start(self, request: Request, is_map_fresh: bool = False) -> None:
        site, self._current = self._site, request
        self._since = site.now
        try:
            if request.refusal is not None:
                raise request.refusal
            site.guard.check(request.headers)
            if site.gate is not None:
                request.token = site.gate.admit(request.headers)
            if not site.calls.serve(request, self._respond):
                self._delegate(request)
        except Exception as error:  # noqa: BLE001 - the caller must get an answer
            if type(error) is UnknownToken and site.gate and not is_map_fresh:
                spawn(self._start_with_fresh_map(site.gate, request))
            else:
                self._respond(as_answer(error))

    async def _start_with_fresh_map(self, gate: Gate, request: Request) -> None:
        """The token may have been made a moment ago, through another process."""
        await gate.directory.refresh_if_possible()
        if self.transport.is_closing():
            self._respond(UnknownToken())
        elif self._current is request:
            self._start(request, is_map_fresh=True)

    def _respond(self, outcome: bytes | SherpaError) -> None:
        request = self._current
        if request is None:
            return  # the sweep has answered
        if self.transport.is_closing():
            pass
        elif type(outcome) is bytes and len(outcome) <= SMALL_BYTES and request.keep_alive:
            self.transport.write(_OK % (len(outcome), outcome))
        else:
            self.transport.writelines(self._unusual_reply(request, outcome))
        self._conclude()

    def _unusual_reply(self, request: Request, outcome: bytes | SherpaError) -> list[bytes]:
        if isinstance(outcome, bytes) and len(outcome) > SMALL_BYTES:
            self._reply_bytes = len(outcome)
            if self._site.budget.spent and _only_reads(request):
                outcome = out_of_buffers()
        headers = b"" if request.keep_alive else _CLOSE
        if isinstance(outcome, bytes):
            status, body = 200, outcome
        else:
            status, body = outcome.status, outcome.to_json()
            headers += b"".join(b"%b: %b\r\n" % each for each in headers_for(outcome))
        head = _HEAD % (STATUS_LINE[status], len(body), headers)
        return [head] if request.method == b"HEAD" else [head, body]

    def _conclude(self) -> None:
        request, self._current = self._current, None
        assert request is not None
        if request.body:
            self._site.budget.held -= len(request.body)
        self._since = self._site.now
        if not request.keep_alive:
            self._finish()
            if not self.transport.is_closing():
                # Closing over unread input would reset the connection, and lose the reply.
                if self.transport.can_write_eof():
                    self.transport.write_eof()
                elif request.refusal is None:
                    self._close()
                self._await_input()
        elif not self._advancing:
            self._advance()

    def _close(self) -> None:
        self.transport.close()
        if self._site.guard.has_tls and self._reply_bytes <= SMALL_BYTES:
            # TLS waits for the client's farewell, which one that is idle in a pool never sends.
            self.loop.call_later(_FAREWELL_SECONDS, self.transport.abort)

    def _finish(self) -> None:
        self._finished = True
        self._reader.discard()

    def _hold_unsent(self, size: int) -> None:
        held = size and max(size, self._reply_bytes)
        self._site.budget.held += held - self._held_bytes
        self._unsent_bytes, self._held_bytes = size, held
        self._since = self._site.now

    def _delegate(self, request: Request) -> None:
        path, _, query = request.target.partition(b"?")
        scope: Any = {
            "type": "http",
            "asgi": {"version": self.asgi_version, "spec_version": "2.3"},
            "http_version": "1.1",
            "server": self.server,
            "client": self.client,
            "scheme": self.scheme,
            "method": request.method.decode(),
            "root_path": "",
            "path": unquote(path.decode()),
            "raw_path": path,
            "query_string": query,
            "headers": list(request.headers.items()),
            "auth": request.token,
        }
        self.cycle = RequestResponseCycle(
            scope=scope,
            transport=self.transport,
            flow=self.flow,
            logger=self.logger,
            access_logger=self.access_logger,
            access_log=False,
            default_headers=[],
            message_event=asyncio.Event(),
            expect_100_continue=False,
            keep_alive=request.keep_alive,
            on_response=self.on_response_complete,
        )
        self.cycle.body += request.body
        self.cycle.more_body = False
        self.cycle.message_event.set()
        self._delegated = True
        self._start_asgi_task(self.cycle, self._run_app)

    async def _run_app(self, scope: Any, receive: Any, send: Any) -> None:
        async def send_counted(message: Any) -> None:
            self._reply_bytes = len(message.get("body", b"")) or self._reply_bytes
            await send(message)

        await self.app(scope, receive, send_counted)


def _only_reads(request: Request) -> bool:
    return request.method == b"GET" or request.target.startswith(b"/V1/multiget/")


def _took_too_long(request: Request) -> SherpaError:
    cause = "The storage unit did not answer in time"
    return Unavailable(f"{cause}. Retry.") if _only_reads(request) else outcome_unknown(cause)
