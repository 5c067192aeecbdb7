"""What the commands share: finding the cluster, and printing."""

import signal
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any

import click

from sherpa.client.blocking import Client
from sherpa.client.fronts import DEFAULT_URL
from sherpa.model.values import to_json

type Decorator = Callable[[Callable[..., None]], Callable[..., None]]

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
url_option = click.option(
    "--url",
    help=f"The cluster: URL[,URL...].  [default: $SHERPA_URL, or {DEFAULT_URL}]",
)


def comma_separated(_: click.Context, __: click.Parameter, text: str | None) -> list[str] | None:
    return None if text is None else list(dict.fromkeys(name.strip() for name in text.split(",")))


def with_client(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --url, and passes the command a client as its first argument."""

    @url_option
    @wraps(command)
    def connected(url: str | None, **arguments: Any) -> None:
        with Client(url, direct=False) as db:  # too short-lived to gain from fetching routes
            command(db, **arguments)

    return connected


yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


def all_of(*options: Decorator) -> Decorator:
    def apply(command: Callable[..., None]) -> Callable[..., None]:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def ask_first(yes: bool, verb: str) -> None:
    if not yes:
        if not sys.stdin.isatty():
            raise click.ClickException(f"Nothing was done. To {verb}, add --yes.")
        click.confirm(f"{verb.capitalize()}?", abort=True, err=True)


def end_as_on_ctrl_c() -> None:
    """So that a command that is told to stop cleans up."""
    for ending in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(ending) != signal.SIG_IGN:
            signal.signal(ending, signal.default_int_handler)


def print_json(value: object) -> None:
    click.echo(to_json(value))


def print_result(value: object, as_json: bool, in_words: str) -> None:
    click.echo(to_json(value) if as_json else in_words)


def print_columns(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [[name.upper() for name in header], *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for cells in lines:
        click.echo("  ".join(map(str.ljust, cells, widths, strict=True)).rstrip())


def _cell(value: object) -> str:
    if isinstance(value, str):
        return value if value.isprintable() else repr(value)  # a key must not drive the terminal
    return "-" if value is None else f"{value:,}"
