"""Real Apache HDFS on loopback: `python -m tools.hdfs`. It needs a JDK and Maven.

The first run fetches it from Maven Central into .cache. One process is the namenode and every
datanode, and each start formats it anew. It has none of Hadoop's optional native code.
"""

import os
import subprocess
import tempfile
from base64 import b64decode
from pathlib import Path
from zipfile import ZipFile

import click

from tools.java import QUICK_START, JavaServer
from tools.maven import fetch_jars

_HERE = Path(__file__).parent
_POM = _HERE / "hdfs-pom.xml"
_SHELL_SECONDS = 120


def _java(*options, log_level="warn", classes=()) -> list[str]:
    return [
        "java",
        "--enable-native-access=ALL-UNNAMED",
        "--sun-misc-unsafe-memory-access=allow",
        f"-Dorg.slf4j.simpleLogger.defaultLogLevel={log_level}",
        *options,
        "-cp",
        os.pathsep.join(map(str, [*classes, fetch_jars(_POM) / "*"])),
    ]


class Hdfs(JavaServer):
    def __init__(self, folder, datanodes=1, properties=None, java_options=()):
        """Tests should pass QUICK_START as `java_options`."""
        self._folder = folder.resolve()
        self.log = folder / "hdfs.log"
        self._options = java_options
        settings = (f"{name}={value}" for name, value in (properties or {}).items())
        self._arguments = [self._folder / "data", str(datanodes), *settings]

    def start(self):
        # Jetty would inflate a whole 56 MB jar for each node to get at these few pages.
        pages = self._folder / "pages"
        with ZipFile(next(fetch_jars(_POM).glob("*minicluster*"))) as jar:
            jar.extractall(pages, [name for name in jar.namelist() if name.startswith("webapps/")])
        # A killed JVM leaves its temporary files behind.
        java = _java(f"-Djava.io.tmpdir={self._folder}", *self._options, classes=[pages])
        command = [*java, _HERE / "MiniHdfs.java", *self._arguments]
        port = self._launch("HDFS", command, r"HDFS is serving on port (\d+)\.")[1]
        self.url = f"http://127.0.0.1:{port}"
        return self


def fs_shells(*commands) -> list[subprocess.CompletedProcess[str]]:
    """Runs `hadoop fs` with each list of arguments in turn, failed or not, all in one JVM."""
    done = subprocess.run(
        [
            "setpriv",
            "--pdeathsig=KILL",
            *_java(*QUICK_START, log_level="off"),
            _HERE / "Shells.java",
        ],
        input="\n".join("\0".join(map(str, command)) for command in commands),
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"LC_ALL": "C.UTF-8"},  # for local files' names
        timeout=_SHELL_SECONDS,
    )
    if done.returncode:
        raise click.ClickException(f"FsShell did not run:\n{done.stdout[-2000:]}{done.stderr}")
    lines = (line.split(" ") for line in done.stdout.splitlines())
    return [
        subprocess.CompletedProcess(command, int(status), _text(out), _text(err))
        for command, (status, out, err) in zip(commands, lines, strict=True)
    ]


def fs_shell(*arguments) -> subprocess.CompletedProcess[str]:
    """`hadoop fs ARGUMENTS`."""
    return fs_shells(arguments)[0]


def _text(encoded: str) -> str:
    return b64decode(encoded).decode(errors="surrogateescape")


@click.command()
@click.option("--datanodes", type=click.IntRange(min=1), default=1, show_default=True)
@click.option("-D", "settings", multiple=True, metavar="NAME=VALUE", help="A Hadoop property.")
def main(datanodes, settings):
    """Run HDFS until Ctrl-C, which also ends its files."""
    properties = dict(setting.partition("=")[::2] for setting in settings)
    with tempfile.TemporaryDirectory() as folder, Hdfs(Path(folder), datanodes, properties) as hdfs:
        click.echo(f"HDFS is serving WebHDFS at {hdfs.url}, with its log in {hdfs.log}")
        hdfs.serve_until_interrupted()


if __name__ == "__main__":
    main()
