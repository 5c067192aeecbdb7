"""Real etcd on loopback: `python -m tools.etcd`. It needs Debian's etcd-server."""

import http.client
import signal
import ssl
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path

import click

from tools.broker import HOST, free_port

QUICK_ELECTIONS = "--heartbeat-interval=30", "--election-timeout=300"
_START_SECONDS = 30


class Member:
    def __init__(self, command, port, log, tls):
        self.url = f"{'https' if tls else 'http'}://{HOST}:{port}"
        self.process = None
        self._command, self._port, self._log, self._tls = command, port, log, tls

    def start(self):
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def wait_until_healthy(self):
        deadline = time.monotonic() + _START_SECONDS
        while not self._is_healthy():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise click.ClickException(f"etcd did not start:\n{self._log.read_text()[-2000:]}")
            time.sleep(0.02)

    def _is_healthy(self):
        connection = http.client.HTTPConnection(HOST, self._port, timeout=1)
        if self._tls:
            context = ssl.create_default_context(cafile=self._tls.authority)
            context.load_cert_chain(self._tls.certificate, self._tls.key)
            connection = http.client.HTTPSConnection(HOST, self._port, timeout=1, context=context)
        with closing(connection), suppress(OSError, http.client.HTTPException):
            connection.request("POST", "/v3/kv/range", b'{"key": "AA=="}')
            return connection.getresponse().status == 200
        return False


class Etcd:
    def __init__(self, folder, count=1, ports=(), peer_ports=(), options=(), tls=None):
        """`ports` are for clients. With `tls`, the paths of a `certificate`, its `key` and its
        `authority`, they must show a certificate too."""
        folder.mkdir(parents=True, exist_ok=True)
        ports = ports or [free_port() for _ in range(count)]
        peers = [f"http://{HOST}:{port}" for port in peer_ports or [free_port() for _ in ports]]
        shared = [
            "--initial-cluster=" + ",".join(f"etcd-{n}={url}" for n, url in enumerate(peers, 1)),
            "--auto-compaction-retention=5m",  # or every catalog ever saved is kept
            *options,
        ]
        if tls:
            shared += f"--cert-file={tls.certificate}", f"--key-file={tls.key}"
            shared += f"--trusted-ca-file={tls.authority}", "--client-cert-auth"
        self.members = []
        for number, (port, peer) in enumerate(zip(ports, peers, strict=True), 1):
            name, command = f"etcd-{number}", ["etcd", *shared]
            member = Member(command, port, folder / f"{name}.log", tls)
            command += f"--name={name}", f"--data-dir={folder / name}"
            command += f"--listen-client-urls={member.url}", f"--advertise-client-urls={member.url}"
            command += f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}"
            self.members.append(member)
        self.urls = [member.url for member in self.members]

    def start(self):
        for member in self.members:
            member.start()
        for member in self.members:
            member.wait_until_healthy()

    def kill(self):
        for member in self.members:
            member.kill()

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *exception):
        self.kill()


@click.command()
@click.option("--port", "ports", multiple=True, default=[2379], help="Once for each member.")
@click.option("--data", type=click.Path(path_type=Path), default=".cache/etcd", show_default=True)
def main(ports, data):
    """Run etcd until Ctrl-C. Each member meets the others at its port plus 10,000."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Etcd(data, ports=ports, peer_ports=[port + 10_000 for port in ports]) as etcd:
        click.echo(f"etcd is serving at {','.join(etcd.urls)}, with its logs in {data}")
        with suppress(KeyboardInterrupt):
            signal.pause()


if __name__ == "__main__":
    main()
