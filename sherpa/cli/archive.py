"""`sherpa archive` and `sherpa restore`."""

import re
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import click

from sherpa.archive.contents import as_nanoseconds
from sherpa.archive.restoring import restore as restore_table
from sherpa.archive.shelf import UrlShelf
from sherpa.cli.dfs.common import progress
from sherpa.cli.options import end_as_on_ctrl_c, json_option, print_result, with_client
from sherpa.client.blocking import Client
from sherpa.dfs.client.places import from_environment
from sherpa.model.tables import checked_name
from sherpa.model.values import to_json

_AGO = re.compile(r"(\d{1,7}) ?(s|m|h|d)(?:ec|econd|in|inute|our|ay)?s? ago")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def _moment(text: str) -> int:
    try:
        if ago := _AGO.fullmatch(text):
            return as_nanoseconds(datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: int(ago[1])}))
        moment = datetime.fromisoformat(text)
        if moment.tzinfo is None and moment.timestamp() != moment.replace(fold=1).timestamp():
            raise click.BadParameter("The clocks changed then. Add the zone, as in +01:00.")
        return as_nanoseconds(moment.astimezone(UTC))
    except ValueError, OverflowError:
        raise click.BadParameter(
            "Give a time such as 2027-01-31T14:30:00Z, or '10m ago'."
        ) from None


@click.command()
@click.option("--flush", is_flag=True, help="First archive all that has been written.")
@json_option
@with_client
def archive(db: Client, /, flush: bool, as_json: bool) -> None:
    """Show which moments can be restored. Fails if archiving is held up."""
    info = db.archive(flush=flush)
    span = f"from {info.earliest} to {info.latest}" if info.earliest else "no moment yet"
    print_result(info, as_json, f"{info.url} holds {info.bytes:,} bytes, and restores {span}.")
    if info.problem:
        raise click.ClickException(info.problem)


@click.command()
@click.argument("table")
@click.option("--at", "at_ns", type=_moment, metavar="TIME", help="[default: its latest moment]")
@click.option("--as", "new_name", metavar="NEW", required=True, help="The table to create.")
@click.option("--archive", "url_of_archive", metavar="URL", help="Another cluster's archive.")
@json_option
@with_client
def restore(
    db: Client,
    /,
    table: str,
    at_ns: int | None,
    new_name: str,
    url_of_archive: str | None,
    as_json: bool,
) -> None:
    """Bring back a table as it was, even if it has been dropped.

    TIME is such as 2027-01-31T14:30:00Z or '10m ago'. Without a zone it is local.
    """
    checked_name(new_name)
    shelf = UrlShelf(from_environment(db.url), url_of_archive or db.archive(flush=True).url)
    aside = Path(f"{new_name}.too-large.jsonl")
    end_as_on_ctrl_c()
    with progress("Restoring", None) as advance:
        done = restore_table(db, shelf, table, at_ns, new_name, advance, partial(_save, aside))
    print_result(
        done, as_json, f"{new_name} is {table} as of {done.at}. Records: {done.records:,}."
    )
    if done.too_large:
        raise click.ClickException(
            f"It lacks {len(done.too_large):,} that are over a record's limit. They are in {aside}."
        )


def _save(path: Path, records: dict[str, bytes]) -> None:
    with path.open("xb") as file:
        for key, fields in records.items():
            file.write(b'{"key":%b,"fields":%b}\n' % (to_json(key), fields))
