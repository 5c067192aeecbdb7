"""A deployment whose catalog is lost, moves to etcd, or is out of reach."""

import shutil
import time

import pytest

from sherpa import Client
from sherpa.standby.calls import LEASE_SECONDS
from tests.cluster import until
from tests.deployment.rig import Served
from tools.broker import free_port
from tools.etcd import Etcd

pytestmark = pytest.mark.needs_tools


def test_a_unit_outlasts_whatever_becomes_of_its_catalog(tmp_path):
    (tmp_path / "secret").write_text("s" * 32)
    urls = [f"http://127.0.0.1:{free_port()}" for _ in "ab"]
    text = f'secret_file = "{tmp_path}/secret"\ndata = "data"\n[regions.east]\n'
    for name, url in zip("ab", urls, strict=True):
        ports = f"port = {free_port()}, http_port = {url.rpartition(':')[2]}"
        text += f'units.{name} = {{ unit = "east-1", host = "127.0.0.1", {ports} }}\n'
    text += f'controllers.c = {{ host = "127.0.0.1", port = {free_port()} }}\n'
    with Served(tmp_path, text) as site, Etcd(tmp_path / "etcd") as etcd, Client(urls) as db:
        site.start("controller", "c")
        site.start("unit", "a", "b")
        site.until_serving()
        until(lambda: [copy.in_sync for copy in db.status().units[0].copies] == [True, True])
        (table := db.create_table("t")).set("k", {"n": 1})

        site.kill("c")
        shutil.move(tmp_path / "data" / "c", tmp_path / "aside")
        site.start("controller", "c")
        assert site.processes["c"].wait(30) == 1
        assert "holds no catalog, and yet a holds tables" in site.log("c")

        shutil.rmtree(tmp_path / "data" / "c")
        shutil.move(tmp_path / "aside", tmp_path / "data" / "c")
        spare = f'controllers.d = {{ host = "127.0.0.1", port = {free_port()} }}'
        site.file.write_text(f'{text}etcd = ["{etcd.urls[0]}"]\n{spare}\n')
        site.start("controller", "c")
        until(lambda: db.status().controller.up)
        assert [each.name for each in db.tables()] == ["t"]

        site.kill("c")
        etcd.kill()
        deadline, number = time.monotonic() + 2 * LEASE_SECONDS, 1
        while time.monotonic() < deadline:
            number += 1
            assert (
                table.set("k", increment={"n": 1}).fields == table.get("k").fields == {"n": number}
            )
        assert [(each.name, each.up) for each in db.status().services] == [("c", False)]
