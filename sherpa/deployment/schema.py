"""Every setting of the file. docs/deploying.md says what each means."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, get_args

import msgspec
from msgspec import Meta

from sherpa.deployment import defaults
from sherpa.model import limits
from sherpa.model.errors import CannotStart
from sherpa.model.limits import MIB
from sherpa.rpc.calls import Address

Role = Literal[
    "controller",
    "unit",
    "router",
    "replicator",
    "archiver",
    "yak",
    "notifier",
    "namenode",
    "datanode",
]
ROLES: tuple[Role, ...] = get_args(Role)

Port = Annotated[int, Meta(ge=1, le=65535)]
Share = Annotated[int, Meta(ge=1, le=limits.UNITS)]


class BadSetting(CannotStart):
    def __init__(self, setting: str, problem: str) -> None:
        super().__init__(f"{setting}: {problem}")


class Size(int):
    """Bytes, written as "240MiB"."""


class _Table(msgspec.Struct, frozen=True, kw_only=True):
    pass


class Listener(_Table, frozen=True):
    host: str  # by which others reach it, and which its certificate names
    bind: str | None = None


class Controller(Listener, frozen=True, kw_only=True):
    port: Port = 4070
    folder: Path | None = None


class Unit(Listener, frozen=True, kw_only=True):
    unit: str
    port: Port = 4071
    http_port: Port = 4080
    folder: Path | None = None


class Router(Listener, frozen=True, kw_only=True):
    http_port: Port = 4080


class Replicator(Listener, frozen=True, kw_only=True):
    port: Port = 4072
    share: Share = 1
    folder: Path | None = None


class Archiver(Listener, frozen=True, kw_only=True):
    port: Port = 4073


class Yak(_Table, frozen=True):
    pass


class Notifier(_Table, frozen=True):
    share: Share = 1


class Namenode(Listener, frozen=True, kw_only=True):
    port: Port = 4074
    http_port: Port = 9870
    folder: Path | None = None


class Datanode(Listener, frozen=True, kw_only=True):
    port: Port = 4075
    http_port: Port = 9864
    rack: str = "rack-1"
    folder: Path | None = None


class Region(_Table, frozen=True):
    etcd: list[str] = []
    kafka: list[str] = []
    kafka_settings: Path | None = None
    yak_settings: Path | None = None
    archive: str = defaults.DEFAULT_ARCHIVE
    controllers: dict[str, Controller] = {}
    units: dict[str, Unit] = {}
    routers: dict[str, Router] = {}
    replicators: dict[str, Replicator] = {}
    archivers: dict[str, Archiver] = {}
    yaks: dict[str, Yak] = {}
    notifiers: dict[str, Notifier] = {}


class Dfs(_Table, frozen=True):
    region: str
    timeout_seconds: Annotated[float, Meta(ge=2, le=86400)] = defaults.DFS_TIMEOUT_SECONDS
    scrub_days: Annotated[float, Meta(gt=0, le=366)] = defaults.SCRUB_DAYS
    namenodes: dict[str, Namenode] = {}
    datanodes: dict[str, Datanode] = {}


class Certificates(_Table, frozen=True):
    certificate: Path
    key: Path
    authority: Path


class Sizes(_Table, frozen=True):
    write_buffer: Size = Size(defaults.WRITE_BUFFER_MIB * MIB)
    move_rate: Size = Size(defaults.MOVE_RATE_MIB * MIB)
    log_retention: Size = Size(defaults.LOG_RETENTION_MIB * MIB)
    archive: Size = Size(defaults.ARCHIVE_BYTES)
    archive_days: Annotated[float, Meta(gt=0, le=36600)] = defaults.ARCHIVE_DAYS


class Process(NamedTuple):
    role: Role
    name: str
    region: str
    setting: str  # where the file describes it
    entry: _Table


class Deployment(_Table, frozen=True):
    regions: dict[str, Region]
    founders: list[str] = []
    secret_file: Path | None = None
    tokens: bool = False
    tls: Certificates | None = None
    plain_text: bool = False
    data: Path = Path("/var/lib/sherpa")
    bind: str | None = None
    etcd_prefix: str = "/sherpa"
    takeover_seconds: Annotated[float, Meta(ge=1, le=600)] = 5
    sizes: Sizes = Sizes()
    dfs: Dfs | None = None

    def processes(self) -> Iterator[Process]:
        groups: list[tuple[str, str, _Table]] = [
            (name, f"regions.{name}", region) for name, region in self.regions.items()
        ]
        for region, at, group in groups + (
            [(self.dfs.region, "dfs", self.dfs)] if self.dfs else []
        ):
            for role in ROLES:
                for name, entry in getattr(group, f"{role}s", {}).items():
                    yield Process(role, name, region, f"{at}.{role}s.{name}", entry)


def addresses(
    entries: Mapping[str, Controller | Unit | Replicator | Archiver | Namenode],
) -> list[Address]:
    return [Address(name, entry.host, entry.port) for name, entry in entries.items()]
