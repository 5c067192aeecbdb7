"""Every change to the namespace, as the log holds it. docs/formats.md describes them."""

from typing import Literal

import msgspec

from sherpa.dfs.calls import Attempt, Mode, Then, Traits, Version
from sherpa.dfs.namenode.inodes import Quota
from sherpa.model.paths import Path

type Duty = Literal["serving", "leaving", "retired"]


class _Edit(msgspec.Struct, frozen=True, tag=True, array_like=True):
    pass


class MakeDirectories(_Edit, frozen=True):
    path: Path
    traits: Traits


class Delete(_Edit, frozen=True):
    path: Path
    recursive: bool


class Rename(_Edit, frozen=True):
    path: Path
    to: Path
    overwrite: bool


class Truncate(_Edit, frozen=True):
    path: Path
    length: int


class Alter(_Edit, frozen=True):
    path: Path
    traits: Traits
    modified: int
    accessed: int


class SetQuota(_Edit, frozen=True):
    path: Path
    quota: Quota


class Open(_Edit, frozen=True):
    """A lease that is not `held` by its client lasts for one attempt, which begins at once."""

    path: Path
    mode: Mode
    traits: Traits
    held: bool
    nonce: int = 0


class Resume(_Edit, frozen=True):
    """Begins an attempt, and forgets what earlier ones wrote from `offset` on."""

    lease: int
    offset: int


class Save(_Edit, frozen=True):
    attempt: Attempt
    block: Version | None
    then: Then


class Pause(_Edit, frozen=True):
    """Ends an attempt that has failed."""

    lease: int


class Release(_Edit, frozen=True):
    """Ends a lease, and forgets what it has not published."""

    lease: int


class Assign(_Edit, frozen=True):
    datanode: str
    duty: Duty


class SkipTo(_Edit, frozen=True):
    number: int


Edit = (
    MakeDirectories
    | Delete
    | Rename
    | Truncate
    | Alter
    | SetQuota
    | Open
    | Resume
    | Save
    | Pause
    | Release
    | Assign
    | SkipTo
)
