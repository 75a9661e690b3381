from pathlib import Path

import pytest

from tests.broker.java_client import JavaClient

SLOWEST = (
    "replication/test_truncation.py",
    "drills/test_drills.py",
    "test_differential.py",
    "test_live_directory.py",
    "test_live_forecasts.py",
    "unified_log/test_retention.py",
    "start/test_configuration.py",
    "start/test_blockers.py",
    "start/test_recovery.py",
    "replication/test_history.py",
    "test_cleaner.py",
)


def pytest_collection_modifyitems(items):
    """Several workers end at about the same time if the slowest files go first."""
    ranks = {Path(__file__).parent / name: rank for rank, name in enumerate(SLOWEST)}
    items.sort(key=lambda item: ranks.get(item.path, len(ranks)))


@pytest.fixture(scope="module")
def client(broker):
    """Of the module's own `broker`."""
    with JavaClient(broker) as client:
        yield client
