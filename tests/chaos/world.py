"""What the faults are done to: two regions and etcd, each process on a host of its own."""

import os
import subprocess
from contextlib import suppress

from sherpa import Client, SherpaError
from tests.cluster import until
from tests.deployment.rig import Served, make_secrets, settings_for
from tests.hosts import Hosts
from tools.etcd import QUICK_ELECTIONS

REGIONS = "east", "west"
ETCD = ["etcd-1", "etcd-2", "etcd-3"]
UNITS = {region: [f"{region}-1", f"{region}-2"] for region in REGIONS}


def names_of(role, region):
    if role == "unit":
        return [unit + copy for unit in UNITS[region] for copy in "ab"]
    return [f"{region}-{role}-{copy}" for copy in "ab"]


ROLES = {
    name: role
    for region in REGIONS
    for role in ("controller", "unit", "replicator")
    for name in names_of(role, region)
} | dict.fromkeys(ETCD, "etcd")


def _file(secrets):
    # A small buffer makes checkpoints, so that a wiped copy is seeded with rows as well as log.
    lines = [settings_for(secrets), f"founders = {list(REGIONS)}", 'sizes.write_buffer = "1MiB"']
    for region in REGIONS:
        lines.append(f"regions.{region}.etcd = {[f'https://{each}:2379' for each in ETCD]}")
    for name, role in ROLES.items():
        if role != "etcd":
            table = f"regions.{name.partition('-')[0]}.{role}s.{name}"
            lines.append(f'{table}.host = "{name}"')
            lines += [f'{table}.unit = "{name[:-1]}"'] * (role == "unit")
    return "\n".join(lines)


class Site(Served):
    def __init__(self, folder):
        self.hosts, self._secrets = Hosts(list(ROLES)), make_secrets(folder / "secrets", *ROLES)
        super().__init__(folder, _file(self._secrets), self.hosts.on)
        os.environ["SHERPA_CA_FILE"] = str(self._secrets / "authority.pem")
        for name in ROLES:
            self.revive(name)
        until(lambda: all("Started." in self.log(name) for name in ROLES.keys() - ETCD), 120)
        self._token = until(lambda: self.cli("deployment", "token").stdout.strip())
        self.admins = {region: self.client(region) for region in REGIONS}

    def client(self, region, first=0, **options):
        names = names_of("unit", region)
        urls = [f"https://{name}:4080" for name in names[first:] + names[:first]]
        return Client(",".join(urls), token=self._token, **options)

    def revive(self, name):
        if name not in ETCD:
            return self.start(ROLES[name], name)
        tls = {"cert": "etcd.pem", "key": "etcd.key", "trusted-ca": "authority.pem"}
        command = [
            *(*self.hosts.on(name), "etcd", *QUICK_ELECTIONS, "--client-cert-auth"),
            *(f"--name={name}", f"--data-dir={self.folder / name}"),
            *(f"--{option}-file={self._secrets / file}" for option, file in tls.items()),
            "--initial-cluster=" + ",".join(f"{each}=http://{each}:2380" for each in ETCD),
            "--listen-client-urls=https://0.0.0.0:2379",
            "--listen-peer-urls=http://0.0.0.0:2380",
            f"--advertise-client-urls=https://{name}:2379",
            f"--initial-advertise-peer-urls=http://{name}:2380",
        ]
        with (self.folder / f"{name}.log").open("a") as log:
            self.processes[name] = subprocess.Popen(command, stderr=log)
        return None

    def copies(self, region):
        """By name, as the controller has them now. Nothing, if no controller answers."""
        with suppress(SherpaError):
            if (status := self.admins[region].status()).controller.up:
                return {copy.name: copy for unit in status.units for copy in unit.copies}
        return {}

    def is_whole(self):
        for name, process in self.processes.items():
            assert process.poll() is None, f"{name} ended by itself: {self.log(name)[-2000:]}"
        return all(
            sorted(c.name for c in self.copies(region).values() if c.up and c.in_sync)
            == names_of("unit", region)
            for region in REGIONS
        )

    def becomes_primary(self, name):
        """Within the time that a failover takes."""
        with suppress(AssertionError):
            region = name.partition("-")[0]
            return until(lambda: getattr(self.copies(region).get(name), "role", 0) == "primary", 5)
        return False

    def promote(self, region, name):
        with suppress(SherpaError):
            return self.admins[region].promote_standby(name)
        return False
