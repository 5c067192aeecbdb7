"""Keeping a publisher running for each subscription that has a topic."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from notifier.publisher import Publisher
from notifier.topic import Topic
from sherpa import Client, SherpaError

_LOOK_SECONDS = 0.25


def publish_forever(
    db: Client, segment: tuple[int, int], open_topic: Callable[[str], Topic]
) -> NoReturn:
    running: dict[int, Publisher] = {}
    while True:
        problems = {p.publication.topic: why for p in running.values() if (why := p.problem)}
        with suppress(SherpaError):  # while the controller is down, all goes on as it was
            wanted = {each.id: each for each in db.report_publishing(segment[0], problems)}
            for gone in running.keys() - wanted.keys():
                running.pop(gone).unwanted.set()
            for new in wanted.keys() - running.keys():
                running[new] = Publisher(db, wanted[new], segment, open_topic)
                running[new].start()
        time.sleep(_LOOK_SECONDS)
        running = {number: each for number, each in running.items() if each.is_alive()}
