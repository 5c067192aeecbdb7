"""How a lineup may change. No I/O."""

from typing import Any

from msgspec.structs import replace

from sherpa.log.format import START
from sherpa.model import limits
from sherpa.model.errors import Conflict, NotFound, NotYet, excerpt
from sherpa.rpc.calls import Call
from sherpa.runtime.answers import Respond
from sherpa.standby.calls import Begin, Claim, Dismiss, Enlist, LineupCall, Look, Overrule, Reseat
from sherpa.standby.lineup import NAMENODE, Lineup

_BEGINNINGS = 100


def after(lineup: Lineup | None, call: LineupCall) -> Lineup:
    if isinstance(call, Enlist):
        return _founded(call) if lineup is None else _enlisted(lineup, call)
    if lineup is None:
        raise NotFound(f"{excerpt(call.group)} has no copies.")
    match call:
        case Look():
            return lineup
        case Claim(_, copy, silent):
            is_whole = copy.name in lineup.in_sync and lineup.copies[copy.name].id == copy.id
            if silent != lineup.primary or not is_whole:
                return lineup
            return _seated(lineup, copy.name, tuple(n for n in lineup.in_sync if n != silent))
        case Begin(_, term, written):
            if term != lineup.term:
                return lineup
            # A term that left nothing in this log says nothing about it.
            kept = [each for each in lineup.beginnings if each[0] <= written.term][:_BEGINNINGS]
            return replace(lineup, beginnings=(*kept, (term, written)))
        case Reseat(_, version, primary, in_sync):
            if version != lineup.version:
                raise Conflict(f"The copies of {call.group} changed meanwhile. Retry.")
            return _seated(lineup, primary, in_sync)
        case Overrule(_, name):
            if name == lineup.primary or name not in lineup.copies:
                return lineup
            return _seated(replace(lineup, in_sync=(name,)), name, (name,))
        case Dismiss(_, name):
            if name in lineup.in_sync:
                raise Conflict(f"{name} is in sync. Stop it first, while another copy serves.")
            copies = {other: copy for other, copy in lineup.copies.items() if other != name}
            return replace(lineup, version=lineup.version + 1, copies=copies)


def _founded(call: Enlist) -> Lineup:
    if call.log_id is None:
        raise Conflict(f"{call.group} has no other copy.")
    name = call.copy.name
    return Lineup(call.log_id, call.written.term + 1, 1, name, (name,), {name: call.copy})


def _enlisted(lineup: Lineup, call: Enlist) -> Lineup:
    name, has_the_log = call.copy.name, call.log_id == lineup.log_id
    if name in lineup.in_sync and not (has_the_log and lineup.copies[name].id == call.copy.id):
        if others := [each for each in lineup.in_sync if each != name]:
            raise NotYet(f"{name} has lost its data, and waits for {others[0]} to serve alone.")
        rebuild = "" if call.group == NAMENODE else f", or run `sherpa unit rebuild {call.group}`"
        raise Conflict(
            f"The data folder of {name} was emptied or replaced, so its records would seem to be "
            f"gone. Put the original folder back{rebuild}."
        )
    if not has_the_log and call.written != START:
        raise Conflict(
            f"The data folder of {name} is not a copy of {call.group}. Use an empty one."
        )
    if len(copies := {**lineup.copies, name: call.copy}) > 1 + limits.STANDBYS:
        raise Conflict(
            f"{call.group} has {limits.STANDBYS} standbys, which is the most. "
            "Take one that is gone off the list with `sherpa standby remove`."
        )
    # A primary that restarts may have sent a batch that it did not keep, so it needs a new term.
    term = max(lineup.term, call.written.term) + 1 if name == lineup.primary else lineup.term
    return replace(lineup, term=term, version=lineup.version + 1, copies=copies)


def _seated(lineup: Lineup, primary: str, in_sync: tuple[str, ...]) -> Lineup:
    assert primary in lineup.in_sync and primary in in_sync
    term = lineup.term + (primary != lineup.primary)
    beginnings = lineup.beginnings if len(in_sync) < len(lineup.copies) else ()
    version = lineup.version + 1
    return Lineup(lineup.log_id, term, version, primary, in_sync, lineup.copies, beginnings)


class Unsupervised:
    """Stands for the controller, for a log that has only ever had one copy."""

    def __init__(self) -> None:
        self._lineup: Lineup | None = None

    def send(self, call: Call[Any], respond: Respond[Any]) -> None:
        assert isinstance(call, LineupCall)
        try:
            self._lineup = after(self._lineup, call)
        except Conflict as refusal:
            respond(refusal)
        else:
            respond(self._lineup)
