"""One subscription's thread: read a page, have Kafka acknowledge it, and only then go on.

Sherpa commits a page when the next is asked for. After any failure it starts from that commit.
"""

import logging
from collections.abc import Callable
from contextlib import closing
from threading import Event, Thread

from kafka.errors import KafkaError

from notifier.causes import Causes
from notifier.topic import Topic, TopicLost
from sherpa import Client, Conflict, NotFound, Publication, SherpaError, Unavailable

_PAGE_EVENTS = 4000
_WAIT_SECONDS = 1.0
_RETRY_SECONDS = 0.5

logger = logging.getLogger(__name__)
_causes = Causes()


class Publisher(Thread):
    def __init__(
        self,
        db: Client,
        publication: Publication,
        segment: tuple[int, int],
        open_topic: Callable[[str], Topic],
    ) -> None:
        super().__init__(daemon=True)
        self.publication = publication
        self.problem: str | None = None
        self.unwanted = Event()
        self._table = db.table(publication.table)
        self._owes_gap = False
        self._segment = segment
        self._open_topic = open_topic

    def run(self) -> None:
        while not self.unwanted.is_set():
            try:
                self._publish()
            except TopicLost:
                logger.warning("Topic %s has lost its events.", self.publication.topic)
                self._owes_gap = True
            except NotFound, Conflict:
                pass  # it was deleted, and perhaps made again with another topic
            except SherpaError as obstacle:
                self._note(str(obstacle))
            except (KafkaError, OSError) as obstacle:
                self._note(f"Kafka is not taking events: {_causes.explain(obstacle)}")
            self.unwanted.wait(_RETRY_SECONDS)

    def _publish(self) -> None:
        if self._owes_gap:
            self._table.restart_subscription(self.publication.name)
            self._owes_gap = False
        with closing(self._open_topic(self.publication.topic)) as topic:
            self._publish_to(topic)

    def _publish_to(self, topic: Topic) -> None:
        name, (segment, segments) = self.publication.name, self._segment
        # Whoever publishes first after a topic was lost has seen it empty, and says so.
        committed = self._table.subscription(name).has_committed
        if committed is not False and topic.is_unused():
            if committed is None:
                raise Unavailable("It starts once every unit is up.")
            raise TopicLost
        watch = self._table.watch(
            subscription=name,
            topic=self.publication.topic,
            wait_seconds=_WAIT_SECONDS,
            page_size=_PAGE_EVENTS,
            segment=segment,
            segments=segments,
        )
        for events in watch.raw_batches():
            if self.unwanted.is_set():
                return
            topic.publish(events)
            self.problem = None

    def _note(self, problem: str) -> None:
        if self.problem is None:
            logger.warning("Topic %s is held up. %s", self.publication.topic, problem)
        self.problem = problem
