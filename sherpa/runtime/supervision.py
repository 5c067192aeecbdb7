"""Never outliving `sherpa up`, however that ends."""

import os
import sys
from threading import Thread
from typing import NoReturn


def end_when_input_closes() -> None:
    def wait() -> NoReturn:
        os.read(sys.stdin.fileno(), 1)
        os._exit(0)

    Thread(target=wait, daemon=True).start()
