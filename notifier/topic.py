"""Writing to one Kafka topic, in order, whatever fails.

A partition takes a batch whole or not at all. So each flush holds one batch for each partition, and
nothing more is sent until all are acknowledged. No event can then overtake one that failed.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from typing import Any

import msgspec
from kafka import KafkaAdminClient, KafkaProducer, TopicPartition
from kafka.admin import ConfigResource, ConfigResourceType, OffsetSpec
from kafka.errors import (
    KafkaError,
    MessageSizeTooLargeError,
    TopicAlreadyExistsError,
    TopicAuthorizationFailedError,
)
from kafka.net.compat import KafkaNetClient

from notifier.settings import Settings

type Message = tuple[bytes | None, bytes]  # a key, and an event

_LARGEST_BATCH_BYTES = 64 * 2**20  # an event has old, new and included values, each up to a record
_DEFAULT_BATCH_BYTES = 2**20
_BATCH_OVERHEAD_BYTES = 100
_MESSAGE_OVERHEAD_BYTES = 24
_TIMEOUT_MS = 5000
_SIZE_LIMIT = "max.message.bytes"
_TOPIC_CONFIG = {_SIZE_LIMIT: str(_LARGEST_BATCH_BYTES)}

_PRODUCER_OPTIONS = {
    "acks": "all",
    "enable_idempotence": True,
    "allow_auto_create_topics": False,
    "metrics_enabled": False,
    "batch_size": _LARGEST_BATCH_BYTES,
    "max_request_size": _LARGEST_BATCH_BYTES,
    "linger_ms": 60_000,  # only a flush sends
    "delivery_timeout_ms": 60_000 + 2 * _TIMEOUT_MS,
    "max_block_ms": _TIMEOUT_MS,
}
_PATIENCE = {
    "bootstrap_timeout_ms": _TIMEOUT_MS,
    "request_timeout_ms": 2 * _TIMEOUT_MS,
    "reconnect_backoff_max_ms": 1000,
}


class _Keyed(msgspec.Struct, gc=False):
    key: str | None


_keyed = msgspec.json.Decoder(_Keyed).decode


class TopicLost(Exception):
    """It was deleted and made again, or this is another Kafka."""


class Topic:
    def __init__(self, name: str, connection: dict[str, Any], settings: Settings) -> None:
        """Creates it if need be."""
        self._name = name
        self._offsets: dict[int, int] = {}  # of our last message in each partition
        self._connection = connection | _PATIENCE
        wanted = {
            "num_partitions": settings.partitions or -1,
            "replication_factor": settings.replication_factor or -1,
            "configs": _TOPIC_CONFIG,
        }
        # Without the right to create it, it may still be there to write to.
        with self._admin() as admin:
            with suppress(TopicAlreadyExistsError, TopicAuthorizationFailedError):
                admin.create_topics({name: wanted})
            self._batch_bytes = self._limit(admin)
        self._producer = _connected(KafkaProducer, self._connection | _PRODUCER_OPTIONS)

    def is_unused(self) -> bool:
        numbers = self._producer.partitions_for(self._name)
        with self._admin() as admin:
            ends = admin.list_partition_offsets(
                {TopicPartition(self._name, number): OffsetSpec.LATEST for number in numbers}
            )
        return not any(end.offset for end in ends.values())

    def publish(self, events: Sequence[msgspec.Raw]) -> None:
        """Returns once Kafka has acknowledged them all."""
        for messages in flushes_of(events, self._batch_bytes - _BATCH_OVERHEAD_BYTES):
            try:
                self._flush(messages)
            except MessageSizeTooLargeError:
                with self._admin() as admin:  # somebody else made the topic
                    admin.alter_configs([self._resource(_TOPIC_CONFIG)], raise_on_unknown=False)
                raise MessageSizeTooLargeError(
                    f"An event is {len(messages[0][1]):,} bytes. Raise the topic's {_SIZE_LIMIT}."
                ) from None

    def close(self) -> None:
        try:
            self._producer.close(timeout=0)
        except KafkaError:  # it gives up before closing anything, if a batch is unsent
            self._producer._sender.force_close()

    def _flush(self, messages: list[Message]) -> None:
        producer, name = self._producer, self._name
        if messages[0][0] is None:  # about the whole table, so for every partition's reader
            event = messages[0][1]
            sent = [producer.send(name, event, partition=n) for n in producer.partitions_for(name)]
        else:
            sent = [producer.send(name, event, key) for key, event in messages]
        producer.flush(3 * _TIMEOUT_MS / 1000)
        for each in sent:
            if not each.succeeded():
                each.get(0)
        firsts = {each.value.partition: each.value.offset for each in reversed(sent)}
        if any(0 <= offset <= self._offsets.get(n, -1) for n, offset in firsts.items()):
            raise TopicLost
        self._offsets |= {each.value.partition: each.value.offset for each in sent}

    def _limit(self, admin: KafkaAdminClient) -> int:
        """Kafka's default, without the right to ask. The producer would split a larger batch."""
        found = admin.describe_configs([self._resource({_SIZE_LIMIT: None})], config_filter="all")
        limit = found["topic"].get(self._name, {}).get(_SIZE_LIMIT)
        return int(limit["value"]) if limit else _DEFAULT_BATCH_BYTES

    def _resource(self, configs: Mapping[str, str | None]) -> ConfigResource:
        return ConfigResource(ConfigResourceType.TOPIC, self._name, configs)

    def _admin(self) -> closing[KafkaAdminClient]:
        return closing(_connected(KafkaAdminClient, self._connection))


def _connected[C](kind: type[C], options: dict[str, Any]) -> C:
    """A client that fails to connect would leave its thread and sockets behind, at every retry."""
    with ExitStack() as unless_connected:

        def network(**arguments: Any) -> KafkaNetClient:
            return unless_connected.enter_context(closing(KafkaNetClient(**arguments)))

        client = kind(**options | {"kafka_client": network})
        unless_connected.pop_all()
    return client


def flushes_of(events: Sequence[msgspec.Raw], most_bytes: int) -> Iterator[list[Message]]:
    """An event without a key goes alone, and so does one that is too large to share."""
    messages: list[Message] = []
    held = 0
    for event in map(bytes, events):
        text = _keyed(event).key
        key = None if text is None else text.encode()
        size = most_bytes if key is None else len(key) + len(event) + _MESSAGE_OVERHEAD_BYTES
        if messages and held + size > most_bytes:
            yield messages
            messages, held = [], 0
        messages.append((key, event))
        held += size
    if messages:
        yield messages
