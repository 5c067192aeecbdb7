"""PostgreSQL, driven by pgbench with prepared statements."""

import os
import re
import shlex
import shutil
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random

from bench.dataset import FIELDS, TABLE, VALUE_BYTES, Dataset, random_text
from bench.machine import conda_programs
from bench.processes import LOOPBACK, SERVER_CORE, Child, Command, output_of, pinned
from bench.workloads import CONNECTIONS, GENERATORS, LATENCY_SAMPLE_RATE, Outcome, Run
from tools.broker import free_port

SETTINGS = {
    "listen_addresses": LOOPBACK,
    "unix_socket_directories": "",
    "fsync": "on",
    "synchronous_commit": "on",
    # Microseconds that a sync waits for more commits to share it. Each still waits for the sync.
    "commit_delay": "1000",
    "shared_buffers": "2GB",
    # No checkpoint falls inside the runs, so none pays for one or for its full-page writes.
    "max_wal_size": "16GB",
    "checkpoint_timeout": "1h",
    # Nothing reads the log, and the planner would otherwise plan `LIMIT $2` on every call.
    "wal_level": "minimal",
    "max_wal_senders": "0",
    "plan_cache_mode": "force_generic_plan",
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
}
PAIR_SETTINGS = {
    "wal_level": "replica",
    "max_wal_senders": "1",
    "wal_keep_size": "16GB",
    "synchronous_standby_names": "*",
    "hot_standby": "off",
    "wal_retrieve_retry_interval": "100ms",
    # Each is frozen while the other system has its turn.
    "wal_sender_timeout": "0",
    "wal_receiver_timeout": "0",
}
# Room in each page keeps an update there, with no new index entry.
FILL_PERCENT = 80
RANDOM_DIGITS = 18  # as in update.sql


class Postgres:
    def __init__(self, standby_core: int | None = None) -> None:
        self._standby_core = standby_core
        self._programs = conda_programs("postgresql")

    def prepare_generator(self) -> None:
        """pgbench comes with the server."""

    def version(self) -> str:
        return f"PostgreSQL {output_of([self._programs / 'postgres', '--version']).split()[-1]}"

    @contextmanager
    def start(self, folder: Path) -> Iterator[PostgresServer]:
        user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses root
        if user:
            shutil.chown(folder, user)
        # Sherpa's pages carry no checksums and its keys compare as bytes, so the same here.
        options = ["--username=bench", "--auth=trust", "--no-data-checksums", "--locale=C"]
        initdb: Command = [self._programs / "initdb", "--pgdata=data", *options]
        with pinned(initdb, SERVER_CORE, cwd=folder, user=user) as child:
            child.finish()
        port = free_port()
        command: Command = self._server("data", port, SETTINGS)
        if self._standby_core is not None:
            command = self._pair(port)
        with pinned(
            command, SERVER_CORE, cwd=folder, user=user, stop_signal=signal.SIGQUIT
        ) as child:
            uri = f"postgresql://bench@{LOOPBACK}:{port}/postgres"
            probe: Command = [self._programs / "pg_isready", "--quiet", "--dbname", uri]
            child.wait_until(lambda: subprocess.call(probe) == 0)
            yield PostgresServer(child, uri, self._programs, folder)

    def _server(self, data: str, port: int, settings: dict[str, str]) -> list[str]:
        options = [f"--{name}={value}" for name, value in settings.items()]
        return [str(self._programs / "postgres"), "-D", data, f"--port={port}", *options]

    def _pair(self, port: int) -> Command:
        """One family of processes. No commit is answered before the standby has synced it."""
        following = {"primary_conninfo": f"host={LOOPBACK} port={port} user=bench"}
        standby = self._server("standby", free_port(), SETTINGS | PAIR_SETTINGS | following)
        primary = self._server("data", port, SETTINGS | PAIR_SETTINGS)
        standby = ["taskset", "--cpu-list", str(self._standby_core), *standby]
        clone = "cp -a data standby && touch standby/standby.signal"
        return ["sh", "-c", f"{clone}; {shlex.join(standby)} & exec {shlex.join(primary)}"]


@dataclass(frozen=True)
class PostgresServer:
    child: Child
    uri: str
    programs: Path
    folder: Path

    def execute(self, statement: str, stdin: str = "") -> str:
        psql = self.programs / "psql"
        return output_of([psql, "--no-psqlrc", "--command", statement, self.uri], stdin=stdin)

    def load(self, dataset: Dataset) -> None:
        columns = ", ".join(f"{name} text" for name in FIELDS)
        self.execute(f"CREATE TABLE {TABLE} (key text, {columns}) WITH (fillfactor={FILL_PERCENT})")
        for batch in dataset.batches(size=20_000):
            rows = "".join("\t".join([key, *fields.values()]) + "\n" for key, fields in batch)
            self.execute(f"COPY {TABLE} FROM STDIN", stdin=rows)
        self.execute(f"ALTER TABLE {TABLE} ADD PRIMARY KEY (key)")
        self.execute(f"VACUUM (FREEZE, ANALYZE) {TABLE}")
        self.execute("CREATE EXTENSION pg_prewarm")
        self.execute(f"SELECT pg_prewarm('{TABLE}'), pg_prewarm('{TABLE}_pkey')")

    def generator(self, run: Run) -> Command:
        updates, scans = run.workload.update_percent, run.workload.scan_percent
        # A column cannot be a parameter, so each field has its own update script.
        scripts = [self._script("update", updates, field) for field in FIELDS]
        scripts.append(self._script("scan", scans * len(FIELDS)))
        scripts.append(self._script("read", (100 - updates - scans) * len(FIELDS)))
        return [
            self.programs / "pgbench",
            "--no-vacuum",
            "--protocol=prepared",
            "--exit-on-abort",
            f"--client={CONNECTIONS}",
            f"--time={run.seconds}",
            f"--random-seed={run.seed}",
            "--log",
            f"--log-prefix={self.folder / 'latencies'}",
            f"--sampling-rate={LATENCY_SAMPLE_RATE}",
            f"--define=text={random_text(Random(run.seed), VALUE_BYTES - RANDOM_DIGITS)}",
            *run.arguments("--define="),
            *scripts,
            self.uri,
        ]

    def _script(self, operation: str, weight: int, field: str = "") -> str:
        template = (GENERATORS / "postgres" / f"{operation}.sql").read_text()
        script = self.folder / f"{operation}{field}.sql"
        script.write_text(template.format(table=TABLE, field=field))
        return f"--file={script}@{weight}"

    def outcome(self, generator_output: str) -> Outcome:
        # pgbench counts a deadlock or a serialization failure, and still exits with 0.
        if "\nnumber of failed transactions: 0 " not in generator_output:
            raise self.child.failure("failed some transactions")
        (log,) = self.folder.glob("latencies.*")
        latencies = [float(line.split()[2]) for line in log.read_text().splitlines()]
        log.unlink()
        (rate,) = re.findall(r"^tps = ([\d.]+)", generator_output, re.MULTILINE)
        return Outcome(float(rate), latencies)
