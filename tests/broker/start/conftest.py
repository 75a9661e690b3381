import pytest

from tests.broker.jars import KAFKA_4
from tests.broker.start.lab import open_lab


@pytest.fixture(scope="package")
def lab(tmp_path_factory):
    with open_lab(KAFKA_4, tmp_path_factory.mktemp("lab")) as opened:
        yield opened
