"""The folder of a cluster that runs on one machine."""

import logging
import secrets
import shutil
from pathlib import Path
from string import ascii_lowercase

import msgspec
from msgspec.structs import replace

from sherpa.control.calls import ShardMap
from sherpa.deployment import defaults
from sherpa.deployment.secret import DFS_SCOPE, own_token
from sherpa.model.errors import CannotStart
from sherpa.roles.locks import lock_folder
from sherpa.runtime.disk import LocalFolder, write_whole
from sherpa.runtime.environments import unknown_format

FORMAT_VERSION = 1
_SETTINGS = "sherpa.json"
_ANNOUNCEMENT = "cluster.json"
_LONE_REGION = "local"
_LETTERS = ascii_lowercase[1:]
EVERY_REGION = "*"
logger = logging.getLogger(__name__)


class _Versioned(msgspec.Struct):
    format: int


class Archiving(msgspec.Struct, frozen=True):
    url: str | None = None  # by default in the DFS
    days: float = defaults.ARCHIVE_DAYS
    most_bytes: int = defaults.ARCHIVE_BYTES


class _Settings(_Versioned):
    secret: bytes
    founders: list[str]
    started: list[str] = []  # the regions that have had data here, in the order of their ports
    auth: bool = False
    kafka: dict[str, str] = {}  # brokers, by region
    racks: int = 1
    standbys: int = 0
    archive: Archiving = Archiving()


