"""The primary's side of seeding a copy that is empty, or far behind: a checkpoint and the log."""

from itertools import count

import lmdb

from sherpa.log.format import START, Batch
from sherpa.model.errors import Conflict
from sherpa.model.limits import MIB
from sherpa.runtime.answers import now
from sherpa.standby.calls import ReadSeedLog, ReadSeedRows, Seed
from sherpa.standby.replica import Replica

_PART_BYTES = MIB
_ROW_BYTES = 200  # besides its own, so that a part of small rows takes no longer to read
_PATIENCE_SECONDS = 10.0


class _Sowing:
    def __init__(self, seed: Seed, snapshot: lmdb.Transaction[bytes] | None) -> None:
        self.seed, self.snapshot = seed, snapshot
        self.asked_at = now()


class Seeder:
    def __init__(self, replica: Replica, term: int) -> None:
        self._log, self._checkpoints = replica.log, replica.checkpoints
        self._numbers = count(term << 32)  # no other primary's
        self._sowings: dict[int, _Sowing] = {}

    def needed(self) -> list[int]:
        """The offsets from which the log must be kept."""
        for number, sowing in list(self._sowings.items()):
            if now() > sowing.asked_at + _PATIENCE_SECONDS:
                del self._sowings[number]  # which ends its snapshot
        return [sowing.seed.first_offset for sowing in self._sowings.values()]

    async def begin(self) -> Seed:
        """Rows that may run ahead are read as they come, since a snapshot makes the file grow."""
        self.needed()
        env, mark_key, position_in, may_run_ahead = self._checkpoints
        snapshot = env.begin()
        mark = snapshot.get(mark_key)
        position = START if mark is None else position_in(mark)
        seed = Seed(next(self._numbers), self._log.id, position.offset, position, mark_key, mark)
        if may_run_ahead:
            snapshot.abort()
        self._sowings[seed.number] = _Sowing(seed, None if may_run_ahead else snapshot)
        seed.first_offset = await self._log.first_offset()  # for streams, after a failover
        return seed

    def rows(self, call: ReadSeedRows) -> list[tuple[bytes, bytes]]:
        if snapshot := self._find(call.seed).snapshot:
            return _rows_in(snapshot, call.start)
        with self._checkpoints.env.begin() as present:
            return _rows_in(present, call.start)

    async def batches(self, call: ReadSeedLog) -> list[Batch]:
        end = self._find(call.seed).seed.position
        return [b for b in await self._log.read_own(call.offset, _PART_BYTES) if b[1] <= end]

    def _find(self, number: int) -> _Sowing:
        if (sowing := self._sowings.get(number)) is None:
            raise Conflict("The checkpoint that was being copied has been let go.")
        sowing.asked_at = now()
        return sowing


def _rows_in(snapshot: lmdb.Transaction[bytes], start: bytes) -> list[tuple[bytes, bytes]]:
    rows, size = [], 0
    with snapshot.cursor() as cursor:
        for key, value in cursor if cursor.set_range(start) else ():
            rows.append((key, value))
            size += _ROW_BYTES + len(key) + len(value)
            if size >= _PART_BYTES:
                break
    return rows
