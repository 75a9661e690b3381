import pytest

from tests.broker.java_client import JavaClient


@pytest.fixture(scope="module")
def client(broker):
    """Of the module's own `broker`."""
    with JavaClient(broker) as client:
        yield client
