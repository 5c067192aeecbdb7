"""Sherpa's Python SDK. docs/python.md is its manual."""

from importlib import import_module
from typing import TYPE_CHECKING

from sherpa.client.blocking import Client, Table
from sherpa.client.repeats import Repeats
from sherpa.client.streams import decode_event
from sherpa.client.watch import AsyncWatch, Watch
from sherpa.client.writes import Write
from sherpa.model.errors import (
    BadRequest,
    ConditionFailed,
    Conflict,
    CursorExpired,
    DiskFull,
    Forbidden,
    NotFound,
    OutcomeUnknown,
    Overloaded,
    QuotaExceeded,
    SherpaError,
    TableNotFound,
    TooLarge,
    Unauthenticated,
    Unavailable,
)
from sherpa.model.events import ABSENT, Event, FieldChange
from sherpa.model.replies import (
    ClusterHeat,
    CopyStatus,
    Decision,
    Deleted,
    Publication,
    Record,
    Saved,
    ServiceStatus,
    ShardHeat,
    ShardInfo,
    Status,
    SubscriptionInfo,
    TableInfo,
    UnitStatus,
    YakReport,
)
from sherpa.runtime.supervision import end_when_input_closes

if TYPE_CHECKING:
    from sherpa.client.asynchronous import AsyncClient, AsyncTable
else:

    def __getattr__(name: str) -> object:
        # Importing asyncio would add a fifth to the run time of every command.
        if name in ("AsyncClient", "AsyncTable"):
            return getattr(import_module("sherpa.client.asynchronous"), name)
        raise AttributeError(f"module 'sherpa' has no attribute {name!r}")


__all__ = [
    "ABSENT",
    "AsyncClient",
    "AsyncTable",
    "AsyncWatch",
    "BadRequest",
    "Client",
    "ClusterHeat",
    "ConditionFailed",
    "Conflict",
    "CopyStatus",
    "CursorExpired",
    "Decision",
    "Deleted",
    "DiskFull",
    "Event",
    "FieldChange",
    "Forbidden",
    "NotFound",
    "OutcomeUnknown",
    "Overloaded",
    "Publication",
    "QuotaExceeded",
    "Record",
    "Repeats",
    "Saved",
    "ServiceStatus",
    "ShardHeat",
    "ShardInfo",
    "SherpaError",
    "Status",
    "SubscriptionInfo",
    "Table",
    "TableInfo",
    "TableNotFound",
    "TooLarge",
    "Unauthenticated",
    "Unavailable",
    "UnitStatus",
    "Watch",
    "Write",
    "YakReport",
    "decode_event",
    "end_when_input_closes",
]
