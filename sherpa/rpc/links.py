"""One link for each other process."""

from sherpa.rpc.calls import Address, Call, Connect, Link, Unreachable
from sherpa.runtime.answers import Respond


class Links:
    def __init__(self, connect: Connect) -> None:
        self._connect = connect
        self._by_name: dict[str, tuple[Address, Link]] = {}

    def to(self, address: Address) -> Link:
        known = self._by_name.get(address.name)
        if known is None or known[0] != address:
            known = self._by_name[address.name] = address, self._connect(address)
        return known[1]


class Unstarted:
    """Stands for a process that has no address yet."""

    def __init__(self, name: str) -> None:
        self._name = name

    def send[R](self, call: Call[R], respond: Respond[R]) -> None:
        respond(Unreachable(f"{self._name} has not started yet."))
