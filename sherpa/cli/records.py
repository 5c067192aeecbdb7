"""`sherpa get`, `set`, `delete` and `scan`. Records are printed exactly as the server sent them."""

from typing import Any
from urllib.parse import unquote

import click
import msgspec

from sherpa.cli.assignments import fields_in, increments_in, json_in
from sherpa.cli.options import json_option, print_result, with_client
from sherpa.client import reads
from sherpa.client.blocking import Client
from sherpa.client.delivery import answer
from sherpa.client.values import Reader, encode

_RAW_RECORDS = Reader(reads.Page[msgspec.Raw])

_field_option = click.option(
    "--field", "fields", metavar="NAME", multiple=True, help="Only this field. Repeatable."
)
_escaped_option = click.option(
    "--escaped", is_flag=True, help="KEY is percent-encoded, for what a shell cannot pass: a%00b."
)
_if_version_option = click.option("--if-version", metavar="V", help="Only if it is at version V.")
_if_exists_option = click.option("--if-exists", is_flag=True, help="Only if it exists.")
_idempotency_option = click.option(
    "--idempotency-key", metavar="TEXT", help="Makes it safe to run this command again."
)
_ack_option = click.option(
    "--ack",
    type=click.Choice(["local", "remote"]),
    default="local",
    help="remote waits until a second region has the write.",
)


@click.command()
@click.argument("table")
@click.argument("key")
@_field_option
@click.option("--latest", is_flag=True, help="Ask the record's master region.")
@click.option("--min-version", metavar="V", help="Read version V, or a later one.")
@_escaped_option
@click.option("--json", "as_json", is_flag=True, help="Print it on one line.")
@with_client
def get(db: Client, /, table: str, key: str, escaped: bool, as_json: bool, **how: Any) -> None:
    """Print a record. Fails if there is none."""
    options = reads.get_options(how["fields"] or None, how["latest"], how["min_version"])
    record = db.sockets.run(
        answer(db, reads.get_request(db.table(table), _key(key, escaped), options))
    )
    click.echo(record if as_json else msgspec.json.format(record))


@click.command("set")
@click.argument("table")
@click.argument("key")
@click.argument("fields", nargs=-1)
@click.option("--remove", metavar="NAME", multiple=True, help="Remove this field. Repeatable.")
@click.option("--increment", metavar="NAME=N", multiple=True, help="Add N to it. Repeatable.")
@click.option("--replace", is_flag=True, help="Remove the fields that are not given.")
@_if_version_option
@_if_exists_option
@click.option("--if-absent", is_flag=True, help="Only if it does not exist.")
@_idempotency_option
@_ack_option
@_escaped_option
@json_option
@with_client
def set_fields(
    db: Client, /, table: str, key: str, escaped: bool, as_json: bool, **write: Any
) -> None:
    """Set fields of a record, creating it if need be.

    \b
    FIELDS is a JSON object, or - to read one from standard input, or assignments:
      sherpa set users ann '{"city": "Oslo", "age": 30}'
      sherpa set users ann city=Oslo age:=30     (= is text, and := is JSON)
    """
    if not (write["fields"] or write["remove"] or write["increment"]):
        raise click.UsageError("Give fields, --remove or --increment. '{}' makes an empty record.")
    write |= {"fields": fields_in(write["fields"]), "increment": increments_in(write["increment"])}
    saved = db.table(table).set(_key(key, escaped), **write)
    if as_json:
        click.echo(encode(saved))
    else:
        sums = f" Now {encode(saved.fields).decode()}." if saved.fields else ""
        click.echo(f"Saved {saved.key!r} at version {saved.version}.{sums}")


@click.command()
@click.argument("table")
@click.argument("key")
@_if_version_option
@_if_exists_option
@_idempotency_option
@_ack_option
@_escaped_option
@json_option
@with_client
def delete(db: Client, /, table: str, key: str, escaped: bool, as_json: bool, **when: Any) -> None:
    """Delete a record, if there is one."""
    done = db.table(table).delete(_key(key, escaped), **when)
    said = f"Deleted {done.key!r}." if done.deleted else f"There was no {done.key!r}."
    print_result(done, as_json, said)


@click.command()
@click.argument("table")
@click.option("--start", "--start-key", metavar="KEY", help="The lowest key, included.")
@click.option("--end", "--end-key", metavar="KEY", help="The highest key, included.")
@click.option("--prefix", metavar="TEXT", help="Only keys that begin so.")
@click.option("--order", type=click.Choice(["asc", "desc"]))
@click.option("--limit", type=click.IntRange(0), help="The most records to print. Default: all.")
@_field_option
@click.option("--filter", metavar="JSON", help="""Such as '{"age": {"gte": 18}}'.""")
@click.option("--segment", type=int, metavar="I", help="Read share I, counting from 0...")
@click.option("--segments", type=int, metavar="N", help="...of N shares of the table.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON array.")
@with_client
def scan(db: Client, /, table: str, as_json: bool, **asked: Any) -> None:
    """Print records, one JSON object to a line. Ranges and order need an ordered table."""
    asked["fields"] = asked["fields"] or None
    if asked["filter"] is not None:
        asked["filter"] = json_in(asked["filter"], "--filter")
    pages = reads.scan(db.table(table), **asked)
    before, between, after = (b"[\n", b",\n", b"\n]\n") if as_json else (b"", b"\n", b"\n")
    printed = False
    while not pages.done:
        if records := db.sockets.run(pages.next_page(_RAW_RECORDS)):
            click.echo((between if printed else before) + between.join(records), nl=False)
            printed = True
    click.echo(after if printed else b"[]\n" if as_json else b"", nl=False)


def _key(key: str, escaped: bool) -> str:
    return unquote(key, errors="surrogateescape") if escaped else key
