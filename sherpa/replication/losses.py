"""The report of what an evicted region acknowledged and the survivors never got."""

from collections.abc import AsyncIterator
from functools import partial

import msgspec
from msgspec import Raw

from sherpa.control.adoption import cursor_to
from sherpa.control.region_calls import GetLedger
from sherpa.model import keys, records
from sherpa.model.atlas import Atlas, Placement
from sherpa.model.errors import CursorExpired
from sherpa.model.limits import MIB
from sherpa.model.mutations import NO_FIELDS
from sherpa.model.replies import Losses
from sherpa.model.values import to_json
from sherpa.replication import ledgers
from sherpa.router.directory import Directory, Route
from sherpa.rpc.calls import ask
from sherpa.runtime.disk import Folder, drafting
from sherpa.storage.entries import Change
from sherpa.storage.region_calls import Extract, ReadRows


class _Line(msgspec.Struct, omit_defaults=True):
    table: str
    key: str
    version: str
    write: dict[str, object] | None = None  # as a multiset takes it, without the key
    record: Raw | None = None  # its fields afterwards


async def report_losses(directory: Directory, theirs: Atlas, folder: Folder) -> Losses:
    search, name = _Search(directory, theirs), f"lost-writes-{directory.region.id}.jsonl"
    count = written = 0
    pending = bytearray()
    with drafting(folder, name) as file:
        async for line in search.lines():
            pending += to_json(line) + b"\n"
            count += 1
            if len(pending) > MIB:
                file.write(written, bytes(pending))
                written += len(pending)
                pending.clear()
        file.write(written, bytes(pending))
    return Losses(count, search.exact, f"{folder}/{name}")


class _Search:
    def __init__(self, directory: Directory, theirs: Atlas) -> None:
        self._directory = directory
        self._theirs = theirs
        self._here = directory.region
        held = directory.atlas.held_by(self._here)
        # A table that they dropped is no loss, and one that only we hold stays as it is.
        self._overwritten = {
            table: each
            for table, each in held.items()
            if table in theirs.tables and theirs.holders_of(theirs.tables[table])
        }
        last_known = theirs.regions[self._here.id].last_table_id
        self._unknown = {t: p for t, p in held.items() if t > last_known and t not in theirs.tables}
        self.exact = True

    async def lines(self) -> AsyncIterator[_Line]:
        directory, here = self._directory, self._here
        arrived, outran_log = await self._arrived(), bool(directory.map.relations.gaps)
        cursors = [cursor_to(peer.id, here.id) for peer in directory.atlas.peers_of(here)]
        # With no cursor for a survivor, as when each side evicted the other, the log cannot tell.
        ours = directory.atlas.regions
        outran_log |= any(ours.get(each.id, each).fenced for each in self._theirs.active())
        for unit in directory.units.values() if cursors else ():
            try:
                async for change in ledgers.writes_after(unit, cursors, here.id):
                    placement = self._overwritten.get(keys.table_id_of(change.key))
                    if placement and ledgers.digest_of(change) not in arrived:
                        yield _line_of_write(placement, change)
            except CursorExpired:
                outran_log = True
        self.exact &= not outran_log
        for table, placement in (
            self._unknown | self._overwritten if outran_log else self._unknown
        ).items():
            async for record in self._records(table):
                key, version = records.key_of(record).decode(), records.version_of(record).decode()
                yield _Line(placement.name, key, version, record=Raw(records.fields_of(record)))

    async def _arrived(self) -> set[bytes]:
        arrived: set[bytes] = set()
        unwitnessed = set(self._overwritten)
        for region in self._theirs.active():
            if ledger := await ask(self._directory.abroad(region), GetLedger(self._here.id)):
                arrived |= ledgers.digests_in(ledger)
                if ledger.complete:
                    unwitnessed -= self._theirs.held_by(region).keys()
        self.exact = not unwitnessed
        return arrived

    async def _records(self, table: int) -> AsyncIterator[records.Stored]:
        async def read(start: bytes, route: Route) -> Extract:
            return await ask(route.owner_of(start), ReadRows(table, start, keys.LAST, False, True))

        start = keys.FIRST
        while start < keys.LAST:
            extract = await self._directory.routed(table, partial(read, start))
            for record, _ in extract.rows.values():
                yield record
            start = extract.end


def _line_of_write(placement: Placement, change: Change) -> _Line:
    mutation, after = change.whole_mutation(), records.fields_of(change.record)
    members = {
        "delete": mutation.delete,
        "replace": mutation.replace,
        "remove": mutation.remove,
        "fields": _unless_empty(mutation.fields),
        "increment": _unless_empty(mutation.increment),
    }
    write: dict[str, object] = {name: value for name, value in members.items() if value}
    skipped = keys.TABLE_ID_BYTES + keys.HASH_BYTES * (placement.definition.kind == "hash")
    key, version = change.key[skipped:].decode(), change.stamp.decode()
    return _Line(placement.name, key, version, write, Raw(after) if after else None)


def _unless_empty(members: bytes) -> Raw | None:
    return None if members == NO_FIELDS else Raw(members)
