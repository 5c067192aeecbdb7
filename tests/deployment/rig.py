"""A deployment's file, and its processes on loopback."""

import os
import subprocess
import tomllib
from pathlib import Path

from sherpa.cli.serving.health import SERVING, state_of
from tests.cluster import SHERPA, until

COMPOSE = Path(__file__).parents[2] / "compose"


def make_secrets(folder, *hosts):
    subprocess.run([COMPOSE / "make-secrets", folder, *hosts], check=True)
    return folder


def settings_for(secrets):
    """The top of a file with tokens and TLS."""
    return f"""
        secret_file = "{secrets}/cluster.secret"
        data = "data"
        tokens = true
        takeover_seconds = 1
        tls.certificate = "{secrets}/sherpa.pem"
        tls.key = "{secrets}/sherpa.key"
        tls.authority = "{secrets}/authority.pem"
    """


class Served:
    def __init__(self, folder, text, prefix=lambda name: ()):
        """`prefix` gives a command to run each process under."""
        self.folder, self.file, self._prefix = folder, folder / "sherpa.toml", prefix
        self.file.write_text(text)
        self._secret = Path(tomllib.loads(text)["secret_file"]).read_bytes().strip()
        self.processes = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for name in self.processes:
            self.kill(name)
        assert_no_traceback(self.folder)

    def start(self, role, *names):
        for name in names:
            command = *self._prefix(name), *SHERPA, "serve", role, "--config", self.file
            with (self.folder / f"{name}.log").open("a") as log:
                self.processes[name] = subprocess.Popen([*command, "--name", name], stderr=log)

    def kill(self, name):
        self.processes[name].kill()
        self.processes[name].wait()

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def until_serving(self, *names):
        for name in names or self.processes:
            process = self.processes[name]
            until(lambda n=name, p=process: p.poll() or state_of(n, self._secret) == SERVING)
            assert process.poll() is None, self.log(name)

    def cli(self, *arguments):
        environment = os.environ | {"SHERPA_CONFIG": str(self.file)}
        return subprocess.run(
            [*SHERPA, *arguments], env=environment, capture_output=True, text=True, timeout=60
        )


def assert_no_traceback(folder):
    for log in folder.glob("*.log"):
        _, found, rest = log.read_text(errors="replace").partition("Traceback")
        assert not found, f"{log} has a traceback: {rest[:3000]}"
