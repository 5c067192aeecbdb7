"""An upper bound on what measuring heat costs each request."""

from random import Random
from timeit import repeat

import click

from bench.dataset import key_at
from sherpa.model import keys
from sherpa.storage.entries import ShardsCreated
from sherpa.storage.meters import KeySampler
from sherpa.storage.ownership import Ownership, SavedOwnership

_REQUESTS_A_SECOND = 50_000


@click.command()
def main() -> None:
    """Time a busy second's counting and sampling, and the ownership check that holds them."""
    ownership = Ownership(SavedOwnership(), KeySampler(Random(1)))
    ownership.create(ShardsCreated(1, False, True, [(1, keys.FIRST, keys.LAST)]))
    places = [key_at(number).encode() for number in range(_REQUESTS_A_SECOND)]

    def one_second() -> None:
        for place in places:
            ownership.serving(1, place)
        ownership.sampler.end_second(len(places))
        for shard in ownership.shards():
            shard.end_second(0, 0)

    seconds = sorted(repeat(one_second, number=1, repeat=21))[10]
    click.echo(f"{1e6 * seconds / len(places):.2f} µs a request")


if __name__ == "__main__":
    main()
