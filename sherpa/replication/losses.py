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
from sherpa.model.stamps import Stamp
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


async def report_losses(
    directory: Directory, theirs: Atlas, afterwards: Atlas, folder: Folder
) -> Losses:
    search, name = (
        _Search(directory, theirs, afterwards),
        f"lost-writes-{directory.region.id}.jsonl",
    )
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
    def __init__(self, directory: Directory, theirs: Atlas, afterwards: Atlas) -> None:
        self._directory = directory
        self._theirs = theirs
        self._here = here = directory.region
        self._overwritten = {t: p for t, p in theirs.held_by(here).items() if theirs.holders_of(p)}
        # A table that they dropped is no loss. One that they never knew of is, and so is our stale
        # copy of one whose last holder is away.
        kept = afterwards.held_by(afterwards.named(here.name))
        last_known = theirs.regions[here.id].last_table_id
        self._given_up = {
            table: placement
            for table, placement in directory.atlas.held_by(here).items()
            if table not in kept and (table in theirs.tables or table > last_known)
        }
        self._arrived: set[bytes] = set()
        self._settled: dict[int, Stamp] = {}  # by origin: below this, every write had arrived
        self.exact = True

    async def lines(self) -> AsyncIterator[_Line]:
        directory, ours = self._directory, self._directory.atlas
        await self._fetch_ledgers()
        cursors = [cursor_to(peer.id, self._here.id) for peer in ours.peers_of(self._here)]
        # With no cursor for a survivor, as when each side evicted the other, the log cannot tell.
        outran_log = any(ours.regions.get(each.id, each).fenced for each in self._theirs.active())
        outran_log |= bool(directory.map.relations.gaps)
        for unit in directory.units.values() if cursors else ():
            try:
                async for change in ledgers.changes_after(unit, cursors):
                    if placement := self._lost_from(change):
                        yield _line_of_write(placement, change)
            except CursorExpired:
                outran_log = True
        self.exact &= not outran_log
        for table, placement in ours.held_by(self._here).items():
            if table in self._given_up or (outran_log and table in self._overwritten):
                self.exact &= table not in self._theirs.tables
                async for record in self._records(table):
                    yield _line_of_record(placement, record)

    def _lost_from(self, change: Change) -> Placement | None:
        if change.origin not in self._settled or change.stamp <= self._settled[change.origin]:
            return None
        arrived = ledgers.digest_of(change) in self._arrived
        return None if arrived else self._overwritten.get(keys.table_id_of(change.key))

    async def _fetch_ledgers(self) -> None:
        """Ours, and those of regions evicted with us, whose writes may be nowhere else."""
        away = {region.id for region in self._theirs.current().values() if region.fenced}
        for origin in self._here, *self._directory.atlas.peers_of(self._here):
            if origin.id in away:
                await self._fetch_ledgers_of(origin.id)

    async def _fetch_ledgers_of(self, origin: int) -> None:
        unwitnessed, self._settled[origin] = set(self._overwritten), b""
        for region in self._theirs.active():
            if ledger := await ask(self._directory.abroad(region), GetLedger(origin)):
                self._arrived |= ledgers.digests_in(ledger)
                if origin != self._here.id:  # our own cursors say what we had shipped
                    self._settled[origin] = max(self._settled[origin], ledger.horizon)
                if ledger.complete:
                    unwitnessed -= self._theirs.held_by(region).keys()
        self.exact &= not unwitnessed

    async def _records(self, table: int) -> AsyncIterator[records.Stored]:
        async def read(start: bytes, route: Route) -> Extract:
            return await ask(route.owner_of(start), ReadRows(table, start, keys.LAST, False, True))

        start = keys.FIRST
        while start < keys.LAST:
            extract = await self._directory.routed(table, partial(read, start))
            for record, _ in extract.rows.values():
                yield record
            start = extract.end


def _line_of_record(placement: Placement, record: records.Stored) -> _Line:
    key, version = records.key_of(record).decode(), records.version_of(record).decode()
    return _Line(placement.name, key, version, record=Raw(records.fields_of(record)))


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
