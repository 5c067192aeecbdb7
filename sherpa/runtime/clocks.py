"""The clock that leases are measured on."""

import time


def steady() -> float:
    """Unlike the loop's, it is not cached, runs while the machine sleeps, and suits any thread."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)
