"""The units that streams do not wait for. One that is frozen would cost every page a timeout."""

import asyncio

from sherpa.model.errors import SherpaError
from sherpa.router.directory import Directory
from sherpa.rpc.calls import ask
from sherpa.runtime.answers import spawn
from sherpa.storage.calls import MeasureTables

_RETRY_SECONDS = 0.05


class Outages:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self.causes: dict[str, SherpaError] = {}  # by unit

    def note(self, unit: str, cause: SherpaError) -> None:
        if unit not in self.causes:
            self.causes[unit] = cause
            spawn(self._until_it_answers(unit))

    async def _until_it_answers(self, unit: str) -> None:
        while link := self._directory.units.get(unit):
            try:
                await ask(link, MeasureTables([]))
                break
            except SherpaError:
                await asyncio.sleep(_RETRY_SECONDS)
        del self.causes[unit]
