"""Word count. While $SLOW_FILE exists, the worker named `slow` rests nine tenths of its time."""

import os
import time
from collections import Counter
from pathlib import Path

_SLICE_SECONDS = 0.05
_rested_at = time.thread_time()


def _drag():
    global _rested_at
    if (worked := time.thread_time() - _rested_at) > _SLICE_SECONDS:
        if os.environ["WORKER"] == "slow" and Path(os.environ["SLOW_FILE"]).exists():
            time.sleep(9 * worked)
        _rested_at += worked


def map_batch(lines):
    _drag()
    return Counter(" ".join(lines).split()).items()


def reduce(word, counts):
    _drag()
    yield word, sum(counts)
