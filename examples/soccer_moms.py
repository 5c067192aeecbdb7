"""Keeps the table `soccer_moms`: the keys of the `users` who are female and have children.

    python examples/soccer_moms.py                           # over HTTP
    python examples/soccer_moms.py --kafka 127.0.0.1:9092    # through Kafka

An update may touch only one of the two fields. Both are mandatory fields of the subscription, so
every event has them, and no record is ever read.
"""

import argparse
import sys
import time

from kafka import KafkaConsumer

import notifier
from sherpa import Client, Event, SherpaError, Table

NAME = "soccer_moms"


def belongs(event: Event) -> bool:
    children = event.included.get("num_children")
    is_mother = isinstance(children, int | float) and children > 0
    return event.op != "delete" and event.included.get("gender") == "female" and is_mother


def apply(index: Table, event: Event) -> None:
    """After a restart some events come again, in order, and lead to the same index."""
    if event.key is None:
        if event.op != "gap":  # whatever the snapshot did not renew is gone
            for row in index.scan(filter={"sequence": {"lt": event.sequence}}):
                index.delete(row.key)
    elif belongs(event):
        index.set(event.key, {"sequence": event.sequence})
    else:
        index.delete(event.key)


def is_subscribed(db: Client) -> bool:
    """A topic can hold the drop of an earlier table, and then the events of this one."""
    return any(each.name == NAME and each.state != "dropped" for each in db.subscriptions())


def main() -> None:
    parser = argparse.ArgumentParser(description="Keep the soccer_moms index of users.")
    parser.add_argument("--kafka", metavar="HOST:PORT")
    brokers = parser.parse_args().kafka
    with Client(retry_seconds=60) as db:
        users, index = db.table("users"), db.create_table(NAME, kind="ordered")
        users.subscribe(NAME, topic=NAME if brokers else None, include=["gender", "num_children"])
        if brokers:
            # A consumer that joins its group while the topic is being created can stall.
            while not users.subscription(NAME).has_committed:
                time.sleep(0.1)
            source = KafkaConsumer(
                NAME,
                bootstrap_servers=brokers,
                group_id=NAME,
                group_instance_id=NAME,  # so that a restart need not wait for the old member
                auto_offset_reset="earliest",
            )
        else:
            source = users.watch(subscription=NAME)
        for event in notifier.events(source):
            apply(index, event)
            if event.op == "drop" and not is_subscribed(db):
                break


if __name__ == "__main__":
    try:
        main()
    except SherpaError as error:
        sys.exit(str(error))
