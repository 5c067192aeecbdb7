"""The entry point. A command's module is imported only when it runs, to keep start-up short."""

import os
import sys
from importlib import import_module

import click

from sherpa.model.errors import CannotStart, SherpaError

_COMMANDS = {
    "up": "up:up",
    "serve": "serving.serve:serve",
    "deployment": "serving.deployment:deployment",
    "status": "status:status",
    "table": "tables:table",
    "shard": "shards:shard",
    "unit": "units:unit",
    "standby": "standbys:standby",
    "region": "regions:region",
    "verify": "repairs:verify",
    "repair": "repairs:repair",
    "yak": "yak:yak",
    "get": "records:get",
    "set": "records:set_fields",
    "delete": "records:delete",
    "scan": "records:scan",
    "watch": "streams:watch",
    "subscription": "streams:subscription",
    "token": "tokens:token",
    "archive": "archive:archive",
    "restore": "archive:restore",
    "dfs": "dfs:dfs",
    "mr": "mr:mr",
    "import": "importing:import_file",
    "load": "loading:load",
    "export": "exporting:export",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module, _, name = _COMMANDS[cmd_name].partition(":")
        command: click.Command = getattr(import_module(f"sherpa.cli.{module}"), name)
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:
            # The reader has all that it wants, as with `sherpa scan | head`.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return None
        except (SherpaError, CannotStart) as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            local = f": {error.filename}" if error.filename else ""
            raise click.ClickException(f"{error.strerror or error}{local}") from None
        return result


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="sherpa-store")
def main() -> None:
    """Sherpa, a sharded record store. Start one with `sherpa up`."""
