"""`python -m notifier` publishes a region's subscriptions to Kafka."""

import logging
import sys
from functools import partial
from pathlib import Path

import click
import msgspec

from notifier.loop import publish_forever
from notifier.settings import Settings, connection_options, read_settings
from notifier.topic import Topic
from sherpa import Client, end_when_input_closes


@click.command()
@click.option("--url", help="The region. Default: $SHERPA_URL.")
@click.option("--kafka", "brokers", metavar="HOST:PORT,...", required=True)
@click.option("--settings", "path", type=click.Path(path_type=Path), help="A TOML file.")
@click.option("--segment", default=0, help="Take this share of the units, counting from 0...")
@click.option("--segments", default=1, help="...of this many.")
@click.option("--supervised", is_flag=True, help="Say when ready, and end when input closes.")
def main(
    url: str | None, brokers: str, path: Path | None, segment: int, segments: int, supervised: bool
) -> None:
    """Publish subscriptions until stopped."""
    logging.basicConfig(format="%(asctime)s notifier: %(message)s")
    try:
        settings = read_settings(path) if path else Settings()
        connection = connection_options(brokers, settings, path.parent if path else Path())
    except (OSError, ValueError, msgspec.DecodeError) as error:
        click.echo(f"{path} cannot be used: {error}.", err=not supervised)
        sys.exit(1)
    if supervised:
        click.echo("ready")
        end_when_input_closes()
    open_topic = partial(Topic, connection=connection, settings=settings)
    publish_forever(Client(url, retry_seconds=2), (segment, segments), open_topic)


if __name__ == "__main__":
    main()
