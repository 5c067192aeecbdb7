"""The file: what it means, and what is said when it is wrong."""

import re

import pytest
from msgspec import structs

from sherpa.deployment import schema
from sherpa.deployment.certificates import check_certificates
from sherpa.deployment.configs import Configs
from sherpa.deployment.reading import read_deployment
from sherpa.deployment.secret import read_secret
from sherpa.model.errors import CannotStart
from tests.deployment.rig import COMPOSE, make_secrets

LEAST = """
regions.east.controllers.c = { host = "localhost" }
regions.east.units.east-1a = { unit = "east-1", host = "127.0.0.1" }
"""
WEST = """
regions.west.controllers.d = { host = "127.0.0.2" }
regions.west.units.west-1a = { unit = "west-1", host = "127.0.0.2" }
regions.west.replicators.wr = { host = "127.0.0.2" }
regions.east.replicators.er = { host = "127.0.0.1" }
"""
EAST = "regions.east."


@pytest.fixture
def read(tmp_path):
    def read(more="", **environment):
        (tmp_path / "sherpa.toml").write_text(LEAST + more)
        return read_deployment(tmp_path / "sherpa.toml", environment)

    return read


def config_of(deployment, name):
    process = next(each for each in deployment.processes() if each.name == name)
    return Configs(deployment, process.region, b"secret").of(process, lambda *_: -1)


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ("tokns = true", "tokns: Unknown setting 'tokns'. Did you mean 'tokens'?"),
        (EAST + 'routers.r = { hots = "a" }', "routers.r.hots: Unknown setting 'hots'. Did you"),
        (EAST + "routers.r = {}", "regions.east.routers.r.host: This is missing"),
        (EAST + "routers = 3", "regions.east.routers: This must be a table"),
        (EAST + 'routers.r = { host = "::1", http_port = 0 }', "r.http_port: Expected `int` >= 1"),
        (EAST + 'routers.r = { host = "a:80" }', "r.host: Give the name or address"),
        (EAST + 'routers.r = { host = "127.0.0.1" }', "same as regions.east.units.east-1a.http_p"),
        (EAST + 'routers.c = { host = "::1" }', "same as regions.east.controllers.c."),
        (EAST + 'routers."../r" = { host = "::1" }', "A name has lower-case letters"),
        (EAST + 'units.u = { unit = "west-1", host = "::1" }', "units.u.unit: This region's units"),
        (EAST + 'controllers.d = { host = "::1" }', "regions.east.etcd: Several controllers"),
        (EAST + 'etcd = ["http://etcd:2379"]', "regions.east.etcd: http://etcd:2379 is beyond"),
        (EAST + "notifiers.n = {}", "regions.east.kafka: The notifiers need Kafka"),
        (EAST + 'replicators.r = { host = "::1", share = 2 }', "replicators: None has share = 1"),
        (EAST + 'archivers.a = { host = "::1" }', "regions.east.archive: There is no [dfs]"),
        (EAST + 'archive = "dfs:///public"', "is kept for admins alone"),
        (EAST + 'archive = "sftp://ann:pw@nas/a"', "regions.east.archive: This holds a password"),
        ('secret = "hunter2"', "secret: Keep the secret in a file"),
        ('sizes.write_buffer = "lots"', "sizes.write_buffer: Give a size such as"),
        ("sizes.write_buffer = 240", 'sizes.write_buffer: Give at least "1MiB"'),
        ('dfs.region = "eats"', "dfs.region: Unknown region 'eats'. Did you mean 'east'?"),
        (WEST, "founders: List the regions"),
        (
            EAST + 'routers.r = { host = "db1" }',
            "r.host: 'db1' is beyond loopback, which needs tok",
        ),
        (EAST + 'routers.r = { host = "127.0.0.1.example" }', "which needs tokens"),
        ('plain_text = true\nbind = "0.0.0.0"', "bind: '0.0.0.0' is beyond loopback, which needs"),
        ('tokens = true\nbind = "0.0.0.0"', "Add [tls], or set plain_text = true"),
        (
            f'tokens = true\nplain_text = true\n{EAST}routers.r.host = "db1"',
            "cannot reach a loopback",
        ),
        ("tokens = ", "is not TOML"),
    ],
)
def test_a_wrong_setting_is_named(read, more, said):
    with pytest.raises(CannotStart, match=re.escape(said)):
        read(more)


def test_variables_override_the_file(read, tmp_path):
    deployment = read(
        'data = "here"',
        SHERPA__TOKENS="true",
        SHERPA__PLAIN_TEXT="true",
        SHERPA__SIZES__WRITE_BUFFER="2MiB",
        SHERPA__REGIONS__EAST__CONTROLLERS__C__HOST="db1",
        SHERPA__REGIONS__EAST__UNITS__EAST_1A__HOST="db1",
        SHERPA__REGIONS__EAST__UNITS__EAST_1A__PORT="5000",
        SHERPA__REGIONS__EAST__KAFKA="a:1, b:2",
        SHERPA__REGIONS__EAST__ARCHIVE="sftp://ann:pw@nas/a",
    )
    unit = config_of(deployment, "east-1a")
    assert (unit.address.host, unit.address.port, unit.buffer_bytes) == ("db1", 5000, 2**21)
    assert unit.folder == str(tmp_path / "here" / "east-1a")
    assert config_of(deployment, "c").brokers == "a:1,b:2"
    with pytest.raises(CannotStart, match=r"token \(from \$SHERPA__TOKEN\).*mean 'tokens'"):
        read(SHERPA__TOKEN="true")


def test_only_founders_found_the_cluster(read):
    deployment = read('founders = ["east"]' + WEST)
    assert list(config_of(deployment, "c").first_atlas.current()) == ["east"]
    assert config_of(deployment, "d").first_atlas is None
    assert [each.name for each in config_of(deployment, "d").gateways["east"]] == ["er"]


def test_secrets_that_cannot_be_used_are_named(tmp_path):
    make_secrets(tmp_path)
    with pytest.raises(CannotStart, match="secret_file: Cannot read"):
        read_secret(tmp_path / "absent", {})
    with pytest.raises(CannotStart, match=r"\$SHERPA_SECRET: The secret needs 32"):
        read_secret(tmp_path / "cluster.secret", {"SHERPA_SECRET": "short"})
    good = schema.Certificates(*(tmp_path / n for n in ("etcd.pem", "etcd.key", "authority.pem")))
    check_certificates(good)
    with pytest.raises(CannotStart, match="does not vouch"):
        check_certificates(structs.replace(good, authority=tmp_path / "dask.pem"))
    with pytest.raises(CannotStart, match="Cannot read it: "):
        read_secret(tmp_path / ("pasted" * 10), {})
    for setting, name in {"key": "dask.key", "authority": "etcd.key", "certificate": "no"}.items():
        with pytest.raises(CannotStart, match=f"tls.{setting}: "):
            check_certificates(structs.replace(good, **{setting: tmp_path / name}))


def test_the_example_mentions_every_setting():
    tables = [each for each in vars(schema).values() if hasattr(each, "__struct_fields__")]
    ours = [each for each in tables if each.__module__ == schema.__name__]
    words = set(re.findall(r"\w+", (COMPOSE / "sherpa.toml").read_text()))
    assert {name for each in ours for name in each.__struct_fields__} - words == set()
