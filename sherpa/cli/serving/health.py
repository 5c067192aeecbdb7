"""How a process tells others on its machine whether it serves. It needs no port, folder or token:
the socket is in Linux's abstract namespace, and goes when the process does."""

import hmac
import socket

from sherpa.model.errors import CannotStart

SERVING = "serving"
_ANSWER_SECONDS = 3.0


def _address(name: str, secret: bytes) -> str:
    return "\0sherpa/" + hmac.digest(secret, f"health/{name}".encode(), "sha256").hex()


def claim(name: str, secret: bytes) -> socket.socket:
    """Ports are opened for reuse, so nothing else would stop a process from running twice."""
    listener = socket.socket(socket.AF_UNIX)
    try:
        listener.bind(_address(name, secret))
    except OSError:
        listener.close()
        raise CannotStart(f"{name} is already running on this machine.") from None
    listener.listen()
    return listener


def state_of(name: str, secret: bytes) -> str:
    with socket.socket(socket.AF_UNIX) as asking:
        asking.settimeout(_ANSWER_SECONDS)
        try:
            asking.connect(_address(name, secret))
            return asking.recv(2**16).decode() or "stopping"
        except ConnectionError:
            return "not running on this machine"
        except TimeoutError, BlockingIOError:
            return "running, and does not answer"
