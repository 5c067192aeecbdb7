"""Bringing a table back as it was. This reads the archive itself, and writes as any client does."""

from collections.abc import Callable
from contextlib import suppress

import msgspec

from sherpa.archive.contents import Contents, Life, Snapshot, as_text, read_contents, read_segments
from sherpa.archive.replay import Replay, in_batches
from sherpa.archive.shelf import Shelf
from sherpa.client.blocking import Client, Table
from sherpa.client.writes import Write
from sherpa.model import keys
from sherpa.model.errors import BadRequest, Conflict, NotFound, SherpaError, TableNotFound, excerpt
from sherpa.model.records import fields_of
from sherpa.model.tables import Definition


class Restored(msgspec.Struct):
    table: str
    at: str
    records: int


def restore(
    db: Client,
    shelf: Shelf,
    name: str,
    at_ns: int | None,
    new_name: str,
    advance: Callable[[int], None],
) -> Restored:
    """With no time, it is the latest moment at which the table existed."""
    number, life, snapshot, at_ns = choose(read_contents(shelf), name, at_ns)
    prefix = keys.table_prefix(number)
    key_at = len(prefix) + keys.HASH_BYTES * (life.definition.kind == "hash")
    replay = Replay(
        shelf, snapshot, read_segments(shelf), lambda key: key.startswith(prefix), at_ns
    )
    table = _created(db, new_name, life.definition)
    try:
        for batch in in_batches(row for row in replay.rows([number]) if row[0] is row[1]):
            writes = [_write_of(key[key_at:].decode(), record) for key, _, record in batch.values()]
            for result in table.multiset(writes, remember=False):
                if isinstance(result, SherpaError):
                    raise result
            advance(sum(len(row[2]) for row in batch.values()))
    except BaseException:
        with suppress(SherpaError):
            db.drop_table(new_name)  # a part must not pass for the whole
        raise
    return Restored(new_name, as_text(at_ns), sum(shard.records or 0 for shard in table.shards()))


def choose(contents: Contents, name: str, at_ns: int | None) -> tuple[int, Life, Snapshot, int]:
    """The table's id and life, the snapshot to start from, and the moment."""
    if not (snapshots := contents.restorable()):
        raise NotFound("The archive holds no whole snapshot yet. `sherpa archive` may say why.")
    lives = [
        (number, life) for number, life in sorted(contents.tables.items()) if life.name == name
    ]
    if not lives:
        raise TableNotFound(f"The archive holds no table {excerpt(name)}.")
    if at_ns is None:
        at_ns = min(contents.through_ns, lives[-1][1].dropped_ns or contents.through_ns)
    if not snapshots[0].ended_ns <= at_ns <= contents.through_ns:
        earliest, latest = as_text(snapshots[0].ended_ns + 999), as_text(contents.through_ns)
        raise BadRequest(
            f"The archive goes from {earliest} to {latest}, and not to {as_text(at_ns)}."
        )
    born = [(number, life) for number, life in lives if life.created_ns <= at_ns]
    if not born:
        raise TableNotFound(
            f"Table {name!r} was created only at {as_text(lives[0][1].created_ns)}."
        )
    number, life = born[-1]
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


def _created(db: Client, name: str, like: Definition) -> Table:
    with suppress(TableNotFound):
        db.table(name).describe()
        raise Conflict(f"There is a table {name!r}. Restore under a new name, or drop it first.")
    regions = like.regions and [
        each.name for each in db.regions() if each.name in like.regions and each.state == "active"
    ]
    return db.create_table(
        name,
        kind=like.kind,
        consistency=like.consistency,
        shards=like.shards,
        split_at=like.split_at,
        regions=regions or None,
    )


def _write_of(key: str, record: bytes) -> Write:
    if not record:
        return Write(key, delete=True)
    return Write(key, msgspec.Raw(fields_of(record)), replace=True)
