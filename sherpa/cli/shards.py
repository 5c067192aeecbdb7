"""`sherpa shard`."""

import click

from sherpa.cli.options import json_option, print_columns, print_json, with_client
from sherpa.client.blocking import Client
from sherpa.model.replies import ShardInfo, ShardList

_table = click.argument("table")
_id = click.argument("shard_id", metavar="ID", type=int)


@click.group()
def shard() -> None:
    """Split, merge and move shards. `sherpa table show` lists their ids."""


@shard.command()
@_table
@_id
@click.option("--at", metavar="KEY", help="The upper half's first key. Default: the middle.")
@json_option
@with_client
def split(db: Client, /, table: str, shard_id: int, at: str | None, as_json: bool) -> None:
    """Split a shard in two."""
    print_shards(db.table(table).split(shard_id, at), as_json)


@shard.command()
@_table
@_id
@json_option
@with_client
def merge(db: Client, /, table: str, shard_id: int, as_json: bool) -> None:
    """Join a shard with the next."""
    print_shards(db.table(table).merge(shard_id), as_json)


@shard.command()
@_table
@_id
@click.option("--to", metavar="UNIT", required=True)
@json_option
@with_client
def move(db: Client, /, table: str, shard_id: int, to: str, as_json: bool) -> None:
    """Move a shard to another unit. If this command is stopped, the move goes on."""
    print_shards(db.table(table).move(shard_id, to), as_json)


def print_shards(shards: list[ShardInfo], as_json: bool = False) -> None:
    if as_json:
        return print_json(ShardList(shards))
    return print_columns(
        ["shard", "start", "end", "unit", "records", "bytes", "requests/s"],
        ([str(s.id), s.start, s.end, _place(s), s.records, s.bytes, s.heat] for s in shards),
    )


def _place(shard: ShardInfo) -> str:
    return f"{shard.unit} -> {shard.moving_to}" if shard.moving_to else shard.unit
