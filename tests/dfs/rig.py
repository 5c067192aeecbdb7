"""A real DFS, and ways to hurt it."""

import os
import signal
import socket
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPResponse
from random import Random
from urllib.parse import urlsplit

from sherpa.dfs.client.filesystem import DfsFileSystem
from sherpa.dfs.reports import Checkup, Report
from tests.cluster import Cluster, until
from tests.wire import Reply

MIB = 2**20


def noise(size, seed=0):
    return Random(seed).randbytes(size)


def send(method, url, body=None, token=None):
    """One request, with no redirect followed."""
    parts = urlsplit(url)
    connection = HTTPConnection(parts.netloc, timeout=30)
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    connection.request(method, f"{parts.path}?{parts.query}", body, headers)
    with connection.sock:
        return _reply(connection.getresponse())


def _reply(response):
    return Reply(response.status, response.read(), {k.lower(): v for k, v in response.getheaders()})


def exception_in(reply):
    return reply.json["RemoteException"]["exception"]


class SlowUpload:
    """One plain WebHDFS request, whose body the test sends as it pleases."""

    def __init__(self, method, url, size):
        location = urlsplit(send(method, url).headers["location"])
        self.socket = socket.create_connection((location.hostname, location.port), 30)
        head = (
            f"{method} {location.path}?{location.query} HTTP/1.1\r\ncontent-length: {size}\r\n\r\n"
        )
        self.socket.sendall(head.encode())
        self.send, self.close = self.socket.sendall, self.socket.close

    def reply(self):
        with self.socket, HTTPResponse(self.socket) as response:
            response.begin()
            return _reply(response)


class Dfs(Cluster):
    def __init__(self, folder, *options, datanodes=None):
        super().__init__(folder, "--units=1", "--archive=none", *options, datanodes=datanodes)

    def start(self):
        super().start()
        self.web = self.announced()["dfs"] + "/webhdfs/v1"
        self.fs = DfsFileSystem(self.url)
        return self

    def report(self):
        return self.fs.connection.get(Report, "REPORT", "/")

    def fsck(self):
        return self.fs.connection.get(Checkup, "FSCK", "/")

    def until_healthy(self):
        until(lambda: not (found := self.fsck()).problems and not found.damaged_replicas)

    def holders(self, path):
        return [block.datanodes for block in self.fs.block_locations(path)]

    def folder_of(self, name):
        return self.folder / "dfs" / name

    def block_files(self, name):
        return sorted((self.folder_of(name) / "blocks").iterdir())

    @contextmanager
    def down(self, *names):
        """`kill -9`. A file in its folder's place keeps each from starting again."""
        pids = self.pids()
        for name in names:
            os.kill(pids[name], signal.SIGSTOP)
            self.folder_of(name).rename(self.log.with_name(name))
            self.folder_of(name).touch()
            os.kill(pids[name], signal.SIGKILL)
        yield
        for name in names:
            self.folder_of(name).unlink()
            self.log.with_name(name).rename(self.folder_of(name))
        until(lambda: all(self.pids()[name] != pids[name] for name in names))


def flip(path, offset):
    with path.open("r+b") as file:
        os.pwrite(file.fileno(), bytes([os.pread(file.fileno(), 1, offset)[0] ^ 1]), offset)
