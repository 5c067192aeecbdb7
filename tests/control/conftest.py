import pytest

from tools.etcd import QUICK_ELECTIONS, Etcd


@pytest.fixture(scope="session")
def etcd(tmp_path_factory):
    """One member, shared by the tests that leave it running."""
    with Etcd(tmp_path_factory.mktemp("etcd"), options=QUICK_ELECTIONS) as running:
        yield running
