"""Settings and fixtures for every test."""

import os
import sysconfig
import tarfile
from functools import cache

import pytest
from hypothesis import HealthCheck, settings

from tests.support import FIXTURES
from tests.support.cluster import Cluster
from tests.support.encoder import batch
from tests.support.logdir import LogDir

# The same examples on every run, and nothing that depends on the speed of the machine.
settings.register_profile(
    "quick",
    max_examples=50,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
# For a hunt: pytest --hypothesis-profile=thorough
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=3000, derandomize=False)
settings.load_profile("quick")

# A printed command calls `segments confirm`, and the tests may run without their venv being active.
os.environ["PATH"] += os.pathsep + sysconfig.get_path("scripts")


@pytest.fixture
def logs(tmp_path):
    """An empty log dir of a running KRaft broker. Add partitions, then call `write`."""
    return LogDir(tmp_path / "logs")


@pytest.fixture
def cluster(tmp_path):
    """Three running brokers with no topics of their own."""
    return Cluster(tmp_path / "cluster")


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    """Gives the folder above a recording's log dirs, by the recording's name. Do not change it."""

    @cache
    def unpack(recording):
        folder = tmp_path_factory.mktemp(recording)
        with tarfile.open(FIXTURES / recording / "snapshot.tar.gz") as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(folder)
        return folder

    return unpack


@pytest.fixture
def orders(logs):
    """A partition of two segments, at offsets 0 and 3, kept for a minute. Its log dir is written."""
    partition = logs.partition("orders", config={"retention.ms": 60_000})
    partition.segment(batch(3, value=b"old"))
    partition.segment(batch(2, value=b"new"))
    logs.write()
    return partition


@pytest.fixture(scope="session")
def known_defaults(tmp_path_factory):
    """The options that say that every broker has Kafka's defaults, so that none is only assumed."""
    file = tmp_path_factory.mktemp("defaults") / "server.properties"
    file.write_text("log.retention.hours=168\n")
    return "--broker-config", file
