import pytest

from tests.broker.unified_log.driver import java_driver


@pytest.fixture(scope="session")
def log_driver():
    with java_driver("LogDriver") as call:
        yield call


@pytest.fixture(scope="session")
def segment_reader():
    with java_driver("SegmentReader") as call:
        yield call
