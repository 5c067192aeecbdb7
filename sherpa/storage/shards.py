"""One shard, as the unit that owns it sees it."""

from collections import deque
from collections.abc import Iterable

from sherpa.model import heat
from sherpa.model.heat import Second

type SavedShard = tuple[int, bytes, bytes, int, int]  # id, start, end, records, bytes


class OwnedShard:
    __slots__ = (
        *("id", "start", "end", "records", "bytes", "closed"),
        *("requests", "writes", "errors", "history"),
    )

    def __init__(self, saved: SavedShard, history: Iterable[Second] = ()) -> None:
        self.id, self.start, self.end, self.records, self.bytes = saved
        self.closed = False  # it is being given up, and no write may follow that in the log
        self.requests = self.writes = self.errors = 0  # in this second
        self.history = deque(history, maxlen=heat.HISTORY_SECONDS)

    def saved(self) -> SavedShard:
        return self.id, self.start, self.end, self.records, self.bytes

    def end_second(self, delay_ms: float, commit_ms: float) -> None:
        """Every request waits for the event loop, and a write for its commit too."""
        latency_ms = (
            delay_ms + commit_ms * min(1, self.writes / self.requests) if self.requests else 0
        )
        second = Second(self.requests, self.errors, latency_ms, self.records, self.bytes)
        idle = self.history and self.history[-1] == second
        self.history.append(self.history[-1] if idle else second)
        self.requests = self.writes = self.errors = 0

    def part(self, saved: SavedShard, traffic: float) -> OwnedShard:
        """A piece of this shard, with its share of the history."""
        piece = OwnedShard(saved)
        size = piece.bytes / max(self.bytes, 1)
        piece.history.extend(heat.scaled(second, traffic, size) for second in self.history)
        piece.requests = round(self.requests * traffic)
        return piece

    def joined(self, following: OwnedShard, merged: int) -> OwnedShard:
        sizes = self.records + following.records, self.bytes + following.bytes
        history = heat.joined([self.history, following.history])
        return OwnedShard((merged, self.start, following.end, *sizes), history)
