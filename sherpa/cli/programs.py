"""What each process of one region, in a cluster on one machine, is told when it starts."""

import socket
from typing import NamedTuple

import msgspec

from sherpa.cli.data_folder import DataFolder
from sherpa.cli.ports import HOST, Ports
from sherpa.cli.sdk_programs import notifier_program, yak_program
from sherpa.cli.supervisor import Program
from sherpa.deployment.defaults import DEFAULT_ARCHIVE
from sherpa.model.atlas import Atlas
from sherpa.model.limits import MIB
from sherpa.roles.config import (
    ArchiverConfig,
    Config,
    ControllerConfig,
    ReplicatorConfig,
    RouterConfig,
    UnitConfig,
)
from sherpa.rpc.calls import Address


class Options(NamedTuple):
    port: int
    without: list[str]
    units: int | None
    replicators: int
    round_trip: int
    routers: int
    write_buffer: int
    move_rate: int
    log_retention: int
    notifiers: int
    yak: bool
    datanodes: int | None
    dfs_port: int | None
    dfs_timeout: float
    scrub_every: float


class Programs:
    def __init__(
        self,
        region: str,
        folder: DataFolder,
        front: socket.socket,
        options: Options,
        dfs_url: str | None,
    ) -> None:
        self.region = region
        self.url = f"http://{HOST}:{front.getsockname()[1]}"
        self._folder = folder
        self._front = front
        self._options = options
        self._token = folder.own_token(region)
        self._brokers = folder.brokers_of(region)
        self._dfs_url = dfs_url
        self._ports = Ports()
        self.controller_address = self._ports.address(f"{self.region}-controller")
        url = folder.archive.url or (DEFAULT_ARCHIVE if dfs_url else "none")
        self._archive_url = (
            url if url != "none" and (dfs_url or not url.startswith("dfs:")) else None
        )
        self._archivers = [self._ports.address(f"{region}-archiver")] if self._archive_url else []
        numbers = range(1, options.replicators + 1)
        self.gateways = [self._ports.address(f"{region}-replicator-{n}") for n in numbers]

    def controller(self, first_atlas: Atlas) -> Program:
        name, folder = self.controller_address.name, str(self._folder.controller(self.region))
        return program_for(
            ControllerConfig(
                name, *self.common(), self.controller_address, folder, first_atlas, self._brokers
            )
        )

    def replicators(self) -> list[Program]:
        count, reports = len(self.gateways), str(self._folder.reports(self.region))
        return [
            program_for(ReplicatorConfig(at.name, *self.common(), at, number, count, reports))
            for number, at in enumerate(self.gateways)
        ]

    def copies_of(self, unit: str) -> list[Program]:
        """Leaving a unit out leaves out all of its copies."""
        names, without = self._folder.copies_of(unit), self._options.without
        return [self._copy(unit, name) for name in names if {unit, name}.isdisjoint(without)]

    def _copy(self, unit: str, name: str) -> Program:
        front = None if self._options.routers else self._front.fileno()
        config = UnitConfig(
            name,
            *self.common(),
            unit=unit,
            folder=str(self._folder.unit(name)),
            address=self._ports.address(name),
            http_port=self._ports.reserve(),
            buffer_bytes=self._options.write_buffer * MIB,
            copy_bytes_a_second=self._options.move_rate * MIB,
            log_bytes=self._options.log_retention * MIB,
            own_token=self._token,
            dfs_url=self._dfs_url,
            archivers=self._archivers,
            front_descriptor=front,
        )
        return program_for(config, front)

    def routers(self, at_least: int) -> list[Program]:
        front, count = self._front.fileno(), max(self._options.routers, at_least)
        return [program_for(self._router(number, front), front) for number in range(1, count + 1)]

    def _router(self, number: int, front: int) -> RouterConfig:
        name = f"{self.region}-router-{number}"
        return RouterConfig(
            name, *self.common(), self._token, self._dfs_url, self._archivers, front
        )

    def archiver(self) -> Program | None:
        if self._archive_url is None:
            return None
        kept = self._folder.archive
        config = ArchiverConfig(
            self._archivers[0].name,
            *self.common(),
            address=self._archivers[0],
            url=self._archive_url,
            seconds=kept.days * 86400,
            most_bytes=kept.most_bytes,
            dfs_url=self._dfs_url,
            dfs_token=self._folder.dfs_token,
        )
        return program_for(config)

    def yak(self) -> Program:
        settings = self._folder.yak_settings if self._folder.yak_settings.exists() else None
        return yak_program(f"{self.region}-yak", self.url, self._token, settings)

    def notifiers(self) -> list[Program]:
        count = self._options.notifiers if self._brokers else 0
        told = self.url, self._token, self._folder.kafka_settings(self.region), self._brokers
        return [
            notifier_program(f"{self.region}-notifier-{number + 1}", *told, (number, count))
            for number in range(count)
        ]

    def common(self) -> tuple[str, bytes, list[Address]]:
        return self.region, self._folder.secret, [self.controller_address]


def program_for(config: Config, front: int | None = None) -> Program:
    role, line = str(config.__struct_config__.tag), msgspec.json.encode(config) + b"\n"
    return Program(role, config.name, ["sherpa.roles"], line, () if front is None else (front,))
