"""A network that delays, reorders, loses and repeats calls. Every message is really encoded."""

import msgspec

from sherpa.model.errors import OutcomeUnknown, SherpaError
from sherpa.router.abroad import Envelope, Ship
from sherpa.rpc.calls import Unreachable
from sherpa.rpc.peer import answer_decoder
from tests.simulation.processes import region_of

ABROAD_SECONDS = 0.02

encode = msgspec.msgpack.encode


class Network:
    def __init__(self, random):
        self.random = random
        self.processes = {}
        self.cut_off = set()
        self.severed = set()  # pairs of regions: nothing passes from the first to the second
        self.loss = 0.0

    def connector(self, caller):
        return lambda address: Link(self, caller, address.name)

    def delay(self):
        slow = self.random.random() < 5 * self.loss
        return self.random.uniform(0.0001, 0.3 if slow else 0.003)

    def loses(self):
        return self.random.random() < self.loss


class Link:
    def __init__(self, network, caller, name):
        self._network, self._caller, self._name = network, caller, name
        self._way = region_of(caller.name), region_of(name)

    def send(self, call, respond):
        network, caller = self._network, self._caller
        callee = network.processes.get(self._name)
        if not caller.alive:
            return
        if not callee or not callee.alive or not callee.handler or self._is_cut(self._way):
            caller.later(network.delay(), lambda: respond(Unreachable(f"{self._name} is down.")))
            return
        message, answered = encode(call), []

        def settle(outcome):
            if not answered:
                answered.append(True)
                callee.on_death.pop(lose, None)
                timer.cancel()
                respond(outcome)

        def lose():
            error = Unreachable if call.repeatable else OutcomeUnknown
            caller.later(network.delay(), lambda: settle(error(f"{self._name} went away.")))

        def reply(outcome):
            if not callee.alive or network.loses() or self._is_cut(self._way[::-1]):
                return lose()
            if isinstance(outcome, SherpaError):
                outcome = outcome.to_failure().to_error()
            else:
                outcome = answer_decoder(type(call))(encode(outcome))
            return caller.later(self._delay(), lambda: settle(outcome))

        def deliver(to, answer):
            if to.handler:
                to.handler.send(msgspec.msgpack.decode(message, type=type(call)), answer)

        def deliver_again():
            to = network.processes[self._name]  # by now, perhaps its successor
            to.later(0, lambda: deliver(to, lambda _: None))

        timer = caller.later(call.seconds, lose)
        callee.on_death[lose] = None
        if network.loses():
            lose()
        else:
            callee.later(self._delay(), lambda: deliver(callee, reply))
        if is_safe_to_repeat(call) and network.random.random() < 3 * network.loss:
            caller.later(network.random.uniform(0, 3), deliver_again)

    def _delay(self):
        return self._network.delay() + (self._way[0] != self._way[1]) * ABROAD_SECONDS

    def _is_cut(self, way):
        network = self._network
        return way in network.severed or bool(network.cut_off & {self._caller.name, self._name})


def is_safe_to_repeat(call):
    """A late copy of a user's wish would be a new wish. Anything a unit is sent must be safe."""
    if isinstance(call, Envelope):
        return isinstance(call.call, Ship) or is_safe_to_repeat(call.call)
    return type(call).__module__.startswith("sherpa.storage.")
