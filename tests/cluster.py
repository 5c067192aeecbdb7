"""A real cluster, started as a user starts it."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

SHERPA = (sys.executable, "-m", "sherpa")


def until(condition, seconds=30):
    """Waits for `condition` to return something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"{condition} did not hold within {seconds} s"
        time.sleep(0.01)
    return result


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except FileNotFoundError, ProcessLookupError:
        return False


class Cluster:
    def __init__(self, folder, *options, command=SHERPA, yak=False, datanodes=0):
        self.folder = folder / "data"
        self.log = folder / "up.log"
        self.command = command
        self.options = options
        self.datanodes = () if datanodes is None else (f"--datanodes={datanodes}",)
        self.yak = "--yak" if yak else "--no-yak"  # most tests say where their shards are
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
        log = self.log.read_text()
        assert "Traceback" not in log, log

    def start(self):
        place = "--data", self.folder, "--port=0"
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*self.command, "up", *place, self.yak, *self.datanodes, *self.options],
                cwd=self.log.parent,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        greeting = self.process.stdout.readline()
        assert "is serving" in greeting, self.log.read_text()
        self.url = greeting.split()[4].rstrip(",")
        self.port = int(self.url.rpartition(":")[2])
        return self

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.stdout.close()
        return self.process.wait(60)

    def announced(self):
        return json.loads((self.folder / "cluster.json").read_text())

    @property
    def admin_token(self):
        return (self.folder / "admin.token").read_text().strip()

    def pids(self):
        return {process["id"]: process["pid"] for process in self.announced()["processes"]}

    def url_of(self, region):
        return self.announced()["regions"][region]["url"]

    def kill(self, name):
        """`kill -9`, and wait until the supervisor has its successor serving."""
        pid = self.pids()[name]
        os.kill(pid, signal.SIGKILL)
        until(lambda: self.pids()[name] != pid)

    def cli(self, *arguments, stdin="", region=None, token=""):
        url = self.url_of(region) if region else self.url
        return subprocess.run(
            [*self.command, *arguments],
            cwd=self.log.parent,
            env=os.environ | {"SHERPA_URL": url, "SHERPA_TOKEN": token},
            input=stdin,
            capture_output=True,
            text=True,
        )


def own_memory(pid):
    """Resident bytes, less those of mapped files."""
    return _memory(pid, "RssAnon:")


def peak_memory(pid):
    return _memory(pid, "VmHWM:")


def _memory(pid, name):
    return int(Path(f"/proc/{pid}/status").read_text().partition(name)[2].split()[0]) * 1024


def with_small_disk(folder, megabytes):
    """A `sherpa` command that sees a file system of its own at `folder`."""
    folder.mkdir(parents=True)
    mount = f'mount -t tmpfs -o size={megabytes}m,mode=700 tmpfs "$0" && exec "$@"'
    within = ("unshare", "--user", "--map-root-user", "--mount", "sh", "-c", mount, folder)
    if not shutil.which("unshare") or subprocess.run([*within, "true"]).returncode:
        pytest.skip("this system does not let users mount a tmpfs in a namespace")
    return within + SHERPA
