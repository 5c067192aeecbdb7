"""Copying one unit's log to the archive. Of its entries, it reads only those on tables."""

import logging
from functools import partial

import msgspec

from sherpa.archive.contents import Contents, Life
from sherpa.archive.stock import Stock
from sherpa.control.archive_calls import CURSOR
from sherpa.model.errors import Conflict, CursorExpired
from sherpa.model.limits import MIB
from sherpa.rpc.calls import Link, ask
from sherpa.storage.archive_calls import Batches, ReadBatches
from sherpa.storage.calls import SaveCursor
from sherpa.storage.entries import ShardsCreated, TableDropped, decode_entries
from sherpa.storage.region_calls import Promise

SEGMENT_BYTES = 8 * MIB

logger = logging.getLogger(__name__)


class _Tagged(msgspec.Struct, array_like=True, gc=False):
    tag: int


_tags_in = msgspec.msgpack.Decoder(list[_Tagged]).decode
_OF_TABLES = {kind.__struct_config__.tag for kind in (ShardsCreated, TableDropped)}


async def copy_log(stock: Stock, unit: str, link: Link) -> None:
    """As far as it goes now."""
    start = offset = stock.end_of(unit)
    batches: Batches = []
    goal = None
    while goal is None or offset < goal:
        try:
            more, end = await ask(link, ReadBatches(offset))
        except CursorExpired:
            start = offset = await _skip_gap(stock, unit, link)
            batches, goal = [], None
            continue
        if end.offset < offset:
            raise Conflict(
                f"The archive is ahead of {unit}, whose folder is an older copy. Move the archive "
                "aside, so that a new one can begin."
            )
        batches += more
        goal, offset = goal or end.offset, batches[-1][1].offset if batches else offset
        if batches and (offset >= goal or offset - start >= SEGMENT_BYTES):
            await stock.amend(partial(_note_tables, batches))
            await stock.add_segment(unit, start, batches)
            await ask(link, SaveCursor(CURSOR, batches[-1][1]))
            start, batches = offset, []


async def _skip_gap(stock: Stock, unit: str, link: Link) -> int:
    pledge = await ask(link, Promise())
    if stock.end_of(unit):
        logger.warning(
            "The log of %s outran the archive, which has a gap until its next snapshot.", unit
        )
    return pledge.start.offset


def _note_tables(batches: Batches, contents: Contents) -> None:
    for payload, _ in batches:
        if _OF_TABLES.isdisjoint([each.tag for each in _tags_in(payload)]):
            continue
        for entry in decode_entries(payload):
            if type(entry) is ShardsCreated and entry.definition:
                contents.tables.setdefault(
                    entry.table, Life(entry.name, entry.definition, entry.clock_ns)
                )
            elif type(entry) is TableDropped and (life := contents.tables.get(entry.table)):
                life.dropped_ns = max(life.dropped_ns or 0, entry.clock_ns)
