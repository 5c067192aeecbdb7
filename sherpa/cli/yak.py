"""`sherpa yak`."""

import subprocess
import sys

import click
import msgspec

from sherpa.cli.options import json_option, print_columns, print_json, print_result, with_client
from sherpa.client.blocking import Client
from sherpa.model.replies import Decision, YakReport

_SHOWN = 20


@click.group()
def yak() -> None:
    """See and steer YAK, which balances shards by heat."""


@yak.command()
@json_option
@with_client
def status(db: Client, /, as_json: bool) -> None:
    """Show YAK's latest decisions, and why it made them."""
    found = db.yak()
    state = ("running" if found.running else "not running") + (", paused" if found.paused else "")
    print_result(found, as_json, f"YAK is {state}.")
    if not as_json and (found.running or found.decisions):
        _print_decisions(found.decisions[-_SHOWN:], "It has seen no need to act.")


@yak.command()
@json_option
@with_client
def plan(db: Client, /, as_json: bool) -> None:
    """Show what YAK would do if the present load lasted. Nothing is changed."""
    command = [sys.executable, "-P", "-m", "yak_balancer", "plan", f"--url={db.url}"]
    planned = subprocess.run(command, stdout=subprocess.PIPE)
    if planned.returncode:
        sys.exit(planned.returncode)  # it has said why
    decisions = msgspec.json.decode(planned.stdout, type=YakReport).decisions
    if as_json:
        print_json({"decisions": decisions})
    else:
        _print_decisions(decisions, "Nothing needs doing.")
        if decisions and db.yak().paused:
            click.echo("YAK is paused, and will do none of this until `sherpa yak resume`.")


@yak.command()
@json_option
@with_client
def pause(db: Client, /, as_json: bool) -> None:
    """Start nothing new, until `resume`. This outlasts a restart."""
    print_result(db.yak(paused=True), as_json, "YAK is paused. Moves under way will finish.")


@yak.command()
@json_option
@with_client
def resume(db: Client, /, as_json: bool) -> None:
    """Go on balancing."""
    print_result(db.yak(paused=False), as_json, "YAK is resumed.")


def _print_decisions(decisions: list[Decision], if_none: str) -> None:
    if decisions:
        rows = ([each.time, each.rule, each.summary, each.reason] for each in decisions)
        print_columns(["time", "rule", "decision", "reason"], rows)
    else:
        click.echo(if_none)
