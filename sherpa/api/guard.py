"""Who is served. A loopback port is open to every web page on the machine, by a form or by DNS
rebinding, so requests must name a loopback host and come from no other origin."""

import re
from functools import lru_cache

from sherpa.model.errors import Forbidden, Unavailable, excerpt

_LOOPBACK_HOST = re.compile(rb"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d{1,5})?[ \t]*", re.I)


@lru_cache(maxsize=64)
def _is_loopback(host: bytes) -> bool:
    return _LOOPBACK_HOST.fullmatch(host) is not None


def check_caller(headers: dict[bytes, bytes], cluster: bytes) -> None:
    host = headers.get(b"host", b"localhost")  # a browser always sends one
    if not _is_loopback(host):
        raise Forbidden(
            f"Host {excerpt(host.decode('latin-1'))} is not served. Use localhost or 127.0.0.1."
        )
    if b"origin" in headers and headers[b"origin"] != b"http://" + host:
        raise Forbidden("Web pages from other origins may not call Sherpa.")
    if headers.get(b"sherpa-cluster", cluster) != cluster:
        raise Unavailable("This address belongs to another cluster now. Fetch the routes again.")
