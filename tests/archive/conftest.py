import pytest

from sherpa import Client
from tests.cluster import Cluster


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    """It archives to its DFS, as by default."""
    with Cluster(tmp_path_factory.mktemp("archived"), "--auth", datanodes=1) as running:
        yield running


@pytest.fixture
def db(cluster):
    with Client(cluster.url, token=cluster.admin_token) as client:
        yield client
