from uuid import uuid4

import pytest

from sherpa.dfs.client.filesystem import DfsFileSystem
from tests.cluster import Cluster


@pytest.fixture(scope="session")
def dfs_cluster(tmp_path_factory):
    """Three datanodes, shared by the tests that leave them running."""
    with Cluster(tmp_path_factory.mktemp("dfs"), "--units=1", datanodes=3) as running:
        yield running


@pytest.fixture
def dfs_url(dfs_cluster):
    return dfs_cluster.announced()["dfs"]


@pytest.fixture
def fs(dfs_cluster):
    return DfsFileSystem(dfs_cluster.url)


@pytest.fixture
def folder(fs):
    fs.mkdir(path := f"/{uuid4().hex}")
    return path
