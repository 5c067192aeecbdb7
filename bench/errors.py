"""The one way a benchmark fails."""

import click


class BenchError(click.ClickException):
    """Ends the command with its message and no figures."""
