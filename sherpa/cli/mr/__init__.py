"""`sherpa mr`."""

import click

from sherpa.cli.mr import history, running

mr = click.Group(
    "mr",
    [running.run, running.stream, history.list_jobs, history.show, history.kill],
    help="Run MapReduce jobs, and look at their history.",
)
