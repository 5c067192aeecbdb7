"""Bringing a table back as it was. This reads the archive itself, and writes as any client does."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import msgspec

from sherpa.archive.contents import (
    Contents,
    Life,
    Snapshot,
    as_text,
    read_contents,
    read_segments,
    stretches,
)
from sherpa.archive.replay import Replay, Row, in_batches
from sherpa.archive.shelf import Shelf
from sherpa.client.blocking import Client, Table
from sherpa.client.writes import Write
from sherpa.model import keys, limits
from sherpa.model.errors import (
    BadRequest,
    Conflict,
    NotFound,
    SherpaError,
    TableNotFound,
    Unavailable,
    excerpt,
)
from sherpa.model.records import fields_of
from sherpa.model.tables import Definition

_LISTED_LIVES = 10


class Restored(msgspec.Struct):
    table: str
    at: str
    records: int
    too_large: list[str]  # keys. Only a merge between regions makes such a record


def restore(
    db: Client,
    shelf: Shelf,
    name: str,
    at_ns: int | None,
    new_name: str,
    advance: Callable[[int], None],
    set_aside: Callable[[dict[str, bytes]], None],
) -> Restored:
    """With no time, it is the latest moment at which the table existed."""
    number, life, snapshot, at_ns = choose(contents := read_contents(shelf), name, at_ns)
    prefix, logs = keys.table_prefix(number), stretches(snapshot, contents, read_segments(shelf))
    key_at = len(prefix) + keys.HASH_BYTES * (life.definition.kind == "hash")
    replay = Replay(shelf, snapshot, logs, lambda key: key.startswith(prefix), at_ns)
    too_large: dict[str, bytes] = {}

    def write_of(row: Row) -> Write:
        key, fields = row[0][key_at:].decode(), fields_of(row[2]) if row[2] else b""
        too_large.pop(key, None)
        if len(fields) > limits.RECORD_BYTES:
            too_large[key] = fields
        elif fields:
            return Write(key, msgspec.Raw(fields), replace=True)
        return Write(key, delete=True)

    with _created(db, new_name, life.definition) as table:
        for batch in in_batches(row for row in replay.rows([number]) if row[0] is row[1]):
            for result in table.multiset(map(write_of, batch.values()), remember=False):
                if isinstance(result, SherpaError):
                    raise result
            advance(sum(len(row[2]) for row in batch.values()))
        if too_large:
            set_aside(too_large)
    records = sum(shard.records or 0 for shard in table.shards())
    return Restored(new_name, as_text(at_ns), records, list(too_large))


def choose(contents: Contents, name: str, at_ns: int | None) -> tuple[int, Life, Snapshot, int]:
    """The table's id and life, the snapshot to start from, and the moment."""
    if not contents.number:
        raise NotFound("There is no archive there. Its URL is a folder that has `contents` in it.")
    if not (snapshots := contents.restorable()):
        raise NotFound("The archive holds no whole snapshot yet. `sherpa archive` may say why.")
    lives = [
        (number, life) for number, life in sorted(contents.tables.items()) if life.name == name
    ]
    if not lives:
        raise TableNotFound(f"The archive holds no table {excerpt(name)}.")
    if at_ns is None:
        if len(lives) > 1 and lives[-1][1].dropped_ns:  # the last may be a restore that failed
            ends = ", ".join(as_text(life.dropped_ns or 0) for _, life in lives[-_LISTED_LIVES:])
            raise Conflict(
                f"Several tables were named {name!r}. Give --at when yours was dropped: {ends}."
            )
        at_ns = min(contents.through_ns, lives[-1][1].dropped_ns or contents.through_ns)
    if not snapshots[0].ended_ns <= at_ns <= contents.through_ns:
        earliest, latest = contents.earliest(), as_text(contents.through_ns)
        raise BadRequest(
            f"The archive goes from {earliest} to {latest}, and not to {as_text(at_ns)}."
        )
    born = [(number, life) for number, life in lives if life.created_ns <= at_ns]
    if not born:
        raise TableNotFound(
            f"Table {name!r} was created only at {as_text(lives[0][1].created_ns)}."
        )
    number, life = born[-1]
    if life.dropped_ns and as_text(at_ns) == as_text(life.dropped_ns):
        at_ns = min(life.dropped_ns, contents.through_ns)  # it is shown only to the microsecond
    if life.dropped_ns and at_ns > life.dropped_ns:
        raise TableNotFound(
            f"Table {name!r} was dropped at {as_text(life.dropped_ns)}. Give a time before that."
        )
    usable = [each for each in snapshots if each.ended_ns <= at_ns and number not in each.dropped]
    if not usable:
        raise TableNotFound(
            f"Table {name!r} was dropped before the archive's first snapshot ended."
        )
    return number, life, usable[-1], at_ns


@contextmanager
def _created(db: Client, name: str, like: Definition) -> Iterator[Table]:
    """It is dropped on a failure, since a part must not pass for the whole."""
    with suppress(TableNotFound):
        db.table(name).describe()
        raise Conflict(f"There is a table {name!r}. Restore under a new name, or drop it first.")
    regions = like.regions and [
        each.name for each in db.regions() if each.name in like.regions and each.state == "active"
    ]
    table = db.create_table(
        name,
        kind=like.kind,
        consistency=like.consistency,
        shards=like.shards,
        split_at=like.split_at,
        regions=regions or None,
    )
    try:
        yield table
    except BaseException as cause:
        try:
            db.drop_table(name)
        except SherpaError:
            raise Unavailable(
                f"{cause} Table {name!r} holds only a part. Drop it.".strip()
            ) from None
        raise
