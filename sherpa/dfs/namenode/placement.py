"""Where replicas belong. Every function here is pure."""

from collections import Counter
from collections.abc import Iterable, Sequence
from random import Random
from typing import Protocol

_TOLERANCE = 0.1  # of the mean fill, within which the balancer leaves a datanode alone


class Spot(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def rack(self) -> str: ...


def next_spot[S: Spot](taken: Sequence[Spot], free: Iterable[S], random: Random) -> S | None:
    """The second replica goes to another rack, and the third beside the second: a write then
    crosses between racks once, and outlives either. Further ones spread out."""
    on_rack = Counter(spot.rack for spot in taken)
    names = {spot.name for spot in taken}
    options = [spot for spot in free if spot.name not in names]
    if len(taken) == len(on_rack) == 2:
        beside = [spot for spot in options if spot.rack == taken[1].rack]
        options = beside or options
    elif options:
        fewest = min(on_rack[spot.rack] for spot in options)
        options = [spot for spot in options if on_rack[spot.rack] == fewest]
    return random.choice(options) if options else None


def pipeline[S: Spot](writer: str, count: int, free: Sequence[S], random: Random) -> list[S]:
    return filled_up([spot for spot in free if spot.name == writer], count, free, random)


def filled_up[S: Spot](
    taken: Sequence[S], count: int, free: Sequence[S], random: Random
) -> list[S]:
    chosen = list(taken)
    while len(chosen) < count and (spot := next_spot(chosen, free, random)):
        chosen.append(spot)
    return chosen


def by_distance[S: Spot](spots: Iterable[S], reader: Spot | None) -> list[S]:
    if reader is None:
        return list(spots)
    return sorted(spots, key=lambda spot: (spot.name != reader.name, spot.rack != reader.rack))


def racks_of(spots: Iterable[Spot]) -> int:
    return len({spot.rack for spot in spots})


def is_spread(holders: Sequence[Spot], wanted: int, racks: int) -> bool:
    return racks_of(holders) >= min(2, wanted, racks)


def surplus[S: Spot](holders: Sequence[S], fill: dict[str, float]) -> S:
    """The replica to drop: on the rack that has the most, the fullest datanode's."""
    on_rack = Counter(spot.rack for spot in holders)
    return max(holders, key=lambda spot: (on_rack[spot.rack], fill[spot.name]))


def next_move[S: Spot](
    holders: Sequence[S],
    spots: Sequence[S],
    length: int,
    used: dict[str, int],
    fair: dict[str, int],
) -> tuple[S, S] | None:
    """From where to where one of a block's replicas should go, to even out the disks."""
    over = {spot.name: used[spot.name] - fair[spot.name] for spot in spots}
    others = sorted((s for s in spots if s not in holders), key=lambda spot: over[spot.name])
    for source in sorted(holders, key=lambda spot: -over[spot.name]):
        for target in others:
            uneven = (
                over[source.name] > _TOLERANCE * fair[source.name]
                or -over[target.name] > _TOLERANCE * fair[target.name]
            )
            # A block as large as the gap would only swap their places.
            helps = length < over[source.name] - over[target.name]
            after = [target, *(spot for spot in holders if spot is not source)]
            if uneven and helps and racks_of(after) >= min(2, racks_of(holders)):
                return source, target
    return None
