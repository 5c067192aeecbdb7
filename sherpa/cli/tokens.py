"""`sherpa token`."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import click

from sherpa.cli.options import json_option, print_columns, print_json, print_result, with_client
from sherpa.client.blocking import Client
from sherpa.model import limits
from sherpa.model.replies import TokenInfo, TokenList
from sherpa.model.tokens import RIGHTS, Right


def _right_options(command: Callable[..., None]) -> Callable[..., None]:
    for right in reversed(RIGHTS):
        option = click.option(
            f"--{right}", metavar="TABLES", multiple=True, help=f"Grant {right} on these."
        )
        command = option(command)
    return command


@click.group()
def token() -> None:
    """Create, list and revoke tokens. Commands take theirs from $SHERPA_TOKEN."""


@token.command()
@click.argument("name")
@_right_options
@click.option(
    "--rate",
    type=click.IntRange(1, limits.TOKEN_RATE),
    help="The most requests a second, in each region.",
)
@json_option
@with_client
def create(db: Client, /, name: str, rate: int | None, as_json: bool, **rights: Any) -> None:
    """Create a token, and print it. It cannot be shown again.

    \b
    TABLES are names or prefixes, with commas between. '*' is every table:
      sherpa token create shop --read 'shop_*,users' --write 'shop_*' --rate 500
    One that starts with / is a path in the DFS, with all below it:
      sherpa token create reports --read /logs --read /reports --write /reports
    """
    grants: dict[str, list[Right]] = defaultdict(list)
    for right in RIGHTS:
        for text in rights[right]:
            if "/" in text and "," in text:
                raise click.UsageError(f"A path can hold commas, so give each its own --{right}.")
            for tables in text.split(","):
                grants[tables.strip()].append(right)
    if not grants:
        raise click.UsageError("Give at least one of --read, --write, --subscribe and --admin.")
    made = db.create_token(name, grants, rate=rate)
    print_result(made, as_json, made.token)


@token.command("list")
@json_option
@with_client
def list_tokens(db: Client, /, as_json: bool) -> None:
    """List the tokens, without their secrets."""
    tokens = db.tokens()
    if as_json:
        print_json(TokenList(tokens))
    else:
        rows = ([each.name, each.created, each.rate, _grants_of(each)] for each in tokens)
        print_columns(["name", "created", "rate", "grants"], rows)


@token.command()
@click.argument("name")
@json_option
@with_client
def revoke(db: Client, /, name: str, as_json: bool) -> None:
    """End a token, and the streams that it has open."""
    done = db.revoke_token(name)
    rest = f" It works in {', '.join(done.unreached)} until that is reached." * bool(done.unreached)
    print_result(done, as_json, f"Revoked token {name}.{rest}")


def _grants_of(info: TokenInfo) -> str:
    return "; ".join(
        f"{grant.tables or grant.path}: {', '.join(grant.allow)}" for grant in info.grants
    )
