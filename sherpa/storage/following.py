"""A standby unit's readiness for the batches that its primary has logged."""

from sherpa.model.plans import Move
from sherpa.runtime.environments import disk_full
from sherpa.storage.entries import ReceivingBegan, decode_entries
from sherpa.storage.state import State
from sherpa.storage.writer import Writer


async def make_room(state: State, writer: Writer, payloads: list[bytes]) -> int:
    """A move's copy may be logged only once the rows of an earlier stay are gone from this disk."""
    writer.on_progress()
    uncleared, count, moves = state.ownership.uncleared, len(payloads), list[Move]()
    if uncleared:
        writer.checkpointer.due.set()
    if uncleared or count > 1:
        moves = _arriving_in(payloads[0])
        count = next((n for n in range(1, count) if _arriving_in(payloads[n])), count)
    while not writer.has_room() or any(move.needs(rows) for move in moves for rows in uncleared):
        writer.checkpointer.due.set()  # which hurries one that is under way
        await writer.checkpointer.checkpoint()
        if writer.checkpointer.disk_full:
            raise disk_full()
    return count


def _arriving_in(payload: bytes) -> list[Move]:
    return [entry.move for entry in decode_entries(payload) if type(entry) is ReceivingBegan]
