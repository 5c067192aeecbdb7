"""Typed events without repeats, from Kafka or from Sherpa itself."""

from collections.abc import Iterator
from itertools import islice

from kafka import KafkaConsumer, TopicPartition
from kafka.consumer.fetcher import ConsumerRecord
from kafka.errors import UnknownTopicOrPartitionError

from sherpa import Event, Repeats, Watch, decode_event

_LOOK_MS = 100
_LOOK_MESSAGES = 500


def events(source: KafkaConsumer | Watch, *, follow: bool = True) -> Iterator[Event]:
    """`source` is a consumer of one subscription's topic, or `table.watch()`. Without `follow`, a
    consumer's events end where the topic now does."""
    return source if isinstance(source, Watch) else _Partitions(source).events(follow)


class _Partitions:
    """Each partition has its own copy of an event about the whole table. It is given once, when
    all of them have come that far. Until then a partition waits before it, uncommitted."""

    def __init__(self, consumer: KafkaConsumer) -> None:
        self._consumer = consumer
        self._repeats = Repeats(knows_every_key=True)
        self._next_offsets: dict[TopicPartition, int] = {}
        self._waiting: dict[TopicPartition, Event] = {}
        self._ends: dict[TopicPartition, int] = {}  # when the first began to wait

    def events(self, follow: bool) -> Iterator[Event]:
        consumer, last = self._consumer, None
        if not follow:
            _check_topics_exist(consumer)
        # Unlike `poll`, iterating moves the position one message at a time, so closing the consumer
        # commits nothing that was not given out.
        consumer.config["consumer_timeout_ms"] = _LOOK_MS
        while True:
            for message in islice(consumer, _LOOK_MESSAGES):
                yield from self._event_in(message)
            if self._waiting:
                yield from self._marker_if_due()
            elif not follow and consumer.assignment():
                last = last or consumer.end_offsets(list(consumer.assignment()))
                if self._have_reached(last):
                    return

    def _event_in(self, message: ConsumerRecord) -> Iterator[Event]:
        repeats, event = self._repeats, decode_event(message.value)
        partition = TopicPartition(message.topic, message.partition)
        repeats.knows_every_key &= message.offset <= self._next_offsets.get(partition, 0)
        self._next_offsets[partition] = message.offset + 1
        if event.key is None and not repeats.has_seen(event):
            self._wait(partition, message.offset, event)
        elif repeats.is_news(event):
            try:
                yield event
            except GeneratorExit:  # its handler may have failed
                if partition in self._consumer.assignment():
                    self._consumer.seek(partition, message.offset)
                raise

    def _wait(self, partition: TopicPartition, offset: int, marker: Event) -> None:
        consumer = self._consumer
        if not self._waiting:
            self._ends = consumer.end_offsets(list(consumer.assignment()))
        self._waiting[partition] = marker
        consumer.pause(partition)
        consumer.seek(partition, offset)

    def _marker_if_due(self) -> Iterator[Event]:
        if self._have_reached(self._ends):
            first = min(self._waiting.values(), key=lambda e: (e.sequence, e.op != "gap"))
            self._consumer.resume(*self._waiting.keys() & self._consumer.assignment())
            self._waiting = {}
            if self._repeats.is_news(first):
                yield first

    def _have_reached(self, ends: dict[TopicPartition, int]) -> bool:
        going = self._consumer.assignment() - self._waiting.keys()
        return all(self._consumer.position(each) >= ends.get(each, 0) for each in going)


def _check_topics_exist(consumer: KafkaConsumer) -> None:
    for topic in consumer.subscription() or ():
        if not consumer.partitions_for_topic(topic):
            raise UnknownTopicOrPartitionError(f"There is no topic {topic!r} that may be read.")
