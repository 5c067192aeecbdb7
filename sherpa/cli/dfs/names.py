"""The commands that look at files, and change their names and settings."""

import stat as modes
from datetime import datetime
from itertools import islice

import click
import msgspec

from sherpa.cli.dfs.common import below, infos, paths_argument, with_dfs
from sherpa.cli.options import json_option, print_columns, print_json
from sherpa.cli.sizes import bytes_in
from sherpa.dfs.client.filesystem import DfsFileSystem
from sherpa.dfs.client.names import Info
from sherpa.model import limits


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("-R", "--recursive", is_flag=True, help="List all that is below, too.")
@json_option
@with_dfs
def ls(fs: DfsFileSystem, /, paths: tuple[str, ...], recursive: bool, as_json: bool) -> None:
    """List files and directories."""
    found: list[Info] = []
    for top in infos(fs, paths or "/"):
        if top["type"] == "file":
            found.append(top)
        else:
            found += islice(below(fs, top), 1, None) if recursive else fs.entries(top["name"])
    if as_json:
        print_json(found)
    else:
        print_columns(["mode", "replicas", "owner", "size", "modified", "path"], map(_row, found))


@click.command()
@paths_argument
@json_option
@with_dfs
def stat(fs: DfsFileSystem, /, paths: tuple[str, ...], as_json: bool) -> None:
    """Show files' blocks, and where each is."""
    found = [info | {"blocks": fs.block_locations(info["name"])} for info in infos(fs, paths)]
    if as_json:
        print_json(found)
    else:
        rows = (
            [block.offset, block.length, ", ".join(block.datanodes), info["name"]]
            for info in found
            for block in info["blocks"]
        )
        print_columns(["offset", "length", "datanodes", "path"], rows)


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@json_option
@with_dfs
def du(fs: DfsFileSystem, /, paths: tuple[str, ...], as_json: bool) -> None:
    """Show sizes and quotas. Space counts every replica."""
    rows = []
    for path in (info["name"] for info in infos(fs, paths or "/")):
        directories, files, size, space, *quotas, _ = msgspec.structs.astuple(fs.summary(path))
        rows.append(
            [size, space, files, directories, *(None if q < 0 else q for q in quotas), path]
        )
    header = ["size", "space", "files", "directories", "name_quota", "space_quota", "path"]
    if as_json:
        print_json([dict(zip(header, row, strict=True)) for row in rows])
    else:
        print_columns([name.replace("_", " ") for name in header], rows)


@click.command()
@paths_argument
@click.option("-p", "--parents", is_flag=True, hidden=True, expose_value=False)
@with_dfs
def mkdir(fs: DfsFileSystem, /, paths: tuple[str, ...]) -> None:
    """Make directories, and any above them."""
    for path in paths:
        fs.makedirs(path, exist_ok=True)


@click.command()
@paths_argument
@click.argument("destination")
@click.option("-f", "--force", is_flag=True, help="Replace a file that is there.")
@with_dfs
def mv(fs: DfsFileSystem, /, paths: tuple[str, ...], destination: str, force: bool) -> None:
    """Rename, or move into a directory. Each move is atomic."""
    fs.mv(list(paths), destination, overwrite=force)


@click.command()
@paths_argument
@click.option("-r", "-R", "--recursive", is_flag=True, help="With all that a directory holds.")
@click.option("-f", "--force", is_flag=True, help="Pass over paths that do not exist.")
@with_dfs
def rm(fs: DfsFileSystem, /, paths: tuple[str, ...], recursive: bool, force: bool) -> None:
    """Delete for good: there is no trash."""
    if force:
        paths = tuple(filter(fs.exists, (path for each in paths for path in fs.matching(each))))
    fs.rm([info["name"] for info in infos(fs, paths)], recursive)


@click.command()
@click.argument("size", type=bytes_in)
@click.argument("path")
@with_dfs
def truncate(fs: DfsFileSystem, /, size: int, path: str) -> None:
    """Cut a file down to a size."""
    fs.truncate(path, size)


@click.command()
@click.argument("replication", type=click.IntRange(1, limits.REPLICATION))
@paths_argument
@with_dfs
def setrep(fs: DfsFileSystem, /, replication: int, paths: tuple[str, ...]) -> None:
    """Set how many replicas a file has, or each file below a directory."""
    for top in infos(fs, paths):
        for info in below(fs, top):
            if info["type"] == "file":
                fs.set_replication(info["name"], replication)


@click.command()
@click.argument("directory")
@click.option("--names", type=click.IntRange(1), help="Files and directories, itself included.")
@click.option("--space", type=bytes_in, metavar="SIZE", help="Such as 2TB, of all replicas.")
@click.option("--clear", is_flag=True, help="Lift the limits that are not given.")
@with_dfs
def quota(
    fs: DfsFileSystem, /, directory: str, names: int | None, space: int | None, clear: bool
) -> None:
    """Limit what a directory holds. `sherpa dfs du` shows the limits."""
    if names is None and space is None and not clear:
        raise click.UsageError("Give --names, --space or --clear.")
    names, space = (-1 if most is None and clear else most for most in (names, space))
    fs.set_quota(directory, names=names, space=space)


def _row(info: Info) -> list[object]:
    kind = modes.S_IFDIR if info["type"] == "directory" else modes.S_IFREG
    # Any time can be set, and datetime ends with the year 9999.
    modified = datetime.fromtimestamp(min(info["mtime"], 2**37)).isoformat(" ", "minutes")
    mode, replicas = modes.filemode(kind | info["mode"]), info["replication"] or None
    return [mode, replicas, info["owner"], info["size"], modified, info["name"]]
