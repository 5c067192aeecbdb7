"""What is known of a job, as its history keeps it."""

from typing import Literal

import msgspec


class AttemptRecord(msgspec.Struct, omit_defaults=True):
    name: str
    worker: str
    state: Literal["running", "done", "failed", "lost", "cancelled"]
    seconds: float = 0.0
    input: str = ""
    local: bool | None = None  # None if its input has no place
    backup: bool = False
    message: str = ""


class Stage(msgspec.Struct):
    tasks: int = 0
    done: int = 0


class JobRecord(msgspec.Struct):
    id: str
    name: str
    inputs: list[str]
    output: str
    started: float  # Unix time
    updated: float
    state: Literal["running", "succeeded", "failed", "killed", "lost"] = "running"
    stages: dict[str, Stage] = {}
    counters: dict[str, int] = {}
    error: str = ""
    attempts: list[AttemptRecord] = []
