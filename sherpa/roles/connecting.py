"""How a role reaches the others, and is reached."""

import os
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sherpa.control.calls import GetMap, ShardMap
from sherpa.control.joining import once_up
from sherpa.model.errors import CannotStart
from sherpa.roles.config import Common, url_of
from sherpa.router.directory import Directory
from sherpa.rpc.calls import Address, Link
from sherpa.rpc.peer import Peer
from sherpa.rpc.rotation import any_of
from sherpa.rpc.server import serve_calls


class Wiring:
    def __init__(self, config: Common) -> None:
        self._config = config
        self._client_tls: ssl.SSLContext | None = None
        self.server_tls: ssl.SSLContext | None = None
        if tls := config.tls:
            self._client_tls = ssl.create_default_context(cafile=tls.authority)
            self.server_tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            self.server_tls.load_cert_chain(tls.certificate, tls.key)
        self.controller = self.any_of(config.controllers)

    def connect(self, address: Address) -> Link:
        return Peer(address, self._config.secret, self._client_tls)

    def any_of(self, addresses: list[Address]) -> Link:
        return any_of(list(map(self.connect, addresses)))

    async def directory(self) -> Directory:
        shard_map = await once_up(self.controller, GetMap(version=-1))
        assert isinstance(shard_map, ShardMap)
        return Directory(shard_map, self.controller, self.connect)

    def url(self, host: str, port: int) -> str:
        return url_of(host, port, self._config.tls)

    def listen(self, host: str, port: int) -> socket.socket:
        # `sherpa up` keeps the port bound, without listening, so that it survives our restarts.
        with cannot_listen(host := self._config.bind or host, port):
            return socket.create_server((host, port), family=family_of(host), reuse_port=True)

    async def serve(self, address: Address, calls: Any, handler: Link) -> None:
        listener, secret = self.listen(address.host, address.port), self._config.secret
        await serve_calls(listener, address.name, secret, calls, handler, self.server_tls)


def family_of(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


@contextmanager
def cannot_listen(host: str, port: int) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        number = error.errno or 0  # the resolver's are negative
        cause = os.strerror(number) if number > 0 else "The name is not known"
        raise CannotStart(
            f"Cannot listen on {host}, port {port}: {cause}. Check this process's host, bind and "
            "ports, and that this is its machine."
        ) from None
