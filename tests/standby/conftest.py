import pytest

from tests.cluster import Cluster


@pytest.fixture(scope="package")
def paired(tmp_path_factory):
    """One unit and a namenode, each with a standby. Their logs are short."""
    options = "--units=1", "--standbys=1", "--write-buffer=1", "--log-retention=1", "--archive=none"
    with Cluster(tmp_path_factory.mktemp("paired"), *options, datanodes=1) as running:
        yield running
