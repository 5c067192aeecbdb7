"""Typed events without repeats, from Kafka or from Sherpa itself."""

from collections.abc import Iterator
from typing import Any

from kafka import KafkaConsumer, TopicPartition

from sherpa import Event, Repeats, Watch, decode_event

_POLL_MS = 200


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
        while True:
            for partition, records in consumer.poll(_POLL_MS).items():
                yield from self._events_in(partition, records)
            if self._waiting:
                yield from self._marker_if_due()
            elif not follow and consumer.assignment():
                last = last or consumer.end_offsets(list(consumer.assignment()))
                if self._have_reached(last):
                    return

    def _events_in(self, partition: TopicPartition, records: list[Any]) -> Iterator[Event]:
        repeats = self._repeats
        repeats.knows_every_key &= records[0].offset <= self._next_offsets.get(partition, 0)
        self._next_offsets[partition] = records[-1].offset + 1
        for record in records:
            event = decode_event(record.value)
            if event.key is None and not repeats.has_seen(event):
                self._wait(partition, record.offset, event)
                return
            if repeats.is_news(event):
                yield event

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
