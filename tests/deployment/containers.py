"""compose.yaml's services as processes. Each has its own address, and sees its configs, secrets and
volumes where a container would. The programs are this machine's, not the images'."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

from tests.cluster import until
from tests.deployment.rig import COMPOSE, make_secrets
from tests.hosts import ROOT, Hosts, mount
from tools.java import QUICK_START
from tools.maven import fetch_jars

_ROOT = Path("/run/root")
_CHECK_SECONDS = 0.5  # checks start processes, which would starve the one that is starting
_KAFKA_SCRIPTS = {"storage": "kafka.tools.StorageTool", "server-start": "kafka.Kafka"}


def kafka_jars():
    return fetch_jars(ROOT / "tools" / "kafka-pom.xml")


class Containers:
    def __init__(self, folder):
        self.folder, self.processes = folder, {}
        os.environ["PATH"] += f":{ROOT}/.cache/compose/bin"  # where .ci/run installs two tools
        project = shutil.copytree(COMPOSE, folder / "compose", ignore=lambda *_: ["secrets"])
        self.secrets = make_secrets(project / "secrets")
        command = "docker-compose", "--profile=tools", "config", "--format=json"
        described = subprocess.check_output(command, cwd=project, text=True)
        self._project = json.loads(described.replace("$$", "$"))
        self.services = self._project["services"]
        self._hosts = Hosts(list(self.services))
        self._make_root()

    def start(self, name):
        service = self.services[name]
        command = self._within(name, [*(service["entrypoint"] or ()), *service["command"]])
        with (self.folder / f"{name}.log").open("a") as log:
            self.processes[name] = subprocess.Popen(command, stdout=log, stderr=log)

    def kill(self, name):
        self.processes[name].kill()
        self.processes[name].wait()

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def spawn(self, name, *command, **environment):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen(self._within(name, command, **environment), text=True, **pipes)

    def until_healthy(self, name):
        def is_healthy():
            assert self.processes[name].poll() is None, self.log(name)
            check = self.spawn(name, *self.services[name]["healthcheck"]["test"][1:])
            check.communicate(timeout=30)
            if check.returncode:
                time.sleep(_CHECK_SECONDS)
            return check.returncode == 0

        until(is_healthy, 120)

    def _make_root(self):
        """This machine's files, but with a /run and a /var that we can add to."""
        (_ROOT / "run" / "secrets").mkdir(parents=True)
        for path in Path("/").iterdir():
            if path.is_symlink():
                (_ROOT / path.name).symlink_to(path.readlink())
            elif path.is_dir() and path.name not in ("run", "var"):
                (_ROOT / path.name).mkdir()
                mount("--rbind", path, _ROOT / path.name)
        (scripts := _ROOT / "run" / "bin").mkdir()
        for name, main in _KAFKA_SCRIPTS.items():
            java = shlex.join(["java", "-Xmx1g", *QUICK_START, "-cp", f"{kafka_jars()}/*", main])
            (scripts / f"kafka-{name}.sh").write_text(f'#!/bin/sh\nexec {java} "$@"\n')
            (scripts / f"kafka-{name}.sh").chmod(0o755)
        for name, config in self._project["configs"].items():
            shutil.copy(config["file"], _ROOT / name)
        for name, service in self.services.items():
            for volume in service.get("volumes", ()):
                (self.folder / "volumes" / volume["source"]).mkdir(0o700, parents=True)
                Path(f"{_ROOT}{volume['target']}").mkdir(parents=True, exist_ok=True)
            (own := Path("/run/secrets", name)).mkdir(parents=True)
            for secret in service.get("secrets", ()):
                shutil.copy(self._project["secrets"][secret["source"]]["file"], own)

    def _within(self, name, command, **environment):
        service = self.services[name]
        binds = {"/run/secrets": f"/run/secrets/{name}"} | {
            each["target"]: f"{self.folder}/volumes/{each['source']}"
            for each in service.get("volumes", ())
        }
        (home := self.folder / "homes" / name).mkdir(parents=True, exist_ok=True)
        path = f"/run/bin:{Path(sys.executable).parent}:{os.environ['PATH']}"
        environment = service.get("environment", {}) | environment
        environment |= {"PATH": path, "HOME": home, "TMPDIR": home}
        variables = (f"{variable}={value}" for variable, value in environment.items())
        steps = [["mount", "--bind", source, f"{_ROOT}{to}"] for to, source in binds.items()]
        steps.append(["exec", "chroot", str(_ROOT), "env", "-i", f"-C{home}", *variables, *command])
        script = "; ".join(map(shlex.join, steps))
        return [*self._hosts.on(name), "unshare", "--mount", "sh", "-ec", script]
