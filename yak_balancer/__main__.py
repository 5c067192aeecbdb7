"""`python -m yak_balancer run` balances a cluster, and `plan` prints what it would do."""

import asyncio
import sys
from pathlib import Path

import click
import msgspec
from msgspec.structs import replace

from sherpa import AsyncClient, Client, SherpaError, YakReport, end_when_input_closes
from yak_balancer.settings import Settings, read_settings

_url = click.option("--url", help="The cluster. Default: $SHERPA_URL.")


@click.group()
def main() -> None:
    """YAK, Sherpa's balancer."""


@main.command()
@_url
@click.option("--settings", "path", type=click.Path(path_type=Path), help="A TOML file.")
@click.option("--supervised", is_flag=True, help="Say when ready, and end when input closes.")
def run(url: str | None, path: Path | None, supervised: bool) -> None:
    """Balance the cluster until stopped."""
    try:
        settings = read_settings(path) if path else Settings()
    except (OSError, ValueError, msgspec.DecodeError) as error:
        click.echo(f"{path} cannot be used: {error}.", err=not supervised)
        sys.exit(1)
    if supervised:
        click.echo("ready")
        end_when_input_closes()
    from yak_balancer.loop import Balancer  # only now: importing numpy would hold the cluster up

    asyncio.run(Balancer(AsyncClient(url, retry_seconds=0), settings).run())


@main.command()
@_url
def plan(url: str | None) -> None:
    """Print, as JSON, the next round's decisions if the present load were to last."""
    from yak_balancer.planner import Planner

    try:
        with Client(url) as db:
            settings = msgspec.convert(db.yak().settings, Settings, strict=False)
            steps = Planner(replace(settings, sustain_seconds=0)).plan(db.heat(), now=0)
    except SherpaError as error:
        raise click.ClickException(str(error)) from None
    click.echo(msgspec.json.encode(YakReport([step.decision() for step in steps])))


if __name__ == "__main__":
    main()
