"""One link to several processes, of which any one will do, or only one is active."""

from collections.abc import Sequence

from sherpa.model.errors import OutcomeUnknown, SherpaError, StandingBy
from sherpa.rpc.calls import Call, Link, Silent, Unreachable
from sherpa.runtime.answers import Respond


class Rotation:
    """It stays with a process for as long as that answers."""

    def __init__(self, links: Sequence[Link], first: int = 0) -> None:
        self._links = links
        self._current = first % len(links)

    def send[R](self, call: Call[R], respond: Respond[R]) -> None:
        self._try(self._current, len(self._links) - 1, call, respond)

    def _try[R](self, index: int, others: int, call: Call[R], respond: Respond[R]) -> None:
        def settle(outcome: R | SherpaError) -> None:
            following = (index + 1) % len(self._links)
            if not isinstance(outcome, Unreachable | StandingBy | Silent | OutcomeUnknown):
                self._current = index
            elif self._current == index:
                self._current = following
            if not isinstance(outcome, Unreachable | StandingBy):
                respond(outcome)
            elif others:
                self._try(following, others - 1, call, respond)
            else:
                respond(Unreachable(str(outcome)))

        self._links[index].send(call, settle)


def any_of(links: Sequence[Link], first: int = 0) -> Link:
    return links[0] if len(links) == 1 else Rotation(links, first)
