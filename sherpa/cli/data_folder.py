"""The folder of a cluster that runs on one machine."""

import logging
import secrets
from pathlib import Path

import msgspec

from sherpa.model.errors import CannotStart
from sherpa.roles.locks import lock_folder
from sherpa.runtime.disk import LocalFolder, write_whole
from sherpa.runtime.environments import unknown_format

FORMAT_VERSION = 1
DEFAULT_UNITS = 2
_SETTINGS = "sherpa.json"
_ANNOUNCEMENT = "cluster.json"

logger = logging.getLogger(__name__)


class _Versioned(msgspec.Struct):
    format: int


class Settings(_Versioned):
    units: int
    secret: bytes


class DataFolder:
    def __init__(self, path: Path, units: int | None) -> None:
        """Locks the folder, and creates the cluster in it if there is none."""
        self.path = path.resolve()
        lock_folder(self.path)
        self._folder = LocalFolder(self.path)
        stored = self._read_settings()
        if stored and units and units < stored.units:
            raise CannotStart(
                f"{path} holds {stored.units} units, and with {units} some records would be out "
                "of reach. Leave --units out."
            )
        self.settings = Settings(
            FORMAT_VERSION,
            units or (stored.units if stored else DEFAULT_UNITS),
            stored.secret if stored else secrets.token_bytes(32),
        )
        if self.settings != stored:
            self.path.chmod(0o700)
            write_whole(self._folder, _SETTINGS, _pretty(self.settings))
        self.withdraw()

    def announce(self, cluster: object) -> None:
        try:
            write_whole(self._folder, _ANNOUNCEMENT, _pretty(cluster))
        except OSError as error:  # a full disk must not take the cluster down
            logger.warning("Cannot write %s: %s", self.path / _ANNOUNCEMENT, error.strerror)

    def withdraw(self) -> None:
        (self.path / _ANNOUNCEMENT).unlink(missing_ok=True)

    def _read_settings(self) -> Settings | None:
        path = self.path / _SETTINGS
        if not path.exists():
            if (self.path / "controller").exists():
                raise CannotStart(f"{path} is missing. Restore it from a copy.")
            return None
        try:
            found = msgspec.json.decode(path.read_bytes(), type=_Versioned).format
            if found != FORMAT_VERSION:
                raise CannotStart(unknown_format(path, found, FORMAT_VERSION))
            return msgspec.json.decode(path.read_bytes(), type=Settings)
        except msgspec.DecodeError as error:
            raise CannotStart(f"{path} is damaged ({error}). Restore it from a copy.") from None


def _pretty(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"
