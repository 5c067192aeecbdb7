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
    front_descriptor: int | None  # an inherited listening socket, shared with the other units


class RouterConfig(_Config, frozen=True, tag="router"):
    own_token: str | None
    front_descriptor: int


class ReplicatorConfig(_Config, frozen=True, tag="replicator"):
    address: Address
    number: int
    count: int
    reports_folder: str


type Config = ControllerConfig | UnitConfig | RouterConfig | ReplicatorConfig
