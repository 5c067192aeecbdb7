"""What a deployment's file means for one of its processes."""

from collections.abc import Callable, Iterable
from typing import Any

from msgspec.structs import asdict

from sherpa.deployment import schema
from sherpa.deployment.schema import Deployment, Process, addresses
from sherpa.deployment.secret import DFS_SCOPE, own_token
from sherpa.model.atlas import Atlas
from sherpa.roles import config
from sherpa.roles.config import Config, Etcd, Tls, url_of
from sherpa.rpc.calls import Address

type Front = Callable[[str, int], int]  # binds a host and a port, and gives the descriptor

_DAY_SECONDS = 86400


class Configs:
    """For the processes of one region."""

    def __init__(self, deployment: Deployment, region: str, secret: bytes) -> None:
        self._all, self._name, self._secret = deployment, region, secret
        self.region = deployment.regions[region]
        self.token = own_token(secret, region) if deployment.tokens else None
        self._dfs_token = own_token(secret, DFS_SCOPE) if deployment.tokens else None
        tls, dfs = deployment.tls, deployment.dfs
        self._tls = Tls(str(tls.certificate), str(tls.key), str(tls.authority)) if tls else None
        self._dfs_url = self._urls(dfs.namenodes.values()) if dfs else None
        self.url = self._urls([*self.region.routers.values(), *self.region.units.values()])

    def common(self, name: str) -> config.Common:
        controllers = addresses(self.region.controllers)
        return config.Common(name, self._name, self._secret, controllers, tls=self._tls)

    def of(self, process: Process, front: Front) -> Config:
        entry, deployment, region = process.entry, self._all, self.region
        assert isinstance(entry, schema.Listener)
        bind, sizes = entry.bind or deployment.bind, deployment.sizes
        told: dict[str, Any] = asdict(self.common(process.name)) | {"bind": bind}
        if port := getattr(entry, "port", None):
            told["address"] = Address(process.name, entry.host, port)
        folder = str(getattr(entry, "folder", None) or deployment.data / process.name)
        routing: dict[str, Any] = {
            "own_token": self.token,
            "dfs_url": self._dfs_url,
            "archivers": addresses(region.archivers),
        }
        match entry:
            case schema.Controller():
                return self._controller(told, folder)
            case schema.Unit():
                return config.UnitConfig(
                    **told | routing,
                    unit=entry.unit,
                    folder=folder,
                    http_port=entry.http_port,
                    buffer_bytes=int(sizes.write_buffer),
                    copy_bytes_a_second=int(sizes.move_rate),
                    log_bytes=int(sizes.log_retention),
                    front_descriptor=None,
                )
            case schema.Router():
                descriptor = front(bind or entry.host, entry.http_port)
                return config.RouterConfig(**told | routing, front_descriptor=descriptor)
            case schema.Replicator():
                return config.ReplicatorConfig(
                    **told,
                    number=entry.share - 1,
                    count=max(each.share for each in region.replicators.values()),
                    reports_folder=folder,
                    tenure_seconds=deployment.takeover_seconds,
                )
            case schema.Archiver():
                return config.ArchiverConfig(
                    **told,
                    url=region.archive,
                    seconds=sizes.archive_days * _DAY_SECONDS,
                    most_bytes=int(sizes.archive),
                    dfs_url=self._dfs_url,
                    dfs_token=self._dfs_token,
                    # Longer than a change of controller, which would otherwise end a snapshot.
                    tenure_seconds=2 * deployment.takeover_seconds,
                )
        return self._of_dfs(entry, told | {"folder": folder}, front)

    def _controller(self, told: dict[str, Any], folder: str) -> Config:
        regions, urls = self._all.regions, self.region.etcd
        founders = self._all.founders or list(regions)
        prefix = f"{self._all.etcd_prefix.rstrip('/')}/{self._name}/"
        return config.ControllerConfig(
            **told,
            folder=folder,
            first_atlas=Atlas.founded(founders) if self._name in founders else None,
            brokers=",".join(self.region.kafka),
            etcd=Etcd(urls, prefix, self._tls) if urls else None,
            gateways={name: addresses(each.replicators) for name, each in regions.items()},
            units=addresses(self.region.units),
        )

    def _of_dfs(self, entry: schema.Listener, told: dict[str, Any], front: Front) -> Config:
        dfs = self._all.dfs
        assert dfs is not None
        if isinstance(entry, schema.Namenode):
            return config.NamenodeConfig(
                **told,
                url=self._urls([entry]),
                front_descriptor=front(told["bind"] or entry.host, entry.http_port),
                is_alone=False,  # even if it is now: the file may have had a standby, or gain one
                patience_seconds=dfs.timeout_seconds,
                own_token=self._dfs_token,
            )
        assert isinstance(entry, schema.Datanode)
        return config.DatanodeConfig(
            **told,
            http_port=entry.http_port,
            rack=entry.rack,
            namenodes=addresses(dfs.namenodes),
            namenode_url=self._urls(list(dfs.namenodes.values())[:1]),
            scrub_seconds=dfs.scrub_days * _DAY_SECONDS,
            needs_tokens=self._all.tokens,
        )

    def _urls(self, entries: Iterable[schema.Router | schema.Unit | schema.Namenode]) -> str:
        return ",".join(url_of(each.host, each.http_port, self._tls) for each in entries)
