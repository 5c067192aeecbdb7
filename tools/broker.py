"""Real Apache Kafka on loopback: `python -m tools.broker`. It needs Java and Maven.

The first run fetches it from Maven Central into .cache. One process is broker and controller.
"""

import socket
import subprocess
from pathlib import Path

import click

from tools.java import JavaServer
from tools.maven import fetch_jars

HOST = "127.0.0.1"
_POM = Path(__file__).with_name("kafka-pom.xml")


def free_port() -> int:
    with socket.create_server((HOST, 0)) as holder:
        return holder.getsockname()[1]


class Broker(JavaServer):
    def __init__(self, folder, port=0, listeners=None, properties=None, java_options=()):
        """`listeners` are further ones: ports by protocol, such as SASL_SSL."""
        folder.mkdir(parents=True, exist_ok=True)
        ports, quorum = {"PLAINTEXT": port or free_port(), **(listeners or {})}, free_port()
        served = ",".join(f"{protocol}://{HOST}:{number}" for protocol, number in ports.items())
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{HOST}:{quorum}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{served},CONTROLLER://{HOST}:{quorum}",
            "advertised.listeners": served,
            "listener.security.protocol.map": ",".join(
                ["CONTROLLER:PLAINTEXT", *(f"{protocol}:{protocol}" for protocol in ports)]
            ),
            "log.dirs": folder.resolve() / "data",
            "auto.create.topics.enable": "false",
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "group.initial.rebalance.delay.ms": 0,
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 3000,  # a killed broker's successor waits this out
            **(properties or {}),
        }
        self.address = f"{HOST}:{ports['PLAINTEXT']}"
        self.log = folder / "kafka.log"
        self._config = folder / "server.properties"
        self._config.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        self._java = ["java", "-Xmx1g", *java_options, "-cp", f"{fetch_jars(_POM)}/*"]
        if not (folder / "data").exists():
            format = "format", "--cluster-id", "sherpa-tests-kafka-001", "--config", self._config
            command = [*self._java, "kafka.tools.StorageTool", *format]
            if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
                raise click.ClickException(f"Kafka's storage was not formatted:\n{done.stderr}")

    def start(self):
        self._launch("Kafka", [*self._java, "kafka.Kafka", self._config], "Kafka Server started")
        return self


@click.command()
@click.option("--port", default=9092, show_default=True)
@click.option("--data", type=click.Path(path_type=Path), default=".cache/kafka", show_default=True)
def main(port, data):
    """Run Kafka until Ctrl-C."""
    with Broker(data, port) as broker:
        click.echo(f"Kafka is serving at {broker.address}, with its log in {broker.log}")
        broker.serve_until_interrupted()


if __name__ == "__main__":
    main()
