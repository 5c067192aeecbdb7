"""Multiget and multiset."""

from collections.abc import Sequence

from sherpa.model import limits
from sherpa.model.errors import SherpaError
from sherpa.router import forwarding
from sherpa.router.directory import Route
from sherpa.router.router import Router
from sherpa.router.scatter import Scatter
from sherpa.rpc.calls import Link
from sherpa.runtime.answers import Respond
from sherpa.runtime.budget import Share
from sherpa.storage.calls import REFERRAL, Get, GetMany, Results, Write, WriteMany, region_in
from sherpa.storage.reads import reply_too_large


async def get_many(router: Router, table: str, gets: Sequence[tuple[bytes, Get]]) -> list[bytes]:
    """Fails as a whole if any key cannot be read."""

    def send(owner: Link, some: list[tuple[bytes, Get]], respond: Respond[Results]) -> None:
        owner.send(GetMany([get for _, get in some]), share.counting(_size_of, respond))

    scatter = Scatter(gets, _address, send)
    with Share(router.budget) as share:
        await scatter.run(router.directory, table)
    if scatter.failures:
        raise next(iter(scatter.failures.values()))
    records = [scatter.answers[index] for index in range(len(gets))]
    if masters := _referred(records):
        found = await forwarding.reads(router.directory, [get for _, get in gets], masters)
        for index, record in found.items():
            if isinstance(record, SherpaError):
                raise record
            records[index] = record
    if sum(map(len, records)) > limits.MULTIGET_REPLY_BYTES:
        raise reply_too_large()
    return records


async def write_many(
    router: Router, table: str, writes: Sequence[tuple[bytes, Write]], remote: bool = False
) -> list[bytes]:
    """Each write's reply or error, as JSON. Raises only if nothing was written."""

    def send(owner: Link, some: list[tuple[bytes, Write]], respond: Respond[Results]) -> None:
        owner.send(WriteMany([write for _, write in some]), respond)

    directory = router.directory
    if remote:
        here = await forwarding.address_for_two(directory, table, writes)
        results, masters = [b""] * len(writes), dict.fromkeys(range(len(writes)), here)
    else:
        results = await Scatter(writes, _address, send).results(directory, table)
        masters = _referred(results)
    if masters:
        outcomes = await forwarding.writes(directory, [w for _, w in writes], masters, remote)
        for index, outcome in outcomes.items():
            results[index] = outcome if isinstance(outcome, bytes) else outcome.to_json()
    return results


def _address(route: Route, item: tuple[bytes, Get | Write]) -> Link:
    return route.address(item[1], item[0])


def _referred(results: list[bytes]) -> dict[int, int]:
    return {n: region_in(result) for n, result in enumerate(results) if result[0] == REFERRAL}


def _size_of(results: Results) -> int:
    return sum(map(len, filter(None, results)))
