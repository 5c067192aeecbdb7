"""WebHDFS calls, and when it is safe to make one again."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from urllib.parse import quote, urlencode, urlsplit

import msgspec
import urllib3
from urllib3.exceptions import ConnectTimeoutError, HTTPError

from sherpa.client.fronts import Urls
from sherpa.client.trust import TRUST_ADVICE, CaFile, distrust_in
from sherpa.dfs.client.failures import MAYBE_DONE, NOT_DONE, failure, failure_in
from sherpa.dfs.client.finder import Finder
from sherpa.model import limits
from sherpa.model.paths import InvalidPath, parsed

_CONNECTIONS = 64  # kept open to one server
_PATIENT = urllib3.Timeout(connect=3.0, read=limits.TRANSFER_STALLED_SECONDS)
_PROMPT = urllib3.Timeout(connect=3.0, read=5.0)  # a frozen namenode has been replaced by then
_DATANODE_SECONDS = 10.0  # and as much more with each try, in case it is slow and not stuck
_SLOWEST_BYTES = 8 * limits.MIB  # a second
_FIRST_PAUSE_SECONDS = 0.02
_LONGEST_PAUSE_SECONDS = 0.3

# Beside every GET, these do no harm when sent twice.
_REPEATABLE = ("MKDIRS", "LEASE", "RENEW", "RELEASE", "SETREPLICATION", "SETQUOTA")
# These may take long, or nothing can find out what became of them.
_WAITED_FOR = (
    "FSCK",
    "GETCONTENTSUMMARY",
    "BALANCE",
    "TRUNCATE",
    "SAFEMODE",
    "DECOMMISSION",
    "RECOMMISSION",
)


class Connection:
    def __init__(
        self, urls: Urls, token: str | None, ca_file: CaFile, retry_seconds: float
    ) -> None:
        self._token = (os.environ.get("SHERPA_TOKEN", "") if token is None else token).strip()
        self.finder = Finder(urls, self._token, ca_file)
        self.retry_seconds = retry_seconds
        self._pools: dict[int, urllib3.PoolManager] = {}

    @property
    def _pool(self) -> urllib3.PoolManager:
        """One for each process: after a fork, parent and child would read each other's replies."""
        if (pid := os.getpid()) not in self._pools:
            pool = urllib3.PoolManager(
                limits.DATANODES, maxsize=_CONNECTIONS, ca_certs=self.finder.ca_file
            )
            self._pools = {pid: pool}
        return self._pools[pid]

    @property
    def namenode_url(self) -> str:
        return self.finder.namenode_url()

    def call(self, method: str, op: str, path: str, **parameters: object) -> bytes:
        """One that the namenode answers."""
        self.finder.namenode_url()  # a cluster that was never there is not waited for
        repeatable = method == "GET" or op in _REPEATABLE
        return self.persistently(lambda: self._ask(method, op, path, parameters).data, repeatable)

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
        self.finder.check_private(location)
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
                deadline = deadline or time.monotonic() + self.retry_seconds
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
            target = f"/webhdfs/v1{quote(path)}?{urlencode({'op': op} | given)}"
        except InvalidPath as error:
            raise failure(error.code, f"{error} Give a path as /a/b or dfs:///a/b.") from None
        except UnicodeEncodeError:
            raise failure("invalid_path", f"The path {path!r} is not UTF-8 text.") from None
        headers = {"authorization": f"Bearer {self._token}"} if self._token else {}
        url, timeout = self.namenode_url + target, _PATIENT if op in _WAITED_FOR else _PROMPT
        try:
            with failing_as_os_errors("The namenode"):
                reply = self._pool.urlopen(
                    method, url, headers=headers, timeout=timeout, retries=False, redirect=False
                )
            if reply.status >= 400:
                raise failure_in(reply.status, reply.data)
        except OSError as error:
            if error.errno in (NOT_DONE, MAYBE_DONE):
                self.finder.doubt()
            raise
        return reply


@contextmanager
def failing_as_os_errors(server: str) -> Iterator[None]:
    try:
        yield
    except ConnectTimeoutError:  # which a refused connection is, too
        raise failure("unavailable", f"{server} cannot be reached.") from None
    except HTTPError as error:
        if distrust := distrust_in(error.args[0] if error.args else None):
            raise failure("", f"{server} is refused: {distrust}. {TRUST_ADVICE}") from None
        doubt = f"{server} went away before it had answered. A change may have been made."
        raise failure("outcome_unknown", doubt) from None
