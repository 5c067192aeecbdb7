"""`sherpa serve` on loopback, with tokens and TLS."""

import json
import socket
import ssl
from urllib.parse import urlsplit

import pytest
import urllib3

from sherpa.api.guard import Guard
from sherpa.model.errors import Forbidden
from tests.cluster import until
from tests.deployment.rig import Served, make_secrets, settings_for
from tools.broker import free_port

pytestmark = pytest.mark.needs_tools

PROCESSES = {
    "controller": "regions.east.controllers",
    "unit": "regions.east.units",
    "router": "regions.east.routers",
    "namenode": "dfs.namenodes",
    "datanode": "dfs.datanodes",
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    text = settings_for(make_secrets(folder / "secrets"))
    text += 'dfs.region = "east"\nregions.east.units.unit.unit = "east-1"\n'
    ports = {role: free_port() for role in PROCESSES}
    for role, table in PROCESSES.items():
        text += f'{table}.{role}.host = "localhost"\n'
        text += f"{table}.{role}.port = {free_port()}\n" * (role != "router")
        text += f"{table}.{role}.http_port = {ports[role]}\n" * (role != "controller")
    twin = f'unit = "east-1", host = "localhost", port = {free_port()}, http_port = {free_port()}'
    with Served(folder, f"{text}regions.east.units.twin = {{ {twin} }}") as served:
        served.start("unit", "unit")
        until(lambda: "waiting for a controller: controller is down" in served.log("unit"))
        served.early_health = served.cli("deployment", "health", "--name", "unit")
        for role in PROCESSES.keys() - {"unit"}:
            served.start(role, role)
        served.until_serving()
        served.ports, served.token = ports, served.cli("deployment", "token").stdout.strip()
        served.trust = ssl.create_default_context(cafile=folder / "secrets" / "authority.pem")
        yield served


def call(site, role, method, path, body=None, **headers):
    headers = {"authorization": f"Bearer {site.token}"} | headers
    url = f"https://localhost:{site.ports[role]}{path}"
    with urllib3.PoolManager(ssl_context=site.trust, retries=False) as pool:
        return pool.request(method, url, body, headers=headers, redirect=False)


def until_closed(site, role, request):
    """The end must be TLS's own, or a client could not tell a whole reply from a cut one."""
    plain = socket.create_connection(("localhost", site.ports[role]), timeout=10)
    options = {"server_hostname": "localhost", "suppress_ragged_eofs": False}
    with site.trust.wrap_socket(plain, **options) as connection:
        connection.sendall(f"{request} HTTP/1.0\r\n".encode())
        connection.sendall(f"authorization: Bearer {site.token}\r\n\r\n".encode())
        return connection.makefile("rb").read().partition(b"\r\n\r\n")[2]


def test_health_follows_a_process(site):
    assert site.early_health.returncode == 1
    assert "unit is waiting for a controller" in site.early_health.stderr
    assert site.cli("deployment", "health", "--name", "unit").returncode == 0
    assert "unit is already running" in site.cli("serve", "unit", "--name=unit").stderr
    assert "Say which unit with --name: unit, twin" in site.cli("serve", "unit").stderr


def test_records_are_served_over_tls_by_any_name_and_only_with_a_token(site):
    assert call(site, "router", "PUT", "/V1/tables/t", "{}").status < 300
    body = json.dumps({"fields": {"text": "x" * 900_000}})
    assert call(site, "unit", "POST", "/V1/set/t/k", body, host="db.example").status == 200
    reply = json.loads(until_closed(site, "router", "GET /V1/get/t/k"))
    assert reply["fields"] == json.loads(body)["fields"]
    assert call(site, "router", "GET", "/V1/get/t/k", authorization="Bearer no").status == 401
    assert call(site, "router", "GET", "/V1/get/t/k", origin="https://web.example").status == 403
    assert call(site, "unit", "POST", "/V1/set/t/k", b" " * (2**24 + 1)).status == 413


def test_files_are_served_over_tls(site):
    def at_datanode(method, op):
        sent = call(site, "namenode", method, f"/webhdfs/v1/f?op={op}", host="dfs.example")
        location = urlsplit(sent.headers["location"])
        assert (location.scheme, location.port) == ("https", site.ports["datanode"])
        return f"{location.path}?{location.query}"

    data = bytes(range(256)) * 20_000
    made = call(site, "datanode", "PUT", at_datanode("PUT", "CREATE"), data, host="dfs.example")
    assert made.headers["location"] == f"swebhdfs://localhost:{site.ports['namenode']}/f"
    assert until_closed(site, "datanode", f"GET {at_datanode('GET', 'OPEN')}") == data


def test_a_primary_that_is_replaced_starts_again_in_place_and_stands_by(site):
    def in_sync():
        [unit] = call(site, "router", "GET", "/V1/status").json()["units"]
        return {each["name"]: each["role"] for each in unit["copies"] if each["in_sync"]}

    site.start("unit", "twin")
    until(lambda: in_sync() == {"unit": "primary", "twin": "standby"})
    assert call(site, "router", "POST", "/V1/standbys/twin/promote").status == 200
    until(lambda: site.log("unit").count("Started.") == 2)
    until(lambda: in_sync() == {"unit": "standby", "twin": "primary"})
    assert site.processes["unit"].poll() is None


def test_a_taken_port_is_named_and_sigterm_ends_a_process_cleanly(site):
    with urllib3.PoolManager(ssl_context=site.trust) as idle:
        idle.request("GET", f"https://localhost:{site.ports['router']}/healthz")
        site.processes["router"].terminate()
        assert site.processes["router"].wait(20) == 0
    assert "timeout" not in site.log("router")
    with socket.create_server(("localhost", port := site.ports["router"])):
        refused = site.cli("serve", "router")
    assert refused.returncode == 1
    assert f"Cannot listen on localhost, port {port}: Address already in use" in refused.stderr
    site.start("router", "router")
    site.until_serving()


@pytest.mark.parametrize("has_tls", [False, True])
def test_without_tokens_only_loopback_names_and_our_own_scheme_are_served(has_tls):
    guard, schemes = Guard(False, has_tls), [b"http://", b"https://"]
    guard.check({b"host": b"localhost", b"origin": schemes[has_tls] + b"localhost"})
    for headers in {b"host": b"db.example"}, {b"origin": schemes[not has_tls] + b"localhost"}:
        with pytest.raises(Forbidden):
            guard.check(headers)
