"""Removing tombstones and other annexes once the horizon has passed them, and never by age."""

import asyncio
from contextlib import suppress
from typing import NoReturn

from sherpa.model import keys
from sherpa.model.errors import DiskFull, Overloaded
from sherpa.model.stamps import STAMP_BYTES, Stamp
from sherpa.runtime.answers import now
from sherpa.storage.entries import AnnexSet
from sherpa.storage.state import State
from sherpa.storage.writer import Writer

_CHUNK_ROWS = 256
_LONGEST_REST_SECONDS = 0.01  # between chunks, which still outruns any unit's writes


async def keep_collecting(state: State, writer: Writer, every_seconds: float) -> NoReturn:
    swept: dict[int, Stamp] = {}
    while True:
        await asyncio.sleep(every_seconds)
        horizons = dict(state.standing.horizons)
        with suppress(DiskFull, Overloaded):
            for table_id, horizon in horizons.items():
                if swept.get(table_id) != horizon:
                    await _sweep(state, writer, table_id)
            swept = horizons


async def _sweep(state: State, writer: Writer, table_id: int) -> None:
    """Of the checkpointed rows: ordering the newer ones is slow, and a later sweep meets them."""
    low, high = keys.annexes_of(keys.table_range(table_id))
    while found := state.rows.stored_keys(low, high, _CHUNK_ROWS):
        began, low = now(), keys.just_after(found[-1])
        horizon, passed = state.standing.horizon(table_id), []
        for row in found:
            key, annex = row.removeprefix(keys.ANNEX), writer.committer.latest(row)
            shard = state.ownership.holding(key)
            if annex and annex[:STAMP_BYTES] < horizon and shard and not shard.closed:
                passed.append(AnnexSet(key, b""))
        if passed:
            await writer.commit(*passed)
            await writer.room()
        await asyncio.sleep(min(2 * (now() - began), _LONGEST_REST_SECONDS))
