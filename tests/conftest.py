"""Settings and fixtures for every test."""

import pytest
from hypothesis import HealthCheck, settings

from tests.support.logdir import LogDir

# The same examples on every run, and nothing that depends on the speed of the machine.
settings.register_profile(
    "quick",
    max_examples=100,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
# For a hunt: pytest --hypothesis-profile=thorough
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=3000, derandomize=False)
settings.load_profile("quick")


@pytest.fixture
def logs(tmp_path):
    """An empty log dir of a running KRaft broker. Add partitions, then call `write`."""
    return LogDir(tmp_path / "logs")
