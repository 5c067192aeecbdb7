"""What a unit measures of itself, beyond each shard's counters. None of it is stored."""

from collections import deque
from random import Random
from statistics import median

from sherpa.model.heat import RECENT_SECONDS

_SAMPLES_A_SECOND = 400


class KeySampler:
    """Where requests have lately fallen. A busy unit pays for a sample only now and then."""

    def __init__(self, random: Random) -> None:
        self.countdown = 1
        self._random = random
        self._mean_gap = 1.0
        self._second = 0
        self._samples: deque[tuple[int, int, bytes]] = deque(
            maxlen=_SAMPLES_A_SECOND * RECENT_SECONDS
        )

    def take(self, table: int, place: bytes) -> None:
        self._samples.append((self._second, table, place))
        # An even gap could fall in step with a client's loop.
        self.countdown = 1 + int(self._random.random() * (2 * self._mean_gap - 1))

    def end_second(self, requests: int) -> None:
        self._second += 1
        self._mean_gap = max(1.0, requests / _SAMPLES_A_SECOND)
        self.countdown = min(self.countdown, 2 * int(self._mean_gap))
        while self._samples and self._samples[0][0] < self._second - RECENT_SECONDS:
            self._samples.popleft()

    def within(self, table: int, start: bytes, end: bytes) -> list[tuple[bytes, int]]:
        """Each sample's place, and its age in seconds, oldest first."""
        return [
            (place, self._second - second)
            for second, sampled, place in self._samples
            if sampled == table and start <= place < end
        ]


class Stopwatch:
    """The usual length of something that happens many times a second."""

    def __init__(self) -> None:
        self._total = 0.0
        self._count = 0
        self._means_ms: deque[float] = deque([0.0], maxlen=RECENT_SECONDS)

    def add(self, seconds: float) -> None:
        self._total += seconds
        self._count += 1

    def end_second(self) -> float:
        """That second's mean, in milliseconds."""
        self._means_ms.append(1000 * self._total / max(self._count, 1))
        self._total, self._count = 0.0, 0
        return self._means_ms[-1]

    @property
    def usual_ms(self) -> float:
        return median(self._means_ms)  # so that one stall does not mark a unit as slow
