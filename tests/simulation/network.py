"""A network that delays, reorders, loses and repeats calls. Every message is really encoded."""

from functools import cache

import msgspec

from sherpa.model.errors import OutcomeUnknown, SherpaError
from sherpa.router.abroad import Envelope, Ship
from sherpa.rpc.calls import Unreachable
from sherpa.rpc.peer import answer_decoder
from sherpa.standby.calls import Enlist, HandOver
from tests.simulation.processes import region_of

ABROAD_SECONDS = 0.02

encode = msgspec.msgpack.encode


class Network:
    def __init__(self, random):
        self.random = random
        self.processes = {}
        self.cut_off = set()
        self.severed = set()  # pairs of regions: nothing passes from the first to the second
        self.blocked = set()  # likewise, pairs of processes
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
        self.network, self.caller, self.name = network, caller, name
        self.way = caller.name, name
        self.is_abroad = region_of(caller.name) != region_of(name)

    def send(self, call, respond):
        network, caller = self.network, self.caller
        callee = network.processes.get(self.name)
        if not caller.alive:
            return
        if not callee or not callee.alive or not callee.handler or self.is_cut(self.way):
            caller.later(network.delay(), respond, Unreachable(f"{self.name} is down."))
            return
        exchange = Exchange(self, callee, call, respond)
        if network.loses():
            exchange.lose()
        else:
            callee.later(self.delay(), exchange.deliver, callee, exchange.reply)
        if is_safe_to_repeat(call) and network.random.random() < 3 * network.loss:
            caller.later(network.random.uniform(0, 3), exchange.deliver_again)

    def delay(self):
        return self.network.delay() + self.is_abroad * ABROAD_SECONDS

    def is_cut(self, way):
        network = self.network
        if self.is_abroad and tuple(map(region_of, way)) in network.severed:
            return True
        return way in network.blocked or not network.cut_off.isdisjoint(way)


class Exchange:
    """One call and its answer. As closures these would form a cycle, for the collector to find."""

    def __init__(self, link, callee, call, respond):
        self._link, self._callee, self._call, self._respond = link, callee, call, respond
        self._message, self._answered = encode(call), False
        self._timer = link.caller.later(call.seconds, self.lose)
        callee.on_death[self.lose] = None

    def deliver(self, to, answer):
        if to.handler:
            to.handler.send(_call_decoder(type(self._call))(self._message), answer)

    def deliver_again(self):
        to = self._link.network.processes[self._link.name]  # by now, perhaps its successor
        to.later(0, self.deliver, to, lambda _: None)

    def reply(self, outcome):
        link = self._link
        if not self._callee.alive or link.network.loses() or link.is_cut(link.way[::-1]):
            return self.lose()
        if isinstance(outcome, SherpaError):
            outcome = outcome.to_failure().to_error()
        else:
            outcome = answer_decoder(type(self._call))(encode(outcome))
        return link.caller.later(link.delay(), self._settle, outcome)

    def lose(self):
        link, error = self._link, Unreachable if self._call.repeatable else OutcomeUnknown
        link.caller.later(link.network.delay(), self._settle, error(f"{link.name} went away."))

    def _settle(self, outcome):
        if not self._answered:
            self._answered = True
            self._callee.on_death.pop(self.lose, None)
            self._timer.cancel()
            self._respond(outcome)


@cache
def _call_decoder(kind):
    return msgspec.msgpack.Decoder(kind).decode


def is_safe_to_repeat(call):
    """A late copy of a user's wish would be a new wish. Anything a unit is sent must be safe."""
    if isinstance(call, Envelope):
        return isinstance(call.call, Ship) or is_safe_to_repeat(call.call)
    return type(call).__module__.startswith(
        ("sherpa.storage.", "sherpa.standby.")
    ) and not isinstance(call, Enlist | HandOver)
