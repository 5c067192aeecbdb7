"""A tour of the compose deployment. test_compose.py runs it, in namespaces of its own."""

import json
import os
import ssl
import sys
import time
from contextlib import closing
from pathlib import Path

import urllib3
from kafka import KafkaConsumer

from sherpa import Client
from tests.cluster import until
from tests.deployment.containers import Containers
from tests.deployment.rig import assert_no_traceback

# Its maps wait until the test has killed the namenode.
JOB = """
import pathlib, time

def map(line):
    pathlib.Path({folder!r}, "mapping").touch()
    while not pathlib.Path({folder!r}, "killed").exists():
        time.sleep(0.05)
    yield line[0], 1

def reduce(word, counts):
    yield word, sum(counts)
"""
LINES = 12_000  # of a thousand bytes: more than the client holds back, in each half


def finished(process, stdin=""):
    out, errors = process.communicate(stdin, timeout=120)
    assert process.returncode == 0, errors
    return out


class Tour:
    def __init__(self, folder):
        self.site = site = Containers(folder)
        names = [name for name, service in site.services.items() if "profiles" not in service]
        for name in names:
            site.start(name)
        for name in names:  # asking costs more than reading the log, on a machine that is busy
            if "SHERPA_NAME" in site.services[name].get("environment", ()):
                until(lambda n=name: "Started." in site.log(n) or site.processes[n].poll(), 120)
        # One of each role: the others differ only in a name, with which they have just started.
        for name in {tuple(site.services[n]["command"][:3]): n for n in names}.values():
            site.until_healthy(name)
        mint = "sherpa", "deployment", "token", "--config", "/sherpa.toml"
        self.token = finished(site.spawn("east-router", *mint)).strip()
        os.environ["SHERPA_CA_FILE"] = str(site.secrets / "authority.pem")
        self.east, self.west = (
            Client(f"https://{region}-router:4080", token=self.token) for region in ("east", "west")
        )
        self.users = self.east.create_table("users")

    def sherpa(self, *arguments):
        return self.site.spawn("shell", "sherpa", *arguments, SHERPA_TOKEN=self.token)

    def kill_the_active(self, role):
        names = f"east-{role}-a", f"east-{role}-b"
        spare = until(lambda: [n for n in names if "Standing by" in self.site.log(n)])[0]
        self.site.kill(next(name for name in names if name != spare))
        return spare

    def a_write_reaches_the_other_region_and_kafka(self):
        self.users.subscribe("all", topic="users")
        self.users.set("ann", {"city": "Oslo"}, ack="remote")
        assert self.west.table("users").get("ann").fields == {"city": "Oslo"}
        self._until_published("ann")
        until(lambda: self.east.yak().running and self.west.yak().running)

    def spares_take_over(self):
        until(lambda: self.east.archive(flush=True).earliest)
        spares = [self.kill_the_active(role) for role in ("archiver", "notifier")]
        self.users.set("bob", {"city": "Pune"})
        self._an_upload_and_a_job_outlive_the_namenode()  # while the tenures run out
        for spare in spares:
            until(lambda spare=spare: "Took over" in self.site.log(spare))
        self._until_published("bob")
        finished(self.sherpa("restore", "users", "--as", "restored"))
        assert sorted(each.key for each in self.east.table("restored").scan()) == ["ann", "bob"]
        until(lambda: self.west.archive(flush=True).problem is None)
        assert finished(self.sherpa("dfs", "cat", "/words", "--url", self.west.url)) == "a\nb\na\n"

    def _an_upload_and_a_job_outlive_the_namenode(self):
        folder, half = self.site.folder, "".join(f"{n:0999}\n" for n in range(LINES))
        (folder / "job.py").write_text(JOB.format(folder=str(folder)))
        finished(self.sherpa("dfs", "put", "-", "/words"), "a\nb\na\n")
        on_dask = "--scheduler", "tls://dask-scheduler:8786"
        job = self.sherpa("mr", "run", f"{folder}/job.py", "dfs:///words", "dfs:///out", *on_dask)
        upload = self.sherpa("dfs", "put", "-", "/big")
        upload.stdin.write(half)
        until(lambda: (folder / "mapping").exists() or job.poll() is not None, 60)
        until(lambda: all(each.in_sync for each in self.east.status().namenodes))
        [primary] = [each for each in self.east.status().namenodes if each.role == "primary"]
        self.site.kill(primary.name)
        (folder / "killed").touch()
        finished(upload, half)
        finished(job)
        assert finished(self.sherpa("dfs", "cat", "/big")) == 2 * half
        rows = map(json.loads, finished(self.sherpa("dfs", "cat", "/out/part-*")).splitlines())
        assert {row["key"]: row["fields"]["value"] for row in rows} == {"a": 2, "b": 1}

    def dask_takes_no_caller_without_its_certificate(self):
        code = "import distributed; distributed.Client('tls://dask-scheduler:8786', timeout=1)"
        setting = "DASK_DISTRIBUTED__COMM__TLS__"
        others = {  # which Sherpa's authority signed, and not Dask's
            "DASK_CONFIG": "/dask.yaml",
            f"{setting}CLIENT__CERT": self.site.secrets / "sherpa.pem",
            f"{setting}CLIENT__KEY": self.site.secrets / "sherpa.key",
        }
        refused = self.site.spawn("shell", "python", "-c", code, **others)
        refused.communicate(timeout=60)
        assert refused.returncode
        until(lambda: "CERTIFICATE_VERIFY_FAILED" in self.site.log("dask-scheduler"))

    def prometheus_scrapes_every_target(self):
        def healths():
            reply = urllib3.request("GET", "http://prometheus:9090/api/v1/targets").json()
            return [each["health"] for each in reply["data"]["activeTargets"]]

        until(lambda: healths() == ["up"] * 5)

    def _until_published(self, key):
        secrets, seen = self.site.secrets, set()
        tls = ssl.create_default_context(cafile=secrets / "authority.pem")
        tls.load_cert_chain(secrets / "sherpa.pem", secrets / "sherpa.key")
        reach = {"bootstrap_servers": "kafka:9093", "security_protocol": "SSL", "ssl_context": tls}

        def has_come():
            batches = consumer.poll(100).values()
            seen.update(json.loads(each.value)["key"] for batch in batches for each in batch)
            return key in seen

        until(lambda: self.users.subscription("all").state == "streaming", 60)
        with closing(KafkaConsumer("users", auto_offset_reset="earliest", **reach)) as consumer:
            until(has_come, 60)


if __name__ == "__main__":
    began, tour = time.monotonic(), Tour(Path(sys.argv[1]))
    for stop in (
        tour.a_write_reaches_the_other_region_and_kafka,
        tour.spares_take_over,
        tour.prometheus_scrapes_every_target,
    ):
        print(f"{time.monotonic() - began:.0f} s: {stop.__name__}", flush=True)
        stop()
    assert_no_traceback(tour.site.folder)
    tour.dask_takes_no_caller_without_its_certificate()
