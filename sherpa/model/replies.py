"""The API's replies. The SDK returns these, and the OpenAPI spec is made from them."""

from typing import Any

import msgspec

from sherpa.model.tables import Consistency, Kind


class Record(msgspec.Struct, frozen=True):
    """`master` is set on timeline tables, and `sequence` on eventual ones."""

    key: str
    version: str
    fields: dict[str, Any]
    master: str | None = None
    sequence: str | None = None


class Saved(msgspec.Struct, frozen=True, omit_defaults=True):
    """`fields` holds the new values of those that were incremented."""

    key: str
    version: str
    fields: dict[str, Any] = {}


class Deleted(msgspec.Struct, frozen=True, omit_defaults=True):
    """`deleted` is false, and there is no version, if there was no record."""

    key: str
    deleted: bool
    version: str | None = None


class TableInfo(msgspec.Struct, frozen=True):
    name: str
    kind: Kind
    consistency: Consistency
    regions: list[str]
    home: str
    shards: int


class TableList(msgspec.Struct, frozen=True):
    tables: list[TableInfo]


class Dropped(msgspec.Struct, frozen=True):
    name: str
    dropped: bool = True


class ShardInfo(msgspec.Struct, frozen=True):
    """`start` is included and `end` is not. The figures are null while the unit is down."""

    id: int
    start: str | None
    end: str | None
    unit: str
    records: int | None = None
    bytes: int | None = None
    heat: float | None = None


class ShardList(msgspec.Struct, frozen=True):
    shards: list[ShardInfo]


class RouteInfo(msgspec.Struct, frozen=True):
    """`start` is in hex: a key's bytes, or on a hash table its XXH3-64 hash and then its bytes."""

    start: str
    url: str


class RouteList(msgspec.Struct, frozen=True):
    cluster: str
    kind: Kind
    routes: list[RouteInfo]


class UnitStatus(msgspec.Struct, frozen=True):
    id: str
    url: str
    up: bool
    pid: int | None = None
    heat: float | None = None
    disk_full: bool | None = None


class Health(msgspec.Struct, frozen=True):
    up: bool


class Status(msgspec.Struct, frozen=True):
    region: str
    controller: Health
    units: list[UnitStatus]
    peers: list[dict[str, Any]] = []
