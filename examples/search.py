"""Full-text search over one field of a table, in SQLite's FTS5.

    python examples/search.py posts.db follow posts body
    python examples/search.py posts.db find mountain goats

Each page of events is saved in one transaction with its cursor, so a restart misses nothing.
"""

import argparse
import sqlite3
import sys
from contextlib import suppress

from sherpa import Client, CursorExpired, Event, SherpaError, Table

SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS keys (id INTEGER PRIMARY KEY, key TEXT UNIQUE);
CREATE VIRTUAL TABLE IF NOT EXISTS texts USING fts5(text);
CREATE TABLE IF NOT EXISTS progress (id INTEGER PRIMARY KEY, cursor TEXT);
"""
FIND = "SELECT key FROM texts JOIN keys ON id = texts.rowid WHERE texts MATCH ? ORDER BY rank"


def follow(index: sqlite3.Connection, table: Table, field: str) -> None:
    while True:
        (cursor,) = index.execute("SELECT max(cursor) FROM progress").fetchone()
        watch = table.watch(start=cursor)
        with suppress(CursorExpired):
            for events in watch.batches():
                with index:
                    for event in events:
                        apply(index, event, field)
                    index.execute("REPLACE INTO progress VALUES (1, ?)", [watch.cursor])
        with index:  # it fell too far behind, or the table was dropped
            for name in "keys", "texts", "progress":
                index.execute(f"DELETE FROM {name}")


def apply(index: sqlite3.Connection, event: Event, field: str) -> None:
    if field not in event.changes:
        return
    for (row,) in index.execute("DELETE FROM keys WHERE key = ? RETURNING id", [event.key]):
        index.execute("DELETE FROM texts WHERE rowid = ?", [row])
    if isinstance(text := event.changes[field].new, str):
        row = index.execute("INSERT INTO keys (key) VALUES (?)", [event.key]).lastrowid
        index.execute("INSERT INTO texts (rowid, text) VALUES (?, ?)", [row, text])


def find(index: sqlite3.Connection, words: list[str]) -> list[str]:
    """The keys of the records that have all the words, best first."""
    quoted = " ".join('"' + word.replace('"', '""') + '"' for word in words)
    return [key for (key,) in index.execute(FIND, [quoted])]


def main() -> None:
    parser = argparse.ArgumentParser(description="Search one field of a table.")
    parser.add_argument("index", help="The SQLite file.")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("find").add_argument("words", nargs="+")
    following = commands.add_parser("follow")
    following.add_argument("table")
    following.add_argument("field")
    asked = parser.parse_args()
    index = sqlite3.connect(asked.index)
    index.executescript(SCHEMA)
    if asked.command == "find":
        for key in find(index, asked.words):
            print(key)
    else:
        with Client(retry_seconds=60) as db:
            follow(index, db.table(asked.table), asked.field)


if __name__ == "__main__":
    try:
        main()
    except SherpaError as error:
        sys.exit(str(error))
