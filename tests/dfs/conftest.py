from uuid import uuid4

import pytest

from tests.dfs.rig import Dfs


@pytest.fixture(scope="session")
def dfs(tmp_path_factory):
    """Three datanodes, shared by the tests that leave them running."""
    with Dfs(tmp_path_factory.mktemp("dfs"), "--dfs-timeout=2", datanodes=3) as running:
        yield running


@pytest.fixture
def dfs_url(dfs):
    return dfs.announced()["dfs"]


@pytest.fixture
def fs(dfs):
    return dfs.fs


@pytest.fixture
def folder(fs):
    fs.mkdir(path := f"/{uuid4().hex}")
    return path
