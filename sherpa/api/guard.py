"""Who is served. A port is open to every web page that its users visit, by a form or by DNS
rebinding. So requests must come from no other origin, and must name a loopback host unless they
need a token, which a page cannot have."""

import re
from functools import lru_cache
from typing import NamedTuple

from sherpa.model.errors import Forbidden, Unavailable, excerpt

_LOOPBACK_HOST = re.compile(rb"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d{1,5})?[ \t]*", re.I)


@lru_cache(maxsize=64)
def _is_loopback(host: bytes) -> bool:
    return _LOOPBACK_HOST.fullmatch(host) is not None


class Guard(NamedTuple):
    needs_tokens: bool
    has_tls: bool
    cluster: bytes = b""

    def check(self, headers: dict[bytes, bytes]) -> None:
        host = headers.get(b"host", b"localhost")  # a browser always sends one
        if not (self.needs_tokens or _is_loopback(host)):
            raise Forbidden(
                f"Host {excerpt(host.decode('latin-1'))} is not served. Use localhost or 127.0.0.1."
            )
        if b"origin" in headers and not self._is_ours(headers[b"origin"], host):
            raise Forbidden("Web pages from other origins may not call Sherpa.")
        if headers.get(b"sherpa-cluster", self.cluster) != self.cluster:
            raise Unavailable(
                "This address belongs to another cluster now. Fetch the routes again."
            )

    def _is_ours(self, origin: bytes, host: bytes) -> bool:
        if origin == b"https://" + host:
            return self.has_tls or self.needs_tokens  # a proxy in front may have taken TLS off
        return origin == b"http://" + host and not self.has_tls
