"""Taking calls to their records' masters, by following referrals.

A region believes itself master only when it is, so a stale referral costs a hop and no more.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import starmap

import msgspec

from sherpa.model.errors import BadRequest, NotYet, SherpaError, Unavailable
from sherpa.router import confirming, placed
from sherpa.router.directory import Directory
from sherpa.rpc.calls import ask
from sherpa.rpc.retries import RETRYABLE, persistently
from sherpa.storage.calls import REFERRAL, Get, GetMany, Write, WriteMany, region_in
from sherpa.storage.reads import record_not_found
from sherpa.storage.region_calls import Verdict

type Outcomes = dict[int, bytes | SherpaError]  # by index
type Masters = dict[int, int]  # for each index, the id of the region to ask

_decode_verdict = msgspec.msgpack.Decoder(Verdict).decode


async def one(
    directory: Directory, key: bytes, call: Get | Write, master: int, remote: bool = False
) -> bytes:
    if isinstance(call, Get):
        outcome = (await reads(directory, [call], {0: master}))[0]
    else:
        outcome = (await writes(directory, [call], {0: master}, remote))[0]
    if isinstance(outcome, SherpaError):
        raise outcome
    if outcome == b"null":
        raise record_not_found(key)
    return outcome


async def write_for_two(directory: Directory, table: str, key: bytes, write: Write) -> bytes:
    here = await address_for_two(directory, table, [(key, write)])
    return await one(directory, key, write, here, remote=True)


async def address_for_two(
    directory: Directory, table: str, items: Sequence[tuple[bytes, Write]]
) -> int:
    """Prepares writes that a second region must acknowledge. Returns this region's id."""
    route = directory.routes.get(table) or await persistently(
        lambda: directory.current_route(table)
    )
    if not confirming.witnesses(directory, route.table.id):
        await directory.refresh_if_possible()
        if not confirming.witnesses(directory, route.table.id):
            raise BadRequest(f"ack=remote needs a second region, and no other serves {table!r}.")
    for key, write in items:
        route.address(write, key)
    return directory.region.id


async def reads(directory: Directory, gets: Sequence[Get], masters: Masters) -> Outcomes:
    search = _Search(directory, masters, lambda indexes: GetMany([gets[n] for n in indexes]))
    return await search.run()


async def writes(
    directory: Directory, calls: Sequence[Write], masters: Masters, remote: bool
) -> Outcomes:
    """A write is answered only once this region has it, and with `remote` another too."""
    here = directory.region.id
    search = _Search(directory, masters, lambda some: WriteMany([calls[n] for n in some], here))
    outcomes = await search.run()
    made: dict[int, dict[int, Verdict]] = defaultdict(dict)
    for index, outcome in outcomes.items():
        if isinstance(outcome, bytes):
            verdict = made[masters[index]][index] = _decode_verdict(outcome)
            outcomes[index] = verdict.reply
    waits = (
        confirming.confirm(directory, master, calls, verdicts)
        for master, verdicts in made.items()
        if remote or master != here
    )
    for doubts in await asyncio.gather(*waits):
        outcomes |= doubts
    return outcomes


class _Search:
    """Leaves in `masters` the region that answered each."""

    def __init__(
        self,
        directory: Directory,
        masters: Masters,
        call_for: Callable[[list[int]], GetMany | WriteMany],
    ) -> None:
        self._directory = directory
        self._masters = masters
        self._call_for = call_for
        self._outcomes: Outcomes = {}
        self._obstacles: dict[int, SherpaError] = {}  # why each region last failed to answer

    async def run(self) -> Outcomes:
        try:
            await persistently(self._round)
        except Unavailable as cause:
            return dict.fromkeys(self._masters, cause) | self._outcomes
        return self._outcomes

    async def _round(self) -> None:
        by_master: dict[int, list[int]] = defaultdict(list)
        for index, master in self._masters.items():
            if index not in self._outcomes:
                by_master[master].append(index)
        for obstacle in await asyncio.gather(*starmap(self._ask, by_master.items())):
            if obstacle:
                raise obstacle

    async def _ask(self, master: int, indexes: list[int]) -> SherpaError | None:
        """Returns why some must be asked again, if they must."""
        self._obstacles.pop(master, None)
        try:
            results = await self._send(master, self._call_for(indexes))
        except RETRYABLE as obstacle:
            await self._directory.refresh_if_possible()
            # The master may have been evicted meanwhile, which this region's copy would show.
            self._masters |= dict.fromkeys(indexes, self._directory.region.id)
            self._obstacles[master] = obstacle
            return obstacle
        except SherpaError as error:
            self._outcomes |= dict.fromkeys(indexes, error)
            return None
        again: SherpaError | None = None
        for index, result in zip(indexes, results, strict=True):
            assert result is not None
            if result[0] == REFERRAL:
                self._masters[index] = region_in(result)
                again = again or self._referred(self._masters[index])
            elif isinstance(refusal := placed.error_in(result), RETRYABLE):
                again = refusal
            else:
                self._outcomes[index] = refusal or result
        return again

    async def _send(self, master: int, call: GetMany | WriteMany) -> Sequence[bytes | None]:
        directory = self._directory
        if master == directory.region.id:
            return await placed.serve(directory, call)
        if master not in directory.atlas.regions:
            raise NotYet("The record's master is a region that this one has yet to learn of.")
        return await ask(directory.abroad(directory.atlas.regions[master]), call)

    def _referred(self, master: int) -> SherpaError:
        if obstacle := self._obstacles.get(master):
            return obstacle
        region = self._directory.atlas.regions.get(master)
        name = region.name if region else "a new region"
        return NotYet(f"The record's master, {name}, could not be reached or is behind. Retry.")
