"""Keeps a copy of a table in Redis: `TABLE:KEY` is a hash of `version`, and `fields` as JSON.

    pip install redis
    python examples/cache.py users redis://127.0.0.1:6379

The cursor is kept in Redis too, in the same transaction as the records. So a Redis that has lost
its data has lost the cursor with it, and is filled again from a snapshot.
"""

import argparse
import json
import sys
from contextlib import suppress

from redis import Redis, WatchError

from sherpa import Client, CursorExpired, SherpaError, Table


def follow(table: Table, cache: Redis) -> None:
    cursor_key = f"sherpa cursor of {table.name}"
    cursor = cache.get(cursor_key)
    if cursor is None:
        clear(cache, table)
    watch = table.watch(start=cursor, include=["*"], wait_seconds=1)
    try:
        for events in watch.batches():
            with cache.pipeline() as transaction:
                transaction.watch(cursor_key)
                if transaction.get(cursor_key) != cursor:
                    return
                transaction.multi()
                for event in events:
                    if event.op == "delete":
                        transaction.delete(f"{table.name}:{event.key}")
                    elif event.key is not None:
                        entry = {"version": event.version, "fields": json.dumps(event.included)}
                        transaction.hset(f"{table.name}:{event.key}", mapping=entry)
                transaction.set(cursor_key, cursor := watch.cursor).execute()
    except CursorExpired:
        pass
    cache.delete(cursor_key)  # it fell too far behind, or the table was dropped


def clear(cache: Redis, table: Table) -> None:
    for key in cache.scan_iter(f"{table.name}:*", count=1000):
        cache.delete(key)


def main() -> None:
    parser = argparse.ArgumentParser(description="Keep a copy of a table in Redis.")
    parser.add_argument("table")
    parser.add_argument("redis", metavar="redis-url")
    asked = parser.parse_args()
    with (
        Client(retry_seconds=60) as db,
        Redis.from_url(asked.redis, decode_responses=True) as cache,
    ):
        while True:
            with suppress(WatchError):
                follow(db.table(asked.table), cache)


if __name__ == "__main__":
    try:
        main()
    except SherpaError as error:
        sys.exit(str(error))