class DataFolder:
    def __init__(self, path: Path, regions: list[str] | None) -> None:
        """Locks the folder, and creates the cluster in it if there is none."""
        self.path = path.resolve()
        self._controllers = self.path / "controllers"
        self._units = self.path / "units"
        lock_folder(self.path)
        self._folder = LocalFolder(self.path)
        if (settings := self._read_settings()) is None:
            settings = _Settings(FORMAT_VERSION, secrets.token_bytes(32), regions or [_LONE_REGION])
            self.path.chmod(0o700)
            write_whole(self._folder, _SETTINGS, _pretty(settings))
        self._settings = settings
        if regions and not set(settings.founders) <= set(regions) <= set(self.regions):
            raise CannotStart(
                f"{self.path} holds the regions {','.join(self.regions)}. Leave --regions out, and "
                "change them with `sherpa region`."
            )
        self.yak_settings = self.path / "yak.toml"
        self.admin_token = self.path / "admin.token"
        self.namenode = self.path / "dfs" / "namenode"
        self.secret = settings.secret
        self.founders = settings.founders
        self.withdraw()

    @property
    def regions(self) -> list[str]:
        return list(dict.fromkeys(self._settings.founders + self._settings.started))

    @property
    def needs_tokens(self) -> bool:
        return self._settings.auth

    @property
    def racks(self) -> int:
        return self._settings.racks

    def remember(self, auth: bool | None, kafka: dict[str, str] | None, racks: int | None) -> None:
        """What is not given stays as it was, so that no restart drops tokens or Kafka unasked."""
        if unknown := set(kafka or ()) - {EVERY_REGION, *self.regions}:
            raise CannotStart(f"--kafka names {min(unknown)!r}, which is not one of the regions.")
        known = self._settings
        if known.auth and auth is False:
            logger.warning("This cluster needed tokens, and from now on serves everyone.")
        auth, kafka = known.auth if auth is None else auth, known.kafka if kafka is None else kafka
        if (wanted := (auth, kafka, racks or known.racks)) != (
            known.auth,
            known.kafka,
            known.racks,
        ):
            known.auth, known.kafka, known.racks = wanted
            write_whole(self._folder, _SETTINGS, _pretty(known))

    @property
    def has_standbys(self) -> bool:
        return self._settings.standbys > 0

    def remember_standbys(self, wanted: int | None) -> None:
        present = self._settings.standbys
        if wanted is not None and wanted < present:
            raise CannotStart(
                f"{self.path} has {present} standbys for each unit, and any of them may hold the "
                "latest writes. Leave --standbys out."
            )
        if wanted and wanted > present:
            self._settings.standbys = wanted
            write_whole(self._folder, _SETTINGS, _pretty(self._settings))

    def copies_of(self, group: str) -> list[str]:
        """The names of its processes: east-1, east-1b, and so on; namenode, namenode-b."""
        joint = "" if group[-1].isdecimal() else "-"
        return [group, *(group + joint + each for each in _LETTERS[: self._settings.standbys])]

    @property
    def archive(self) -> Archiving:
        return self._settings.archive

    def remember_archive(self, **given: object) -> None:
        wanted = replace(
            self.archive, **{name: each for name, each in given.items() if each is not None}
        )
        if wanted != self.archive:
            self._settings.archive = wanted
            write_whole(self._folder, _SETTINGS, _pretty(self._settings))

    @property
    def dfs_token(self) -> str | None:
        return self.own_token(DFS_SCOPE)

    def own_token(self, region: str) -> str | None:
        return own_token(self.secret, region) if self.needs_tokens else None

    def read_admin_token(self) -> bytes:
        return self.admin_token.read_bytes().strip() if self.admin_token.exists() else b""

    def save_admin_token(self, secret: str) -> None:
        write_whole(self._folder, self.admin_token.name, f"{secret}\n".encode())

    def brokers_of(self, region: str) -> str:
        kafka = self._settings.kafka
        return kafka.get(region, kafka.get(EVERY_REGION, ""))

    def kafka_settings(self, region: str) -> Path | None:
        paths = self.path / f"kafka-{region}.toml", self.path / "kafka.toml"
        return next(filter(Path.exists, paths), None)

    def controller(self, region: str) -> Path:
        return self._controllers / region

    def reports(self, region: str) -> Path:
        return self.path / "reports" / region

    def unit(self, name: str) -> Path:
        return self._units / name

    def datanode(self, number: int) -> Path:
        return self.namenode.with_name(f"datanode-{number}")

    def datanodes(self) -> list[int]:
        ends = (path.name.partition("-")[2] for path in self.namenode.parent.glob("datanode-*"))
        return sorted(int(end) for end in ends if end.isdecimal())

    def has_lost(self, region: str) -> bool:
        """Started afresh, it would seem to its peers to hold all that it had acknowledged."""
        return region in self._settings.started and not self.controller(region).exists()

    def note_started(self, region: str) -> None:
        if region not in self._settings.started:
            self._settings.started = [*self._settings.started, region]
            write_whole(self._folder, _SETTINGS, _pretty(self._settings))

    def check_units(self, shard_map: ShardMap, without: list[str]) -> None:
        present = self._unit_names(shard_map.region)
        if missing := shard_map.members.keys() - present - set(without):
            raise CannotStart(
                f"{self.unit(name := min(missing))} is missing. Put it back, or start with "
                f"--without {name} and run `sherpa unit rebuild {name}`."
            )
        if strangers := present - shard_map.roster.keys() - shard_map.retired.keys():
            raise CannotStart(
                f"The controller does not know {self.unit(min(strangers))}: its folder was "
                "emptied, or replaced by an older one. Put the original back."
            )

    def delete_retired(self, shard_map: ShardMap) -> None:
        """What is left of a lost unit may hold writes that nothing else does, so that stays."""
        gone = shard_map.retired.keys() - shard_map.lost.keys()
        for name in self._unit_names(shard_map.region) & gone:
            for copy in self.copies_of(name):
                shutil.rmtree(self.unit(copy), ignore_errors=True)  # it may be a mount point

    def announce(self, cluster: object) -> None:
        try:
            write_whole(self._folder, _ANNOUNCEMENT, _pretty(cluster))
        except OSError as error:  # a full disk must not take the cluster down
            logger.warning("Cannot write %s: %s", self.path / _ANNOUNCEMENT, error.strerror)

    def withdraw(self) -> None:
        (self.path / _ANNOUNCEMENT).unlink(missing_ok=True)

    def _unit_names(self, region: str) -> set[str]:
        names = (folder.parent.name.rstrip(_LETTERS) for folder in self._units.glob("*/log"))
        return {name for name in names if name.rpartition("-")[0] == region}

    def _read_settings(self) -> _Settings | None:
        path = self.path / _SETTINGS
        if not path.exists():
            if self._controllers.exists():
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
