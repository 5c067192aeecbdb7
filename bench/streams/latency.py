"""From a write's sequence, which is stamped before its sync, to its event in a consumer's hands."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy
from kafka import KafkaConsumer, TopicPartition

from bench.dataset import TABLE
from bench.errors import BenchError
from bench.processes import GENERATOR_CORE, pinned
from bench.streams.sink import publishing
from bench.systems.sherpa import SherpaServer
from bench.workloads import Run
from sherpa import Client, Event, decode_event

# Gives an empty batch once it is listening, and then batches as they come.
type Transport = Callable[[SherpaServer, str], Iterator[list[Event]]]

_LAST = "the last write"


def by_long_poll(server: SherpaServer, _: str) -> Iterator[list[Event]]:
    with Client(server.url) as db:
        yield from db.table(TABLE).watch(start="now", wait_seconds=1).batches()


def as_server_sent_events(server: SherpaServer, _: str) -> Iterator[list[Event]]:
    with closing(HTTPConnection(urlsplit(server.url).netloc)) as connection:
        connection.request(
            "GET", f"/V1/stream/{TABLE}?from=now", None, {"Accept": "text/event-stream"}
        )
        response, rest = connection.getresponse(), b""
        while piece := response.read1(2**20):
            *lines, rest = (rest + piece).split(b"\n")
            yield [decode_event(line[6:]) for line in lines if line.startswith(b"data: ")]


def through_kafka(server: SherpaServer, brokers: str) -> Iterator[list[Event]]:
    with publishing(server, brokers) as topic:
        options = {"auto_offset_reset": "earliest", "max_poll_records": 10_000}
        with closing(KafkaConsumer(bootstrap_servers=brokers, **options)) as consumer:
            consumer.assign([partition := TopicPartition(topic, 0)])
            while True:
                yield [decode_event(each.value) for each in consumer.poll(1000).get(partition, ())]


TRANSPORTS: dict[str, Transport] = {
    "long poll": by_long_poll,
    "server-sent events": as_server_sent_events,
    "Kafka": through_kafka,
}


def measure(
    server: SherpaServer, batches: Iterator[list[Event]], run: Run
) -> tuple[float, list[float]]:
    """The writes a second that were made, and the median and p99 of every event's delay, in ms."""
    delays_ns: list[int] = []
    with closing(batches), Client(server.url) as db:
        next(batches)
        with pinned(server.generator(run), GENERATOR_CORE) as generator:
            end, is_ending = time.monotonic() + run.seconds, False
            for events in batches:
                now = time.time_ns()
                delays_ns += [now - int(event.sequence[:16], 16) for event in events]
                if is_ending and any(event.key == _LAST for event in events):
                    break
                if not is_ending and time.monotonic() > end:
                    is_ending = bool(db.table(TABLE).set(_LAST, {}))
            achieved = server.outcome(generator.finish()).per_second
    if len(delays_ns) < 0.98 * achieved * run.seconds:
        raise BenchError(
            f"Only {len(delays_ns):,} events came for {achieved:,.0f} writes a second."
        )
    return achieved, list(numpy.percentile(delays_ns, [50, 99]) / 1e6)
