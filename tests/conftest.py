import gc
import os
from itertools import count

import pytest
from hypothesis import HealthCheck, settings

from sherpa import Client
from tests.cluster import Cluster
from tests.wire import Api

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# Container images often set this. Every server and command would then compile Sherpa anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

_names = (f"t{number}" for number in count())


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """Two units, shared by the tests that leave them running. They checkpoint often."""
    with Cluster(tmp_path_factory.mktemp("cluster"), "--write-buffer", "1") as running:
        yield running


@pytest.fixture
def own_cluster(tmp_path):
    with Cluster(tmp_path) as running:
        yield running


@pytest.fixture
def db(cluster):
    with Client(cluster.url) as client:
        yield client


@pytest.fixture
def name():
    """For a new table."""
    return next(_names)


@pytest.fixture
def api(cluster):
    connected = Api(cluster.port)
    yield connected
    connected.connection.close()


@pytest.fixture
def table(db, name):
    """Ordered, with a shard on each unit."""
    return db.create_table(name, kind="ordered", split_at=["m"])


def pytest_collection_finish():
    gc.freeze()  # so that collections skip every module and test


def pytest_addoption(parser):
    parser.addoption("--seeds", help="For the simulator: N, or FIRST-LAST.")
