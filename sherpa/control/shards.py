"""Carrying out splits, merges and moves. The plan is stored first and every step can be repeated,
so a controller that restarts just takes each plan from the top."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import NoReturn

from sherpa.control import operations as rules
from sherpa.control.calls import MoveWish, Operation, Reshape, SplitWish
from sherpa.control.catalog import Catalog
from sherpa.control.registry import Registry
from sherpa.log.format import START
from sherpa.model.errors import Conflict, Overloaded, SherpaError, Unavailable
from sherpa.model.heat import Second
from sherpa.model.plans import Merge, Move, Split
from sherpa.runtime.answers import now
from sherpa.storage import calls

ANSWER_SECONDS = 2.0
_STALLED_SECONDS = 15.0  # a move that gets no further for this long is undone
_RETRY_SECONDS = 0.1


class _TableDropped(Exception):
    pass


class Shards:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._in_hand: set[int] = set()

    async def run(self) -> NoReturn:
        async with asyncio.TaskGroup() as tasks:
            while True:
                await self._registry.holds_within(60, self._untaken)
                for operation in self._untaken(self._registry.catalog):
                    self._in_hand.add(operation.number)
                    tasks.create_task(self._carry_out(operation))
        raise AssertionError  # for the type checker: the group never ends

    async def reshape(self, request: Reshape) -> bool:
        """Whether it is done yet. Asking again with the same token starts nothing."""
        registry, middle = self._registry, b""
        if not rules.is_known(registry.catalog, request.token):
            table, shard = rules.locate(registry.catalog, request.table, request.shard)
            match request.wish:
                case SplitWish(at=None):
                    middle = await registry.ask(shard.unit, calls.FindMiddle(table.id, shard.id))
                case MoveWish(to) if to != shard.unit and to in registry.catalog.members:
                    await self._check_up([shard.unit, to])
        await registry.change(partial(rules.with_operation, request=request, middle=middle))
        if not await registry.holds_within(ANSWER_SECONDS, lambda c: request.token in c.outcomes):
            return False
        if failure := registry.catalog.outcomes[request.token]:
            raise failure.to_error()
        return True

    async def _check_up(self, units: list[str]) -> None:
        """A move that began could not be cleared up until the unit was back."""
        if down := sorted(set(units) - set(await self._registry.live(units))):
            raise Conflict(f"{down[0]} is down, so the shard stays put.")

    def _untaken(self, catalog: Catalog) -> list[Operation]:
        return [
            each
            for number, each in catalog.operations.items()
            if number not in self._in_hand and catalog.tables[each.table].phase == "ready"
        ]

    async def _carry_out(self, operation: Operation) -> None:
        registry, number, plan = self._registry, operation.number, operation.plan
        with suppress(_TableDropped):
            if isinstance(plan, Move):
                await self._move(operation, plan)
            else:
                unit = rules.locate(registry.catalog, operation.table, plan.shard)[1].unit
                await self._insist(operation, partial(registry.ask, unit, _step_of(plan)))
                await self._record(operation, partial(rules.once_done, number=number))
        self._in_hand.remove(number)

    async def _move(self, operation: Operation, move: Move) -> None:
        ask, number, phase = self._registry.ask, move.number, operation.phase
        if phase == "running":
            try:
                history = await self._copy_and_hand_out(operation, move)
            except SherpaError as cause:
                history = []
                if await self._insist(
                    operation, partial(ask, move.source, calls.AbortMove(number))
                ):
                    failure = Conflict(
                        f"The move to {move.target} was undone, and the shard stays put. {cause}"
                    )
                    undo = partial(rules.once_aborted, number=number, failure=failure.to_failure())
                    await self._record(operation, undo)
                    phase = "undoing"
            if phase == "running":
                await self._insist(operation, partial(self._hand_in, move, history))
                await self._record(operation, partial(rules.once_done, number=number))
        with_spare_rows = move.target if phase == "undoing" else move.source
        await self._insist(operation, partial(ask, with_spare_rows, calls.EndMove(number)))
        await self._record(operation, partial(rules.without, number=number))

    async def _copy_and_hand_out(self, operation: Operation, move: Move) -> list[Second]:
        last, progressed_at = None, now()
        while True:
            cause: SherpaError = Overloaded(f"{move.target} could not keep up with the shard.")
            self._check_wanted(operation)
            try:
                reception = await self._receive(move)
                if reception.stage in ("caught up", "owned"):
                    return await self._registry.ask(move.source, calls.HandOut(move.number))
                if reception != last or reception.stage == "throttled":
                    last, progressed_at = reception, now()
            except (Unavailable, Overloaded) as passing:
                cause = passing
                await asyncio.sleep(_RETRY_SECONDS)
            if now() - progressed_at > _STALLED_SECONDS:
                raise cause

    async def _hand_in(self, move: Move, history: list[Second]) -> None:
        if (await self._receive(move, history)).stage != "owned":
            raise Unavailable(f"{move.target} has not taken the shard over yet.")

    async def _receive(self, move: Move, history: list[Second] | None = None) -> calls.Reception:
        """`history` comes once the source has handed the shard out."""
        registry, handed_out = self._registry, history is not None
        floor, source = rules.floor(registry.catalog), registry.catalog.members[move.source].address
        # By the handover the target has long known where to start, and the source may be down.
        since = (
            START
            if handed_out
            else await registry.ask(move.source, calls.BeginSending(move, floor))
        )
        await registry.brief(move.target)
        step = calls.Receive(move, floor, source, since, handed_out, tuple(history or ()))
        return await registry.ask(move.target, step)

    async def _record(self, operation: Operation, change: Callable[[Catalog], Catalog]) -> None:
        await self._insist(operation, partial(self._registry.change, change))

    async def _insist[T](self, operation: Operation, step: Callable[[], Awaitable[T]]) -> T:
        while True:
            self._check_wanted(operation)
            with suppress(SherpaError):
                return await step()
            await asyncio.sleep(_RETRY_SECONDS)

    def _check_wanted(self, operation: Operation) -> None:
        """Dropping a table ends its operations, on the units and in the catalog."""
        catalog = self._registry.catalog
        if operation.number not in catalog.operations:
            raise _TableDropped
        if catalog.tables[operation.table].phase != "ready":
            raise _TableDropped


def _step_of(plan: Split | Merge) -> calls.SplitShard | calls.MergeShards:
    return calls.SplitShard(plan) if isinstance(plan, Split) else calls.MergeShards(plan)
