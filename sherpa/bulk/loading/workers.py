"""Reading all the pieces, in MapReduce's processes if there is enough to share."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import closing

from sherpa.bulk.loading.gathering import Gather, Gathered, Gathering
from sherpa.bulk.loading.inputs import Piece
from sherpa.bulk.rows import BadFile
from sherpa.mapreduce.runners import Order
from sherpa.mapreduce.runners.local import LocalRunner
from sherpa.model.limits import MIB

_PROCESSES = 8
_WORTH_SHARING_BYTES = 16 * MIB
_LOOK_SECONDS = 1.0


def gather_all(gathering: Gathering, pieces: list[Piece]) -> Iterator[tuple[int, Gathered]]:
    """Each piece's number and what it gave, as they end."""
    waiting = deque(Gather(number, piece) for number, piece in enumerate(pieces))
    slots = min(os.process_cpu_count() or 1, _PROCESSES, len(pieces))
    size = sum(piece.split.end - piece.split.start for piece in pieces)
    if slots < 2 or size < _WORTH_SHARING_BYTES:
        yield from ((task.number, task.run(gathering)) for task in waiting)
        return
    with closing(LocalRunner(slots)) as runner:
        running = 0
        while waiting or running:
            while waiting and running < slots:
                task, running = waiting.popleft(), running + 1
                runner.start(Order(str(task.number), task, gathering), runner.workers()[0])
            for number, outcome in runner.outcomes(_LOOK_SECONDS).items():
                if outcome.state != "done":
                    raise BadFile(outcome.message)
                running -= 1
                yield int(number), outcome.result
