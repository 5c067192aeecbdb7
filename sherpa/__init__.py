"""Sherpa's Python SDK. docs/python.md is its manual."""

from importlib import import_module
from typing import TYPE_CHECKING

from sherpa.client.blocking import Client, Table
from sherpa.client.writes import Write
from sherpa.model.errors import (
    BadRequest,
    ConditionFailed,
    Conflict,
    DiskFull,
    OutcomeUnknown,
    Overloaded,
    SherpaError,
    TableNotFound,
    TooLarge,
    Unavailable,
)
from sherpa.model.replies import (
    ClusterHeat,
    Decision,
    Deleted,
    Record,
    Saved,
    ShardHeat,
    ShardInfo,
    Status,
    TableInfo,
    UnitStatus,
    YakReport,
)

if TYPE_CHECKING:
    from sherpa.client.asynchronous import AsyncClient, AsyncTable
else:

    def __getattr__(name: str) -> object:
        # Importing asyncio would add a fifth to the run time of every command.
        if name in ("AsyncClient", "AsyncTable"):
            return getattr(import_module("sherpa.client.asynchronous"), name)
        raise AttributeError(f"module 'sherpa' has no attribute {name!r}")


__all__ = [
    "AsyncClient",
    "AsyncTable",
    "BadRequest",
    "Client",
    "ClusterHeat",
    "ConditionFailed",
    "Conflict",
    "Decision",
    "Deleted",
    "DiskFull",
    "OutcomeUnknown",
    "Overloaded",
    "Record",
    "Saved",
    "ShardHeat",
    "ShardInfo",
    "SherpaError",
    "Status",
    "Table",
    "TableInfo",
    "TableNotFound",
    "TooLarge",
    "Unavailable",
    "UnitStatus",
    "Write",
    "YakReport",
]
