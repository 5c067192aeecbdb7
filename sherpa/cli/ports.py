"""The ports of a cluster that runs on one machine."""

import os
import socket
from contextlib import suppress

from sherpa.model.errors import CannotStart
from sherpa.rpc.calls import Address

HOST = "127.0.0.1"


class Ports:
    def __init__(self) -> None:
        self._held: list[socket.socket] = []

    def address(self, name: str) -> Address:
        return Address(name, HOST, self.reserve())

    def reserve(self) -> int:
        """A free port, held but not listened on. A child's address then outlasts its restarts, and
        while it is down its callers are refused at once."""
        holder = socket.socket()
        holder.bind((HOST, 0))
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        self._held.append(holder)
        return int(holder.getsockname()[1])


def listen(port: int, option: str = "--port") -> socket.socket:
    try:
        return socket.create_server((HOST, port), backlog=2048)
    except (OSError, OverflowError) as error:
        cause = os.strerror(error.errno or 0) if isinstance(error, OSError) else "There is none"
        raise CannotStart(
            f"Cannot listen on port {port}: {cause}. Choose another {option}."
        ) from None


def listen_near(port: int) -> socket.socket:
    with suppress(CannotStart):
        return listen(port)
    return listen(0)
