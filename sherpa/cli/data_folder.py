"""The folder of a cluster that runs on one machine."""

import logging
import secrets
import shutil
from pathlib import Path

import msgspec

from sherpa.control.calls import ShardMap
from sherpa.model.errors import CannotStart
from sherpa.roles.locks import lock_folder
from sherpa.runtime.disk import LocalFolder, write_whole
from sherpa.runtime.environments import unknown_format

FORMAT_VERSION = 1
_SETTINGS = "sherpa.json"
_ANNOUNCEMENT = "cluster.json"

logger = logging.getLogger(__name__)


class _Versioned(msgspec.Struct):
    format: int


class _Settings(_Versioned):
    secret: bytes


class DataFolder:
    def __init__(self, path: Path) -> None:
        """Locks the folder, and creates the cluster in it if there is none."""
        self.path = path.resolve()
        self.controller = self.path / "controller"
        self._units = self.path / "units"
        lock_folder(self.path)
        self._folder = LocalFolder(self.path)
        if (settings := self._read_settings()) is None:
            settings = _Settings(FORMAT_VERSION, secrets.token_bytes(32))
            self.path.chmod(0o700)
            write_whole(self._folder, _SETTINGS, _pretty(settings))
        if self._unit_names() and not self.controller.exists():
            raise CannotStart(f"{self.controller} is missing. Put it back.")
        self.yak_settings = self.path / "yak.toml"
        self.secret = settings.secret
        self.withdraw()

    def unit(self, name: str) -> Path:
        return self._units / name

    def check_units(self, shard_map: ShardMap) -> None:
        present = self._unit_names()
        if missing := shard_map.members.keys() - present:
            raise CannotStart(f"{self.unit(min(missing))} is missing. Put it back.")
        if strangers := present - shard_map.roster.keys() - shard_map.retired.keys():
            raise CannotStart(
                f"The controller does not know {self.unit(min(strangers))}: its folder was "
                "emptied, or replaced by an older one. Put the original back."
            )

    def delete_retired(self, shard_map: ShardMap) -> None:
        for name in self._unit_names() & shard_map.retired.keys():
            shutil.rmtree(self.unit(name), ignore_errors=True)  # it may be a mount point

    def announce(self, cluster: object) -> None:
        try:
            write_whole(self._folder, _ANNOUNCEMENT, _pretty(cluster))
        except OSError as error:  # a full disk must not take the cluster down
            logger.warning("Cannot write %s: %s", self.path / _ANNOUNCEMENT, error.strerror)

    def withdraw(self) -> None:
        (self.path / _ANNOUNCEMENT).unlink(missing_ok=True)

    def _unit_names(self) -> set[str]:
        return {folder.parent.name for folder in self._units.glob("*/log")}

    def _read_settings(self) -> _Settings | None:
        path = self.path / _SETTINGS
        if not path.exists():
            if self.controller.exists():
                raise CannotStart(f"{path} is missing. Restore it from a copy.")
            return None
        try:
            found = msgspec.json.decode(path.read_bytes(), type=_Versioned).format
            if found != FORMAT_VERSION:
                raise CannotStart(unknown_format(path, found, FORMAT_VERSION))
            return msgspec.json.decode(path.read_bytes(), type=_Settings)
        except msgspec.DecodeError as error:
            raise CannotStart(f"{path} is damaged ({error}). Restore it from a copy.") from None


def _pretty(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"
