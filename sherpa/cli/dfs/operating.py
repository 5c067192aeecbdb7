"""The operator's commands."""

import time

import click
import msgspec

from sherpa.cli.dfs.common import progress, with_dfs
from sherpa.cli.options import json_option, print_columns, print_json, print_result
from sherpa.dfs.client.filesystem import DfsFileSystem
from sherpa.dfs.reports import Checkup, DatanodeReport, Report, Round

_LOOK_SECONDS = 0.3
_STUCK_SECONDS = 600.0
_STATES = {
    "healthy": "healthy",
    "missing": "missing",
    "corrupt": "corrupt",
    "too_few": "short of replicas",
    "one_rack": "on one rack",
    "too_many": "with spare replicas",
}


@click.command()
@click.argument("path", default="/")
@json_option
@with_dfs
def fsck(fs: DfsFileSystem, /, path: str, as_json: bool) -> None:
    """Check that every block has its replicas. Fails if any is missing or corrupt."""
    found = fs.connection.get(Checkup, "FSCK", fs.normal(path))
    if as_json:
        print_json(found)
    else:
        if found.problems:
            rows = (
                [_STATES[p.state], f"{p.replicas} of {p.wanted}", p.offset, p.path]
                for p in found.problems
            )
            print_columns(["block", "replicas", "offset", "path"], rows)
        states = ", ".join(f"{count:,} {_STATES[state]}" for state, count in found.blocks.items())
        click.echo(f"Files: {found.files:,}. Blocks: {states or 'none'}.")
        if found.damaged_replicas:
            click.echo(f"Damaged or stale replicas, not counted: {found.damaged_replicas:,}.")
    if lost := found.blocks.get("missing", 0) + found.blocks.get("corrupt", 0):
        raise click.ClickException(
            f"Blocks with no good replica on a datanode that is up: {lost:,}."
        )


@click.command()
@json_option
@with_dfs
def report(fs: DfsFileSystem, /, as_json: bool) -> None:
    """Show the datanodes. Fails if any is down, or in safe mode."""
    found = _report(fs)
    if as_json:
        print_json(found)
    else:
        click.echo(
            f"The DFS at {fs.connection.namenode_url}. Files: {found.files:,}, of which being "
            f"written: {found.open_files:,}. Blocks: {found.blocks:,}."
        )
        rows = ([d.name, d.rack, _state(d), d.used, d.free, d.url] for d in found.datanodes)
        print_columns(["datanode", "rack", "state", "used", "free", "url"], rows)
    if found.safe_mode:
        raise click.ClickException(f"The namenode is in safe mode. {found.safe_mode}")
    if down := [d.name for d in found.datanodes if not d.up and d.duty != "retired"]:
        raise click.ClickException(f"Down: {', '.join(down)}.")


@click.command()
@json_option
@with_dfs
def balance(fs: DfsFileSystem, /, as_json: bool) -> None:
    """Move replicas until each disk is within a tenth of its fair share."""
    total = Round()
    with progress("Balancing", None) as advance:
        while True:
            done = msgspec.json.decode(fs.connection.call("POST", "BALANCE", "/"), type=Round)
            if not done.moved_blocks:
                break
            total.moved_blocks += done.moved_blocks
            total.moved_bytes += done.moved_bytes
            advance(done.moved_bytes)
    total.failed_blocks = done.failed_blocks
    print_result(
        total, as_json, f"Moved {total.moved_bytes:,} bytes. Replicas: {total.moved_blocks:,}."
    )
    if done.failed_blocks:
        raise click.ClickException("Some could not be moved. See `sherpa dfs fsck`.")


@click.command()
@click.argument("datanode")
@with_dfs
def decommission(fs: DfsFileSystem, /, datanode: str) -> None:
    """Move all replicas off a datanode, and wait until its disk can be taken away."""
    fs.connection.call("PUT", "DECOMMISSION", "/", datanode=datanode)
    known, moved_at = _find(fs, datanode), time.monotonic()
    with progress(f"Emptying {datanode}", known.used if known else None) as advance:
        while known and known.duty == "leaving":
            time.sleep(_LOOK_SECONDS)
            before, known = known, _find(fs, datanode)
            if known and known.used < before.used:
                advance(before.used - known.used)
                moved_at = time.monotonic()
            elif time.monotonic() > moved_at + _STUCK_SECONDS:
                raise click.ClickException(f"{datanode} is still leaving. See `sherpa dfs fsck`.")
    if known and known.duty == "serving":
        raise click.ClickException(f"{datanode} was recommissioned meanwhile.")
    click.echo(f"{datanode} holds nothing that is needed, and gets no new blocks.")


@click.command()
@click.argument("datanode")
@with_dfs
def recommission(fs: DfsFileSystem, /, datanode: str) -> None:
    """Let a decommissioned datanode take blocks again."""
    fs.connection.call("PUT", "RECOMMISSION", "/", datanode=datanode)


@click.command()
@click.argument("action", type=click.Choice(["enter", "leave"]))
@click.option("--yes", is_flag=True, help="Leave without asking.")
@with_dfs
def safemode(fs: DfsFileSystem, /, action: str, yes: bool) -> None:
    """Stop all changes, or allow them again."""
    if action == "leave" and not yes and (found := _report(fs)).leaving_gives_up_data:
        click.confirm(
            f"{found.safe_mode}\nLeaving deletes the blocks that it does not know. Leave?",
            abort=True,
            err=True,
        )
    fs.connection.call("PUT", "SAFEMODE", "/", action=action)


def _report(fs: DfsFileSystem) -> Report:
    return fs.connection.get(Report, "REPORT", "/")


def _find(fs: DfsFileSystem, name: str) -> DatanodeReport | None:
    return next((each for each in _report(fs).datanodes if each.name == name), None)


def _state(datanode: DatanodeReport) -> str:
    health = "up" if datanode.up else "down"
    return health if datanode.duty == "serving" else f"{health}, {datanode.duty}"
