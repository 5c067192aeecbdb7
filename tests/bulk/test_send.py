import threading

import pytest

from sherpa.bulk.rows import BadFile, Row
from sherpa.bulk.send import BATCHES_IN_FLIGHT, ImportStopped, send
from sherpa.model.errors import DiskFull, Unavailable


def batches(count):
    for first in range(0, 10 * count, 10):
        yield [Row(line, str(line), [], b"{}") for line in range(first, first + 10)]


class TableWithRoom:
    """Takes the keys below `room`."""

    def __init__(self, room):
        self.room = room
        self.offered = []

    def multiset(self, writes, remember):
        self.offered += writes
        return [None if int(write.key) < self.room else DiskFull("Full.") for write in writes]


def test_a_refused_write_stops_the_import_and_says_how_far_it_got():
    table = TableWithRoom(25)
    with pytest.raises(ImportStopped) as stopped:
        send(table, batches(100), total=1000)
    assert str(stopped.value) == (
        "Writing line 25: Full.\n"
        "The import stopped with at least 25 of 1,000 records written. It is safe to run it again."
    )
    assert len(table.offered) <= 10 * (2 + BATCHES_IN_FLIGHT)


def test_a_failure_in_the_last_batch_is_not_missed():
    with pytest.raises(ImportStopped, match="at least 99 of 100"):
        send(TableWithRoom(99), batches(10), total=100)


def test_a_lost_cluster():
    class Gone:
        def multiset(self, writes, remember):
            raise Unavailable("No answer.")

    with pytest.raises(ImportStopped, match=r"No answer.\n.* 0 of 100"):
        send(Gone(), batches(10), total=100)


@pytest.mark.parametrize("cause", [KeyboardInterrupt(), BadFile("Changed."), OSError("Gone.")])
def test_batches_in_flight_are_counted_when_reading_stops(cause):
    def failing():
        yield from batches(5)
        raise cause

    with pytest.raises(ImportStopped, match="at least 50 of 100"):
        send(TableWithRoom(100), failing(), total=100)


def test_batches_overlap_and_reading_waits_for_them():
    together = threading.Barrier(BATCHES_IN_FLIGHT, timeout=10)
    finished, ahead = [], []

    class Slow:
        def multiset(self, writes, remember):
            together.wait()
            finished.append(writes)
            return [None] * len(writes)

    def watched():
        for number, rows in enumerate(batches(4 * BATCHES_IN_FLIGHT)):
            ahead.append(number - len(finished))
            yield rows

    send(Slow(), watched(), total=0)
    assert max(ahead) <= BATCHES_IN_FLIGHT
