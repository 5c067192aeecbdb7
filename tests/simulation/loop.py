"""An event loop on virtual time: when nothing is ready, its clock jumps to the next timer.

It has no sockets and no threads, so a turn makes no system call. It runs callbacks in asyncio's
order. A run takes millions of turns, which is why it reaches into asyncio's private parts.
"""

import asyncio
from heapq import heapify, heappop, heappush

_TICKS_A_SECOND = 1_000_000
_FEW_TIMERS = 100


class VirtualLoop(asyncio.BaseEventLoop):
    def __init__(self):
        super().__init__()
        self._ticks, self._now = 0, 0.0
        self._timers = []  # a heap of (time, timer): handles alone would be compared in Python
        self.hold_back = None  # takes the callbacks of frozen processes, and says if it did

    def time(self):
        return self._now

    def call_later(self, delay, callback, *args, context=None):
        return self.call_at(self._now + delay, callback, *args, context=context)

    def call_at(self, when, callback, *args, context=None):
        timer = asyncio.TimerHandle(when, callback, args, self, context)
        timer._scheduled = True
        heappush(self._timers, (when, timer))
        return timer

    def _write_to_self(self):
        """There is no sleep to be woken from."""

    def _run_once(self):
        timers, ready = self._timers, self._ready
        if self._timer_cancelled_count:
            self._drop_cancelled_timers()
        if not ready and not self._stopping:
            assert timers, "every task waits, and nothing will wake one"
            # Any wait takes a tick, or code that waits for a deadline's last 1e-15 s would spin.
            if (wait := timers[0][0] - self._now) > 0:
                self._ticks += round(wait * _TICKS_A_SECOND) + (wait < 1 / _TICKS_A_SECOND)
                self._now = self._ticks / _TICKS_A_SECOND
        due = self._now + self._clock_resolution
        while timers and timers[0][0] < due:
            timer = heappop(timers)[1]
            timer._scheduled = False
            ready.append(timer)
        for _ in range(len(ready)):
            handle = ready.popleft()
            if not handle._cancelled and not (self.hold_back and self.hold_back(handle)):
                handle._run()

    def _drop_cancelled_timers(self):
        timers = self._timers
        if _FEW_TIMERS < len(timers) < 2 * self._timer_cancelled_count:
            timers[:] = [each for each in timers if not each[1]._cancelled]
            heapify(timers)
            self._timer_cancelled_count = 0
        while timers and timers[0][1]._cancelled:
            heappop(timers)
            self._timer_cancelled_count -= 1
