"""What a server process is told when it starts."""

import msgspec

from sherpa.model.atlas import Atlas
from sherpa.rpc.calls import Address

READY = b"ready\n"  # on standard output, once it serves; any other line says why it cannot


class _Config(msgspec.Struct, frozen=True, tag_field="role"):
    name: str
    region: str
    secret: bytes
    controller: Address


class ControllerConfig(_Config, frozen=True, tag="controller"):
    folder: str
    first_atlas: Atlas  # if the folder is empty
    brokers: str


class UnitConfig(_Config, frozen=True, tag="unit"):
    folder: str
    address: Address
    http_port: int
    buffer_bytes: int
    copy_bytes_a_second: int
    log_bytes: int
    own_token: str | None  # of the region's own processes, if callers need tokens
    dfs_url: str | None
    archiver: Address | None
    front_descriptor: int | None  # an inherited listening socket, shared with the other units


class RouterConfig(_Config, frozen=True, tag="router"):
    own_token: str | None
    dfs_url: str | None
    archiver: Address | None
    front_descriptor: int


class ReplicatorConfig(_Config, frozen=True, tag="replicator"):
    address: Address
    number: int
    count: int
    reports_folder: str


class ArchiverConfig(_Config, frozen=True, tag="archiver"):
    address: Address
    url: str
    seconds: float
    most_bytes: int
    dfs_url: str | None
    dfs_token: str | None


class NamenodeConfig(_Config, frozen=True, tag="namenode"):
    folder: str
    address: Address
    url: str
    front_descriptor: int
    patience_seconds: float
    own_token: str | None


class DatanodeConfig(_Config, frozen=True, tag="datanode"):
    folder: str
    address: Address
    http_port: int
    rack: str
    namenode: Address
    namenode_url: str
    scrub_seconds: float


type StoreConfig = ControllerConfig | UnitConfig | RouterConfig | ReplicatorConfig
type Config = StoreConfig | ArchiverConfig | NamenodeConfig | DatanodeConfig
