"""Since Kafka 4.4, a broker may hold an upload back on purpose."""

import pytest

from tests.support.cli import ask
from tests.support.encoder import T0, metadata
from tests.support.logdir import DAY, HOUR, MINUTE
from tests.support.tiered import Tiered

NOW = T0 + 3 * HOUR
KAFKA_4_3, KAFKA_4_4 = 30, 33


def stalls(path, config, *records, level=KAFKA_4_4):
    tiered = Tiered(path, {"retention.ms": DAY} | config, written_at=NOW)
    tiered.logs.metadata += [metadata.broker_registration(1, level), *records]
    for first in (0, 10):
        tiered.local(first, mtime=T0)
    findings = ask("predict", tiered.write(), "--now", NOW)["findings"]
    return [finding["message"] for finding in findings if finding["code"] == "upload-stalled"]


@pytest.mark.parametrize(
    ("lag_ms", "lag_bytes", "has_stalled"),
    [
        (0, -1, True),
        (6 * HOUR, 0, True),
        (6 * HOUR, -1, False),
        (3 * HOUR - MINUTE, -1, False),
        (2 * HOUR, -1, True),
        (-1, -1, False),
        (-1, 100_000, False),
        (6 * HOUR, 100, True),
    ],
)
def test_an_upload_is_late_only_once_either_lag_has_ended(tmp_path, lag_ms, lag_bytes, has_stalled):
    config = {"remote.copy.lag.ms": lag_ms, "remote.copy.lag.bytes": lag_bytes}
    assert bool(stalls(tmp_path, config)) == has_stalled


@pytest.mark.parametrize(("level", "has_stalled"), [(KAFKA_4_3, True), (KAFKA_4_4, False)])
def test_the_brokers_lag_counts_where_the_release_has_one(tmp_path, level, has_stalled):
    lag = metadata.broker_config("log.remote.copy.lag.ms", 6 * HOUR)
    assert bool(stalls(tmp_path, {}, lag, level=level)) == has_stalled


def test_a_lag_that_may_be_in_the_brokers_file_is_mentioned(tmp_path):
    [message] = stalls(tmp_path, {})
    assert "log.remote.copy.lag.ms" in message


def test_a_plan_keeps_the_local_limit_at_the_lag(tmp_path):
    tiered = Tiered(tmp_path, {"segment.bytes": 100, "remote.copy.lag.bytes": 250})
    for first in range(0, 50, 10):
        tiered.local(first)
    tiered.upload(0)
    [step] = ask("plan", tiered.write(), "--now", T0, "--free", 1)["steps"]
    assert step["command"].endswith("local.retention.bytes=250")
