"""Choosing one of several processes for a job, such as a region's archiving."""

from msgspec.structs import replace

from sherpa.control.calls import Hold
from sherpa.control.catalog import Catalog
from sherpa.control.registry import Registry
from sherpa.runtime.answers import now


class Tenures:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._began = now()  # the controller before this one may just have heard from each holder
        self._heard_at: dict[str, float] = {}

    async def hold(self, call: Hold) -> str:
        def decide(catalog: Catalog) -> Catalog:
            holder = catalog.holders.get(call.job, call.name)
            silence = now() - self._heard_at.get(call.job, self._began)
            if holder != call.name and silence < call.tenure_seconds:
                return catalog
            self._heard_at[call.job] = now()
            return replace(catalog, holders={**catalog.holders, call.job: call.name})

        return (await self._registry.change(decide)).holders[call.job]
