"""The source's side of a move. It serves as usual until it logs the handover."""

from sherpa.log.format import Position
from sherpa.model.errors import Conflict
from sherpa.model.heat import Second
from sherpa.model.keys import annexes_of
from sherpa.model.limits import KIB
from sherpa.model.plans import Move
from sherpa.storage import receipts
from sherpa.storage.calls import RowsPart
from sherpa.storage.entries import Bequest, Change, HandedIn, HandedOut, MoveEnded, SendingBegan
from sherpa.storage.state import State
from sherpa.storage.transfers import Outgoing
from sherpa.storage.writer import Writer

_PART_ROWS = 512
_PART_BYTES = 640 * KIB


class Sender:
    def __init__(self, state: State, writer: Writer) -> None:
        self._state = state
        self._writer = writer

    async def begin(self, move: Move, floor: int) -> Position:
        """Where in the log the target must catch up from."""
        transfers = self._state.transfers
        async with self._writer.reshaping:
            is_new = move.number not in transfers.active and not transfers.has_ended(move.number)
            if is_new and self._state.ownership.find(move.table, move.shard):
                await self._writer.commit(SendingBegan(move, floor))
            return self._outgoing(move.number).since

    def rows(self, number: int, start: bytes) -> RowsPart:
        """The next records, then receipts, then annexes, as they are now."""
        move = self._outgoing(number).move
        ranges = [*receipts.ranges_of(move, self._state.shelves(move.table)), annexes_of(move.rows)]
        if start >= move.rows[0]:
            ranges.insert(0, move.rows)
        (low, high), *later = (each for each in ranges if each[1] > start or start >= move.rows[0])
        found, next_key = self._state.rows.first_rows(max(low, start), high, False, _PART_ROWS)
        rows: dict[bytes, bytes] = {}
        size = 0
        for key, value in found:
            if size >= _PART_BYTES:
                return RowsPart(rows, key)
            if value:
                rows[key] = bytes(value)
                size += len(value)
        return RowsPart(rows, next_key or (later[0][0] if later else None))

    async def hand_out(self, number: int) -> list[Second]:
        """Returns the shard's heat, to go with it."""
        async with self._writer.reshaping:
            move = self._outgoing(number).move
            if self._outgoing(number).handed_out:
                return []
            shard = self._state.ownership.find(move.table, move.shard)
            assert shard is not None
            standing, clock = self._state.standing, self._state.clock
            bequest = Bequest(clock.peek_ns(), standing.horizon(move.table), standing.atlas)
            if not any(
                isinstance(e, Change | HandedIn) for e in self._writer.committer.uncommitted()
            ):
                bequest.news_end = self._state.bookmarks.end_of_news(move.table)
            await self._writer.commit(HandedOut(number, bequest), closing=[shard])
            return list(shard.history)

    async def abort(self, number: int) -> bool:
        """False if it is too late. The log orders an abort and a handover, so only one happens."""
        async with self._writer.reshaping:
            outgoing = self._state.transfers.active.get(number)
            if isinstance(outgoing, Outgoing) and outgoing.handed_out:
                return False
            await self._end(number)
            return True

    async def end(self, number: int) -> None:
        """Gives up the rows that a move left at its source, or a failed one at its target."""
        async with self._writer.reshaping:
            await self._end(number)
        self._writer.checkpointer.due.set()

    async def _end(self, number: int) -> None:
        if not self._state.transfers.has_ended(number):
            await self._writer.commit(MoveEnded(number))

    def _outgoing(self, number: int) -> Outgoing:
        outgoing = self._state.transfers.active.get(number)
        if not isinstance(outgoing, Outgoing):
            raise move_has_ended(number)
        return outgoing


def move_has_ended(number: int) -> Conflict:
    return Conflict(f"Move {number} has ended.")
