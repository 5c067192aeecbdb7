"""What the SDK's calls return."""

from typing import Any

import msgspec

from sherpa.model.tables import Consistency, Kind


class Record(msgspec.Struct, frozen=True):
    key: str
    version: str
    fields: dict[str, Any]
    master: str | None = None  # on timeline tables
    sequence: str | None = None  # on eventual tables


class Saved(msgspec.Struct, frozen=True, omit_defaults=True):
    key: str
    version: str
    fields: dict[str, Any] = {}  # the new values of those that were incremented


class Deleted(msgspec.Struct, frozen=True, omit_defaults=True):
    key: str
    deleted: bool  # false if there was no record
    version: str | None = None


class TableInfo(msgspec.Struct, frozen=True):
    name: str
    kind: Kind
    consistency: Consistency
    regions: list[str]
    home: str
    shards: int


class ShardInfo(msgspec.Struct, frozen=True):
    """The figures are None while the unit is down."""

    id: int
    start: str | None
    end: str | None
    unit: str
    records: int | None
    bytes: int | None
    heat: float | None


class UnitStatus(msgspec.Struct, frozen=True):
    id: str
    url: str
    pid: int | None
    up: bool
    heat: float | None
    disk_full: bool | None


class ControllerStatus(msgspec.Struct, frozen=True):
    up: bool


class Status(msgspec.Struct, frozen=True):
    region: str
    controller: ControllerStatus
    units: list[UnitStatus]
    peers: list[dict[str, Any]]
