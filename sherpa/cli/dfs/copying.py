"""The commands that carry files in and out."""

import posixpath
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import click
from fsspec.callbacks import Callback

from sherpa.cli.dfs.common import below, infos, paths_argument, progress, with_dfs
from sherpa.cli.sizes import bytes_in
from sherpa.dfs.client.filesystem import DfsFileSystem
from sherpa.dfs.client.local_files import replacing
from sherpa.dfs.client.names import Info
from sherpa.model import limits, paths

_AT_ONCE = 4  # files

force_option = click.option("-f", "--force", is_flag=True, help="Replace files that are there.")


class _Advancing(Callback):  # type: ignore[misc]
    def __init__(self, advance: Callable[[int], None]) -> None:
        super().__init__()
        self.relative_update = advance


@click.command()
@click.argument(
    "sources",
    metavar="LOCAL...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, allow_dash=True),
)
@click.argument("destination")
@force_option
@click.option("--append", is_flag=True, help="Add to the end of the destination.")
@click.option("--replication", type=click.IntRange(1, limits.REPLICATION), help="[default: 3]")
@click.option(
    "--block-size", "block_bytes", type=bytes_in, metavar="SIZE", help="[default: 128MiB]"
)
@with_dfs
def put(
    fs: DfsFileSystem,
    /,
    sources: tuple[str, ...],
    destination: str,
    force: bool,
    append: bool,
    **settings: Any,
) -> None:
    """Copy local files or directories in. - is standard input. Each file is all or nothing."""
    if force and append:
        raise click.UsageError("Give --force or --append, not both.")
    mode, top = "append" if append else "overwrite" if force else "create", fs.normal(destination)
    if destination.endswith("/") and (append or "-" in sources):
        raise click.UsageError("Give the name of the file to write, not only its directory.")
    if "-" in sources:
        if len(sources) > 1:
            raise click.UsageError("- must be the only source.")
        with progress("Putting", None) as advance:
            fs.put_stream(sys.stdin.buffer, top, mode, _Advancing(advance), **settings)
        return
    inside = not append and (len(sources) > 1 or destination.endswith("/") or fs.isdir(top))
    plan: list[tuple[Path, str]] = []
    for source in map(Path, sources):
        if append and source.is_dir():
            raise click.UsageError(f"{source} is a directory, and only files can be appended.")
        plan += _local_tree(
            source,
            posixpath.join(top, posixpath.basename(posixpath.abspath(source))) if inside else top,
        )
    files = [(source, to) for source, to in plan if not source.is_dir()]
    for _, to in plan:
        paths.parsed(to)
    if not append:
        _refuse_repeats([to for _, to in files])
    if (
        mode == "create"
        and fs.exists(top)
        and (taken := next(filter(fs.exists, dict(files).values()), None))
    ):
        raise click.ClickException(f"{taken} already exists. Replace it with --force.")

    def copy(pair: tuple[Path, str]) -> None:
        fs.put_file(str(pair[0]), pair[1], _Advancing(advance), mode, **settings)

    with progress("Putting", sum(source.stat().st_size for source, _ in files) or None) as advance:
        _each(copy, plan, at_once=1 if append else _AT_ONCE)


@click.command()
@paths_argument
@click.argument("destination", metavar="LOCAL")
@force_option
@with_dfs
def get(fs: DfsFileSystem, /, paths: tuple[str, ...], destination: str, force: bool) -> None:
    """Copy files or directories out. - is standard output."""
    if destination == "-":
        click.get_current_context().invoke(cat, paths=paths, url=fs.connection.finder.cluster_url)
        return
    tops, local = infos(fs, paths), Path(destination)
    inside = len(tops) > 1 or destination.endswith("/") or local.is_dir()
    plan = [
        (info, Path(local, *[posixpath.basename(top["name"])] * inside, _under(top, info)))
        for top in tops
        for info in below(fs, top)
    ]
    files = [to for info, to in plan if info["type"] == "file"]
    _refuse_repeats(files)
    if not force and (taken := next(filter(Path.is_file, files), None)):
        raise click.ClickException(f"{taken} already exists. Replace it with --force.")

    def copy(pair: tuple[Info, Path]) -> None:
        if pair[0]["type"] == "directory":
            pair[1].mkdir(parents=True, exist_ok=True)
            return
        with replacing(pair[1]) as file:
            for piece in fs.pieces_of(pair[0]):
                advance(file.write(piece))

    with progress("Getting", sum(info["size"] for info, _ in plan)) as advance:
        _each(copy, plan, _AT_ONCE)


@click.command()
@paths_argument
@click.option("--offset", type=bytes_in, default="0", metavar="SIZE", help="Start here.")
@click.option("--length", type=bytes_in, metavar="SIZE", help="Print no more than this.")
@with_dfs
def cat(fs: DfsFileSystem, /, paths: tuple[str, ...], offset: int, length: int | None) -> None:
    """Print files."""
    for info in infos(fs, paths):
        sys.stdout.buffer.writelines(
            fs.pieces_of(info, offset, None if length is None else offset + length)
        )


def _local_tree(source: Path, to: str) -> Iterator[tuple[Path, str]]:
    yield source, to
    if source.is_dir():
        for child in sorted(source.iterdir()):
            if (
                child.is_symlink()
                and child.is_dir()
                and source.resolve().is_relative_to(child.resolve())
            ):
                raise click.ClickException(f"{child} links to a directory above itself.")
            if not (child.is_dir() or child.is_file()):
                raise click.ClickException(f"{child} is a broken link, a pipe or a device.")
            yield from _local_tree(child, posixpath.join(to, child.name))


def _under(top: Info, info: Info) -> str:
    return posixpath.relpath(str(info["name"]), top["name"])


def _refuse_repeats(destinations: list[str] | list[Path]) -> None:
    for destination, times in Counter(destinations).items():
        if times > 1:
            raise click.ClickException(f"{times} of the sources would become {destination}.")


def _each[T](copy: Callable[[T], None], plan: list[T], at_once: int) -> None:
    if len(plan) == 1 or at_once == 1:  # on this thread, Ctrl-C stops it at once
        for pair in plan:
            copy(pair)
        return
    with ThreadPoolExecutor(at_once) as threads:
        list(threads.map(copy, plan, buffersize=2 * at_once))
