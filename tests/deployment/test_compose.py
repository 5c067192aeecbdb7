import pytest

from tests.deployment.containers import kafka_jars
from tests.hosts import run_isolated


@pytest.mark.needs_tools
def test_the_compose_deployment_works_as_processes(tmp_path):
    kafka_jars()  # while there is a network to fetch them from
    run_isolated("tests.deployment.composed", tmp_path)
