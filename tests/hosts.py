"""Hosts on one machine: a network namespace for each, joined by a bridge.

All of it is inside namespaces that `isolated` makes, so the machine's own network is untouched,
nothing can reach beyond it, and every process in it ends when the first does.
"""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
_UNSHARE = (
    *("setpriv", "--pdeathsig=KILL", "unshare", "--user", "--map-root-user", "--net", "--mount"),
    *("--pid", "--kill-child", "--mount-proc"),
)
_NOBODY = "02:00:00:00:ff:ff"


def isolated(module, *arguments):
    """A command that runs `module` where it can make `Hosts`."""
    return [*_UNSHARE, sys.executable, "-m", module, *map(str, arguments)]


def run_isolated(module, *arguments):
    if subprocess.run([*_UNSHARE, "true"]).returncode:
        pytest.skip("this system does not let users make namespaces")
    assert subprocess.run(isolated(module, *arguments), cwd=ROOT).returncode == 0


def is_isolated():
    return os.getpid() == 1 and [name for _, name in socket.if_nameindex()] == ["lo"]


def mount(*arguments):
    subprocess.run(["mount", *arguments], check=True)


class Hosts:
    """This process reaches each of them by name, whatever is cut."""

    def __init__(self, names):
        assert is_isolated(), "This would change the machine's own network."
        os.environ["PATH"] += ":/usr/sbin:/sbin"
        self._numbers = {name: number for number, name in enumerate(names, 2)}
        mount("-t", "tmpfs", "tmpfs", "/run")
        lines = [f"{self._address(name)} {name}\n" for name in names]
        lines.append(f"127.0.0.1 localhost {socket.gethostname()}\n")
        Path("/run/hosts").write_text("".join(lines))
        mount("--bind", "/run/hosts", "/etc/hosts")
        _ip(None, "link set lo up", "link add hub up type bridge", "addr add 10.0.0.1/24 dev hub")
        for name, number in self._numbers.items():
            peer = f"peer name eth0 address {self._mac(name)} netns {name}"
            _ip(None, f"netns add {name}", f"link add v{number} up master hub type veth {peer}")
            _ip(
                name,
                *("link set lo up", "link set eth0 up"),
                f"addr add {self._address(name)}/24 dev eth0",
                "route add default via 10.0.0.1",  # by which programs learn their own address
                *(self._neighbour(other, self._mac(other)) for other in names),
            )

    def on(self, name):
        """To put before a command. It then has the same process id."""
        return "nsenter", f"--net=/run/netns/{name}"

    def cut(self, senders, receivers):
        """Packets that way vanish, with no error. The other way still works."""
        for sender in senders:
            _ip(sender, *(self._neighbour(each, _NOBODY) for each in receivers))

    def heal(self, senders, receivers):
        for sender in senders:
            _ip(sender, *(self._neighbour(each, self._mac(each)) for each in receivers))

    def _address(self, name):
        return f"10.0.0.{self._numbers[name]}"

    def _mac(self, name):
        return f"02:00:00:00:00:{self._numbers[name]:02x}"

    def _neighbour(self, name, mac):
        return f"neigh replace {self._address(name)} lladdr {mac} nud permanent dev eth0"


def _ip(host, *commands):
    within = ("-netns", host) if host else ()
    subprocess.run(["ip", *within, "-batch", "-"], input="\n".join(commands), text=True, check=True)
