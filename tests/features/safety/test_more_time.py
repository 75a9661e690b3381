"""A "higher" retention limit is advised only if it is higher than every limit that it replaces."""

import re

import pytest

from tests.support.cli import ask
from tests.support.encoder import T0, batch, metadata
from tests.support.logdir import DAY, HOUR, set_mtime


@pytest.fixture
def given(tmp_path):
    def option(flag, text):
        (tmp_path / flag).write_text(text)
        return flag, tmp_path / flag

    return option


def unread(logs, **options):
    partition = logs.partition("t", **options)
    partition.segment(batch(5))
    logs.commit("billing", "t", 0, 0, timestamp=T0 - HOUR)
    return partition


def advised_days(logs, *options):
    commands = str(ask("groups", logs.path, "--now", T0, *options)["commands"])
    return [int(value) // DAY for value in set(re.findall(r"retention\.ms=(\d+)", commands))]


def test_never_from_a_what_if(logs):
    unread(logs, config={"retention.ms": 30 * DAY})
    logs.write()
    assert advised_days(logs, "--set", "retention.ms=1h") == []


def test_never_from_a_description_that_the_metadata_contradicts(logs, given):
    unread(logs, config={"retention.ms": 30 * DAY})
    logs.write()
    text = f"Topic: t\tPartitionCount: 1\tReplicationFactor: 1\tConfigs: retention.ms={HOUR}\n"
    assert advised_days(logs, *given("--topic-config", text)) == []


@pytest.mark.parametrize(("elsewhere", "days"), [(HOUR, [2]), (30 * DAY, [31]), (-1, [])])
def test_another_brokers_own_limit_is_not_lowered(logs, given, elsewhere, days):
    unread(logs)
    logs.metadata.append(metadata.broker_config("log.retention.ms", elsewhere, broker_id=2))
    logs.write()
    assert advised_days(logs, *given("--broker-config", "log.retention.hours=1\n")) == days


def test_never_from_a_limit_that_the_broker_plainly_does_not_apply(logs, given):
    unread(logs)
    older = logs.partition("t", 1)
    older.segment(batch(5, timestamp=T0 - 20 * DAY), mtime=T0 - 20 * DAY)
    older.segment(batch(5))
    logs.write()
    for name in ("meta.properties", ".lock"):
        set_mtime(logs.path / name, T0 - 30 * DAY)
    assert advised_days(logs, *given("--broker-config", "log.retention.hours=1\n")) == []
