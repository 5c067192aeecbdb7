"""The replies that both the namenode and Sherpa's own client know the shape of."""

import msgspec


class _Reply(msgspec.Struct, rename="camel"):
    pass


class FileStatus(_Reply, gc=False):
    path_suffix: str
    type: str  # FILE or DIRECTORY
    length: int
    owner: str
    group: str
    permission: str
    modification_time: int
    replication: int
    block_size: int
    file_id: int


class BlockLocation(_Reply):
    offset: int
    length: int
    corrupt: bool
    datanodes: list[str]  # not in HDFS, where a host has only one
    hosts: list[str]
    names: list[str]
    topology_paths: list[str]
    storage_types: list[str]
    cached_hosts: list[str] = []


class ContentSummary(_Reply):
    directory_count: int
    file_count: int
    length: int
    space_consumed: int
    quota: int  # -1 for none
    space_quota: int
    type_quota: dict[str, int] = {}


class Leased(_Reply):
    lease: int
    file_id: int
    length: int
    renew_seconds: float


class DatanodeReport(_Reply):
    name: str
    rack: str | None
    url: str | None
    up: bool
    duty: str
    capacity: int
    free: int
    used: int


class Report(_Reply):
    safe_mode: str | None  # the reason
    leaving_gives_up_data: bool
    files: int
    directories: int
    blocks: int
    open_files: int
    datanodes: list[DatanodeReport]


class Problem(_Reply):
    path: str
    offset: int
    state: str
    replicas: int
    wanted: int


class Checkup(_Reply):
    files: int
    blocks: dict[str, int]  # by state
    problems: list[Problem]  # the worst, if there are many
    damaged_replicas: int


class Round(_Reply):
    """Of the balancer."""

    moved_blocks: int = 0
    moved_bytes: int = 0
    failed_blocks: int = 0
