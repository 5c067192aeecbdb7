"""WebHDFS calls, and when it is safe to make one again."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from urllib.parse import quote, urlencode, urlsplit

import msgspec
import urllib3
from urllib3.exceptions import ConnectTimeoutError, HTTPError

from sherpa.client.blocking import Client
from sherpa.dfs.client.failures import MAYBE_DONE, NOT_DONE, failure, failure_in
from sherpa.model import limits
from sherpa.model.errors import NotFound, SherpaError
from sherpa.model.paths import InvalidPath, parsed

_CONNECTIONS = 64  # kept open to one server
_TIMEOUT = urllib3.Timeout(connect=5.0, read=limits.TRANSFER_STALLED_SECONDS)
_DATANODE_SECONDS = 10.0  # and as much more with each try, in case it is slow and not stuck
_SLOWEST_BYTES = 8 * limits.MIB  # a second
_FIRST_PAUSE_SECONDS = 0.02
_LONGEST_PAUSE_SECONDS = 1.0


class Connection:
    def __init__(self, url: str | None, token: str | None, retry_seconds: float) -> None:
        self._url = url
        self._token = (os.environ.get("SHERPA_TOKEN", "") if token is None else token).strip()
        self._retry_seconds = retry_seconds
        self._pools: dict[int, urllib3.PoolManager] = {}

    @property
    def _pool(self) -> urllib3.PoolManager:
        """One for each process: after a fork, parent and child would read each other's replies."""
        if (pid := os.getpid()) not in self._pools:
            pool = urllib3.PoolManager(limits.DATANODES, maxsize=_CONNECTIONS, timeout=_TIMEOUT)
            self._pools = {pid: pool}
        return self._pools[pid]

    @cached_property
    def namenode_url(self) -> str:
        try:
            with Client(self._url, token=self._token, direct=False) as db:
                return db.dfs_url()
        except SherpaError as error:  # that there is no DFS must not pass for an absent file
            raise failure("" if isinstance(error, NotFound) else error.code, str(error)) from None

    def call(self, method: str, op: str, path: str, **parameters: object) -> bytes:
        """One that the namenode answers. Only a GET is sent again after a lost reply."""
        self.namenode_url  # noqa: B018 - a cluster that was never there is not waited for
        return self.persistently(
            lambda: self._ask(method, op, path, parameters).data, repeatable=method == "GET"
        )

    def get[T](self, kind: type[T], op: str, path: str, **parameters: object) -> T:
        return msgspec.json.decode(self.call("GET", op, path, **parameters), type=kind)

    def at_datanode(
        self,
        method: str,
        op: str,
        path: str,
        failed: list[str],
        body: bytes | memoryview = b"",
        **parameters: object,
    ) -> urllib3.BaseHTTPResponse:
        """One try. The datanode is added to `failed`, for the next try to avoid."""
        parameters["excludedatanodes"] = ",".join(failed[-limits.DATANODES :]) or None
        location = self._ask(method, op, path, parameters).headers["location"]
        failed.append(urlsplit(location).netloc)
        with failing_as_os_errors("A datanode"):
            reply = self._pool.urlopen(
                method,
                location,
                body=body or None,
                timeout=_DATANODE_SECONDS * min(len(failed), 10) + len(body) / _SLOWEST_BYTES,
                retries=False,
                redirect=False,
                preload_content=False,
                enforce_content_length=False,
            )
            if reply.status >= 400:
                raise failure_in(reply.status, reply.read(limits.MIB))
        return reply

    def persistently[T](self, attempt: Callable[[], T], repeatable: bool = True) -> T:
        deadline, pause = None, _FIRST_PAUSE_SECONDS
        while True:
            try:
                return attempt()
            except OSError as error:
                deadline = deadline or time.monotonic() + self._retry_seconds
                safe = error.errno == NOT_DONE or (repeatable and error.errno == MAYBE_DONE)
                if not safe or time.monotonic() > deadline:
                    raise
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _ask(
        self, method: str, op: str, path: str, parameters: dict[str, object]
    ) -> urllib3.BaseHTTPResponse:
        given = {name: value for name, value in parameters.items() if value is not None}
        try:
            parsed(path)  # urllib3 would resolve a "..", even one below a file
            url = f"{self.namenode_url}/webhdfs/v1{quote(path)}?{urlencode({'op': op} | given)}"
        except InvalidPath as error:
            raise failure(error.code, f"{error} Give a path as /a/b or dfs:///a/b.") from None
        except UnicodeEncodeError:
            raise failure("invalid_path", f"The path {path!r} is not UTF-8 text.") from None
        headers = {"authorization": f"Bearer {self._token}"} if self._token else {}
        with failing_as_os_errors("The namenode"):
            reply = self._pool.urlopen(method, url, headers=headers, retries=False, redirect=False)
        if reply.status >= 400:
            raise failure_in(reply.status, reply.data)
        return reply


@contextmanager
def failing_as_os_errors(server: str) -> Iterator[None]:
    try:
        yield
    except ConnectTimeoutError:  # which a refused connection is, too
        raise failure("unavailable", f"{server} cannot be reached.") from None
    except HTTPError:
        doubt = f"{server} went away before it had answered. A change may have been made."
        raise failure("outcome_unknown", doubt) from None
