"""One server process. Its config is the first line of standard input, and it ends when that closes,
so that it never outlives its supervisor."""

import os
import sys
from typing import NoReturn

import msgspec

from sherpa.roles.config import DEPOSED_STATUS, READY, Config
from sherpa.roles.running import run, service_of
from sherpa.runtime.supervision import end_when_input_closes


class _Supervisor:
    def __init__(self) -> None:
        self._listens = sys.stdout  # only to the first line

    def say_ready(self) -> None:
        os.write(sys.stdout.fileno(), READY)
        self._listens = sys.stderr

    def say_why_not(self, reason: str) -> None:
        os.write(self._listens.fileno(), f"{reason}\n".encode())

    def start_again(self) -> NoReturn:
        os._exit(DEPOSED_STATUS)


def main() -> NoReturn:
    config: Config = msgspec.json.decode(sys.stdin.buffer.readline(), type=Config)
    end_when_input_closes()
    run(config.name, lambda: service_of(config), _Supervisor())


if __name__ == "__main__":
    main()
