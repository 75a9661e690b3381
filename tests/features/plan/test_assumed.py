"""An assumed retention must not make data look cheap."""

import pytest

from tests.support.cli import ask
from tests.support.encoder import T0, batch, metadata
from tests.support.logdir import DAY, HOUR, MINUTE, LogDir, set_mtime


def fill(logs, topic, ages_ms, config=None):
    partition = logs.partition(topic, config=config)
    for age_ms in *ages_ms, 0:
        partition.segment(batch(10, timestamp=T0 - age_ms), mtime=T0 - age_ms)


def first_cut(logs, *options, started_ms=T0 - 60 * DAY):
    logs.write()
    for file in logs.path.glob(".lock"):
        set_mtime(file, started_ms)
    [step] = ask("plan", logs.path, "--now", T0, "--free", 1, *options)["steps"]
    return step["topic"]


@pytest.fixture
def refuting(logs):
    """The broker has kept `ledger` for 40 days, so its default is not a week."""
    fill(logs, "ledger", [40 * DAY, 20 * DAY])
    fill(logs, "taps", [12 * DAY], {"retention.ms": 30 * DAY})
    return logs


@pytest.mark.parametrize("started_ms", [T0 - 60 * DAY, T0 - MINUTE])
def test_a_topic_that_has_outlived_the_default_comes_last(refuting, started_ms):
    assert first_cut(refuting, started_ms=started_ms) == "taps"


def test_so_does_a_young_topic_that_inherits_the_same_default(refuting):
    fill(refuting, "young", [5 * DAY])
    assert first_cut(refuting) == "taps"


def test_a_default_that_nothing_refutes_still_ranks(logs):
    fill(logs, "young", [5 * DAY])
    fill(logs, "taps", [12 * DAY], {"retention.ms": 30 * DAY})
    assert first_cut(logs) == "young"


def test_the_files_of_a_stopped_broker_refute_it_too(tmp_path):
    logs = LogDir(tmp_path / "logs", running=False)
    logs.metadata.append(metadata.broker_config("log.cleanup.policy", "delete"))
    fill(logs, "ledger", [40 * DAY, 20 * DAY])
    fill(logs, "taps", [12 * DAY], {"retention.ms": 30 * DAY})
    assert first_cut(logs, "--stopped") == "taps"


def test_unread_data_is_about_to_expire_only_under_a_known_limit(logs, known_defaults):
    fill(logs, "unread", [7 * DAY - HOUR])
    fill(logs, "read", [DAY], {"retention.ms": 30 * DAY})
    logs.commit("g", "unread", 0, 0)
    logs.commit("g", "read", 0, 20)
    assert (first_cut(logs), first_cut(logs, *known_defaults)) == ("read", "unread")
