"""The notifier's rate, against a bare kafka-python producer with the same messages in memory."""

import os
import signal
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition

from bench.dataset import TABLE, Dataset
from bench.systems.sherpa import SherpaServer
from sherpa import Client, decode_event

NOTIFIER = "notifier"
# As safe as the notifier: every replica acknowledges, and retries are idempotent.
PRODUCERS = {
    "bare producer, as it comes": {},
    "bare producer, tuned": {"batch_size": 2**20 - 1000, "linger_ms": 20, "metrics_enabled": False},
}

_topics = (f"bench-{number}" for number in count())


@contextmanager
def publishing(server: SherpaServer, brokers: str) -> Iterator[str]:
    """A new subscription's topic, once the notifier has made it."""
    with Client(server.url) as db, closing(KafkaAdminClient(bootstrap_servers=brokers)) as admin:
        db.table(TABLE).subscribe(topic := next(_topics), topic=topic, start="now")
        server.child.wait_until(lambda: topic in admin.list_topics())
        time.sleep(1)  # for its producer to connect
        try:
            yield topic
        finally:
            db.table(TABLE).unsubscribe(topic)


def measure(
    server: SherpaServer, brokers: str, dataset: Dataset, writes: int, repeats: int
) -> dict[str, list[float]]:
    rates = defaultdict(list)
    (notifier,) = server.pids_of("notifier")
    for repeat in range(repeats):
        with publishing(server, brokers) as topic, Client(server.url) as db:
            os.kill(notifier, signal.SIGSTOP)
            try:
                list(begun := db.table(TABLE).watch(start="now", follow=False))
                server.write(dataset.updates(writes, dataset.seed + 2 + repeat))
                pages = db.table(TABLE).watch(start=begun.cursor, follow=False).raw_batches()
                events = [bytes(event) for page in pages for event in page]
                time.sleep(15)  # until the writes have been checkpointed
            finally:
                os.kill(notifier, signal.SIGCONT)
            rates[NOTIFIER].append(writes / _seconds_to_fill(brokers, topic, writes))
        messages = [(decode_event(event).key.encode(), event) for event in events]
        for name, options in PRODUCERS.items():
            rates[name].append(writes / _seconds_to_send(brokers, messages, options))
    return rates


def _seconds_to_fill(brokers: str, topic: str, messages: int) -> float:
    began, partition = time.monotonic(), TopicPartition(topic, 0)
    with closing(KafkaConsumer(bootstrap_servers=brokers)) as consumer:
        while consumer.end_offsets([partition])[partition] < messages:
            time.sleep(0.05)
        return time.monotonic() - began


def _seconds_to_send(brokers: str, messages: list[tuple[bytes, bytes]], options: dict) -> float:
    with closing(KafkaAdminClient(bootstrap_servers=brokers)) as admin:
        admin.create_topics([topic := next(_topics)], wait_for_metadata=True)
    with closing(KafkaProducer(bootstrap_servers=brokers, **options)) as producer:
        producer.partitions_for(topic)
        began = time.monotonic()
        for key, value in messages:
            last = producer.send(topic, value, key)
        producer.flush()
        last.get()
        return time.monotonic() - began
