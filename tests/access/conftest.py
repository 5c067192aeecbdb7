import pytest

from sherpa import Client
from tests.cluster import Cluster


@pytest.fixture(scope="package")
def guarded(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("guarded"), "--auth", yak=True) as running:
        yield running


@pytest.fixture
def admin(guarded):
    with Client(guarded.url, token=guarded.admin_token) as client:
        yield client
