"""One process to a data folder. The kernel frees the lock however its holder ends."""

import fcntl
import os
import time
from pathlib import Path

from sherpa.model.errors import CannotStart
from sherpa.runtime.disk import make_private_folder

_PREDECESSOR_SECONDS = 5.0  # for the process that last held the folder to finish dying


def take_over(folder: Path) -> None:
    lock_folder(folder, _PREDECESSOR_SECONDS)


def lock_folder(folder: Path, patience_seconds: float = 0.0) -> None:
    """Holds the lock until this process ends."""
    make_private_folder(folder)
    descriptor = os.open(folder, os.O_RDONLY)
    deadline = time.monotonic() + patience_seconds
    while True:
        try:
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                raise CannotStart(
                    f"{folder} is in use by another Sherpa. Stop it, or choose another --data."
                ) from None
            time.sleep(0.05)
