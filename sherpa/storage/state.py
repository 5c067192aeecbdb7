"""A unit's committed state, and the one way it changes: by applying a batch of log entries.

Commits and recovery both come through `State.apply`.
"""

from collections.abc import Callable
from random import Random

from msgspec.structs import replace

from sherpa.log.format import Position
from sherpa.model import keys
from sherpa.model.atlas import Atlas
from sherpa.model.stamps import Clock, Stamp, time_ns_of
from sherpa.storage import entries, receipts
from sherpa.storage.batch import Batch
from sherpa.storage.bookmarks import Place
from sherpa.storage.entries import Change, Entry
from sherpa.storage.meters import KeySampler
from sherpa.storage.ownership import Ownership
from sherpa.storage.rows import Rows
from sherpa.storage.standing import Standing
from sherpa.storage.store import Mark, Store
from sherpa.storage.transfers import Incoming, Outgoing, Progress


class State:
    def __init__(
        self, store: Store, mark: Mark, region: str, wall_ns: Callable[[], int], random: Random
    ) -> None:
        self.log_id = mark.log_id
        self.position = mark.position
        self.standing = Standing(region, mark.standing)
        self.clock = Clock(wall_ns, self.standing.region.id, mark.clock_ns)
        self.ownership = Ownership(mark.ownership, KeySampler(random))
        self._withhold()
        self.transfers = mark.transfers
        self.bookmarks = mark.bookmarks
        # No committed row has a later sequence, and even after a crash none is issued so early.
        self.settled_ns = mark.clock_ns
        self.rows = Rows(store)

    def apply(self, batch: Batch, position: Position) -> None:
        before, self.position = self.position, position
        latest, prefixes = None, set()
        for entry in batch.entries:
            if type(entry) is Change:
                self.ownership.count(entry)
                prefixes.add(entry.key[: keys.TABLE_ID_BYTES])
                latest = entry.sequence
            else:
                if type(entry) is entries.HandedIn:
                    prefixes.add(keys.table_prefix(entry.table))
                self._apply_other(entry)
        if latest is not None:
            self._settle(time_ns_of(latest))
            self.bookmarks.last_event = position
        for prefix in prefixes:
            self.bookmarks.note_news(keys.table_id_of(prefix), before, position)
        self.rows.active.rows.update(batch.rows)
        self.rows.active.weight += batch.weight

    def mark(self) -> Mark:
        return Mark(
            log_id=self.log_id,
            position=self.position,
            clock_ns=self.clock.last_ns,
            ownership=self.ownership.saved(),
            transfers=self.transfers.saved(),
            bookmarks=self.bookmarks.saved(self.position),
            standing=self.standing.saved(),
        )

    def shelves(self, table_id: int) -> receipts.Shelves:
        copy = self.standing.copies.get(table_id, self.clock.region)
        return receipts.shelves_at(self.clock.peek_ns(), copy)

    def oldest_needed_offset(self, most_bytes: int) -> int:
        """Named cursors hold the log, but no more than `most_bytes` of it. Moves hold all of it."""
        end, cursors = self.position.offset, self.bookmarks.cursors.values()
        held = [max(cursor.position.offset, end - most_bytes) for cursor in cursors]
        held += [t.since.offset for t in self.transfers.active.values() if isinstance(t, Outgoing)]
        return min(held, default=end)

    def _settle(self, time_ns: int) -> None:
        self.clock.observe_ns(time_ns)
        self.settled_ns = max(self.settled_ns, time_ns)

    def _apply_other(self, entry: Entry) -> None:
        ownership, active = self.ownership, self.transfers.active
        match entry:
            case entries.ShardsCreated():
                ownership.create(entry)
            case entries.TableDropped(table):
                ownership.drop(table)
                for number in [n for n, each in active.items() if each.move.table == table]:
                    self.transfers.end(number)
            case entries.ShardSplit():
                ownership.split(entry)
            case entries.ShardsMerged(plan):
                ownership.merge(plan)
            case entries.CursorsListed(version, names):
                self.bookmarks.list_cursors(version, names, self.position)
            case entries.CursorSaved(name, position, passed):
                self.bookmarks.save(name, Place(position, passed))
            case entries.AtlasAdopted(atlas):
                self._adopt(atlas)
            case entries.Promised(clock_ns):
                self._settle(clock_ns)
            case entries.HorizonsRaised(horizons):
                self._raise_horizons(horizons)
            case entries.ShardsRecovered(table, _, clock_ns, horizon):
                ownership.recover(entry)
                self._settle(clock_ns)
                self._raise_horizons({table: horizon})
                self._withhold()
            case entries.Reopened(table):
                ownership.unrepaired.discard(table)
                self._withhold()
            case _:
                self._apply_move_step(entry)

    def _adopt(self, atlas: Atlas) -> None:
        self.standing.adopt(atlas)
        self.clock.set_region(self.standing.region.id)
        self._withhold()

    def _withhold(self) -> None:
        rebuilt = "These records' unit was rebuilt, and is being repaired from the other regions."
        unrepaired = dict.fromkeys(self.ownership.unrepaired, rebuilt)
        self.ownership.withheld = unrepaired | self.standing.withheld()

    def _raise_horizons(self, horizons: dict[int, Stamp]) -> None:
        self.standing.raise_horizons(horizons)
        for horizon in filter(None, horizons.values()):
            self.clock.observe(horizon)

    def _apply_move_step(self, entry: Entry) -> None:
        ownership, transfers, active = self.ownership, self.transfers, self.transfers.active
        match entry:
            case entries.SendingBegan(move, floor):
                transfers.raise_floor(floor)
                active[move.number] = Outgoing(move, self.position)
            case entries.ReceivingBegan(move, floor, since):
                transfers.raise_floor(floor)
                active[move.number] = Incoming(move, Progress(move.rows[0], since))
                ownership.expect(move)
            case entries.Copied(number, _, progress):
                active[number] = Incoming(active[number].move, progress)
            case entries.HandedOut(number):
                outgoing = active[number]
                assert isinstance(outgoing, Outgoing)
                active[number] = replace(outgoing, handed_out=True)
                ownership.give_up(outgoing.move)
                self.bookmarks.last_event = self.position
            case entries.HandedIn(number, _, _, bequest):
                incoming = transfers.end(number)
                assert isinstance(incoming, Incoming)
                ownership.adopt(incoming.move, incoming.progress.records, incoming.progress.size)
                self._settle(bequest.clock_ns)
                self._adopt(bequest.atlas)
                self._raise_horizons({incoming.move.table: bequest.horizon})
            case entries.MoveEnded(number):
                ended = transfers.end(number)
                if ended and (isinstance(ended, Incoming) or ended.handed_out):
                    ownership.uncleared += ended.move.rows, keys.annexes_of(ended.move.rows)
