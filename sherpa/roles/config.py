"""What a server process is told when it starts."""

import msgspec

from sherpa.model.atlas import Atlas
from sherpa.rpc.calls import Address

READY = b"ready\n"  # on standard output, once it serves; any other line says why it cannot
DEPOSED_STATUS = 75  # its place was taken, and it is to be started again at once


class Tls(msgspec.Struct, frozen=True):
    """Paths of PEM files."""

    certificate: str
    key: str
    authority: str


def url_of(host: str, port: int, tls: Tls | None) -> str:
    return f"{'https' if tls else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"


class Etcd(msgspec.Struct, frozen=True):
    urls: list[str]
    prefix: str  # of this region's keys
    tls: Tls | None = None  # to trust it, and to prove ourselves to it


class _Network(msgspec.Struct, frozen=True, kw_only=True):
    tls: Tls | None = None
    bind: str | None = None  # where to listen, if not at the host of its address


class Common(_Network, frozen=True, tag_field="role"):
    name: str
    region: str
    secret: bytes
    controllers: list[Address]


class ControllerConfig(Common, frozen=True, tag="controller"):
    address: Address
    folder: str
    first_atlas: Atlas | None  # for a new region. Without one, it asks the others for theirs
    brokers: str
    etcd: Etcd | None = None  # where the catalog is, if not in the folder
    gateways: dict[str, list[Address]] | None = None  # every region's replicators
    units: list[Address] = []  # to ask, before it takes a missing catalog for a new region's


class UnitConfig(Common, frozen=True, tag="unit"):
    unit: str  # of which this process is one copy
    folder: str
    address: Address
    http_port: int
    buffer_bytes: int
    copy_bytes_a_second: int
    log_bytes: int
    own_token: str | None  # of the region's own processes, if callers need tokens
    dfs_url: str | None
    archivers: list[Address]
    front_descriptor: int | None  # an inherited listening socket, shared with the other units


class RouterConfig(Common, frozen=True, tag="router"):
    own_token: str | None
    dfs_url: str | None
    archivers: list[Address]
    front_descriptor: int


class ReplicatorConfig(Common, frozen=True, tag="replicator"):
    address: Address
    number: int
    count: int
    reports_folder: str
    tenure_seconds: float | None = None  # if it may have spares


class ArchiverConfig(Common, frozen=True, tag="archiver"):
    address: Address
    url: str
    seconds: float
    most_bytes: int
    dfs_url: str | None
    dfs_token: str | None
    tenure_seconds: float | None = None  # if it may have spares


class NamenodeConfig(Common, frozen=True, tag="namenode"):
    folder: str
    address: Address
    url: str
    front_descriptor: int  # a bound socket. Only the primary listens on it, and accepts
    is_alone: bool  # it has never had a standby, so it needs no controller's word to serve
    patience_seconds: float
    own_token: str | None


class DatanodeConfig(Common, frozen=True, tag="datanode"):
    folder: str
    address: Address
    http_port: int
    rack: str
    namenodes: list[Address]
    namenode_url: str
    scrub_seconds: float
    needs_tokens: bool = False


type StoreConfig = ControllerConfig | UnitConfig | RouterConfig | ReplicatorConfig
type Config = StoreConfig | ArchiverConfig | NamenodeConfig | DatanodeConfig
