"""Look, act, and report the reason."""

import asyncio
import logging
from collections import deque
from time import monotonic
from typing import NoReturn

from msgspec.structs import asdict

from sherpa import AsyncClient, Decision, OutcomeUnknown, SherpaError, Unavailable, YakReport
from yak_balancer.planner import Planner, Step
from yak_balancer.settings import Settings

_REPEAT_REFUSAL_SECONDS = 60.0

logger = logging.getLogger(__name__)


class Balancer:
    def __init__(self, db: AsyncClient, settings: Settings) -> None:
        self._db = db
        self._settings = settings
        self._planner = Planner(settings)
        self._unreported: deque[Decision] = deque(maxlen=200)
        self._quiet_until: dict[tuple[str, str], float] = {}
        self._acting: set[asyncio.Task[None]] = set()

    async def run(self) -> NoReturn:
        while True:
            try:
                await self._round()
            except Unavailable, OutcomeUnknown:
                pass  # the controller is restarting
            except SherpaError as error:
                logger.error("YAK skipped a round: %s", error)
            await asyncio.sleep(self._settings.round_seconds)

    async def _round(self) -> None:
        paused = await self._report()
        steps = self._planner.plan(await self._db.heat(), monotonic(), paused=paused)
        for step in steps:
            if step.kind != "none":
                task = asyncio.create_task(self._take(step))
                self._acting.add(task)
                task.add_done_callback(self._acting.discard)
            if self._is_news(step):
                self._unreported.append(step.decision())
        if self._unreported:
            await self._report()

    async def _report(self) -> bool:
        """Whether YAK is paused."""
        decisions = list(self._unreported)
        status = await self._db.report_decisions(YakReport(decisions, asdict(self._settings)))
        for _ in decisions:
            self._unreported.popleft()
        return status.paused

    async def _take(self, step: Step) -> None:
        table = self._db.table(step.table)
        try:
            if step.kind == "move":
                await table.move(step.shard, step.where or "")
            elif step.kind == "split":
                await table.split(step.shard, step.where, pinned=False)
            else:
                await table.merge(step.shard)
        except SherpaError as error:
            failed = step._replace(kind="none", summary=f"could not {step.summary}")
            self._unreported.append(failed._replace(reason=str(error)).decision())

    def _is_news(self, step: Step) -> bool:
        if step.kind != "none":
            return True
        # A reason's figures change from round to round, and its words do not.
        now, words = monotonic(), "".join(filter(str.isalpha, step.reason))
        self._quiet_until = {key: end for key, end in self._quiet_until.items() if end > now}
        end = now + _REPEAT_REFUSAL_SECONDS
        return self._quiet_until.setdefault((step.summary, words), end) == end
