"""Reading topics with Kafka's ordinary clients."""

import json
import subprocess
from contextlib import closing

from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition

from tests.cluster import until


def until_published(table, name):
    def is_level():
        info = table.subscription(name)
        return (info.state, info.lag_seconds) == ("streaming", 0)

    until(is_level, 120)


def administer(broker):
    return closing(KafkaAdminClient(bootstrap_servers=broker.address))


def messages_in(broker, topic):
    """By partition."""
    with closing(
        KafkaConsumer(bootstrap_servers=broker.address, max_poll_records=10_000)
    ) as consumer:
        found = {TopicPartition(topic, n): [] for n in consumer.partitions_for_topic(topic)}
        consumer.assign(list(found))
        consumer.seek_to_beginning()
        ends = consumer.end_offsets(list(found))
        while any(consumer.position(each) < end for each, end in ends.items()):
            for partition, records in consumer.poll(1000).items():
                found[partition] += records
    return list(found.values())


def with_kafka_python(broker, topic):
    """Each partition's events."""
    partitions = messages_in(broker, topic)
    events = [[json.loads(message.value) for message in each] for each in partitions]
    keys = [message.key and message.key.decode() for each in partitions for message in each]
    assert keys == [event["key"] for each in events for event in each]
    return events


def with_kcat(broker, topic):
    command = "kcat", "-C", "-e", "-q", "-b", broker.address, "-t", topic, "-f", "%p %s\n"
    partitions = {}
    for line in subprocess.check_output(command).splitlines():
        number, _, event = line.partition(b" ")
        partitions.setdefault(number, []).append(json.loads(event))
    return list(partitions.values())
