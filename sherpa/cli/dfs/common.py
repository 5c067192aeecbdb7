"""What the DFS's commands share."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

import click

from sherpa.cli.options import url_option
from sherpa.dfs.client.filesystem import DfsFileSystem
from sherpa.dfs.client.names import Info

paths_argument = click.argument("paths", metavar="PATH...", nargs=-1, required=True)


def with_dfs(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --url, and passes the command the file system as its first argument."""

    @url_option
    @wraps(command)
    def connected(url: str | None, **arguments: Any) -> None:
        command(DfsFileSystem(url), **arguments)

    return connected


def infos(fs: DfsFileSystem, patterns: Iterable[str]) -> list[Info]:
    return [fs.info(path) for pattern in patterns for path in fs.matching(pattern)]


def below(fs: DfsFileSystem, top: Info) -> Iterator[Info]:
    """A file, or a directory and all that it holds."""
    waiting = [iter([top])]
    while waiting:
        if (info := next(waiting[-1], None)) is None:
            waiting.pop()
        else:
            yield info
            if info["type"] == "directory":
                waiting.append(fs.entries(info["name"]))


@contextmanager
def progress(what: str, total_bytes: int | None) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with each further amount that is done."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich import progress as bars  # slow to import
    from rich.console import Console

    columns = (
        *bars.Progress.get_default_columns(),
        bars.DownloadColumn(),
        bars.TransferSpeedColumn(),
    )
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(what, total=total_bytes)
        yield lambda done: bar.advance(task, done)
