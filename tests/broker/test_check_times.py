"""The times of checks, and the faults that only a broker's log shows."""

from statistics import median

import pytest

from tests.broker.check_times import TOLERANCE_MS, describe, settings_for, work_and_ask
from tests.broker.cluster import running_broker
from tests.broker.jars import KAFKA_4
from tests.broker.java_client import JavaClient
from tests.broker.messages import Topic, numbered, segment_bytes
from tests.broker.server import StartFailed
from tests.broker.waiting import now_ms, wait_for
from tests.support.product import ask_about

PERIOD_MS = 10_000


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    settings = settings_for(PERIOD_MS) | {"log.flush.start.offset.checkpoint.interval.ms": 2 * PERIOD_MS}
    with running_broker(KAFKA_4, tmp_path_factory.mktemp("checks"), settings) as broker:
        yield broker


def test_deletions_come_when_we_said(broker):
    """A stalled machine delays some checks and leaves some without a time, so only most have to hold."""
    results = []

    def has_enough():
        results.extend(work_and_ask(broker, now_ms() + 3 * PERIOD_MS, 2000))
        timed = [each for each in results if each.expected_at_ms]
        is_varied = len({each.deleted_at_ms // PERIOD_MS for each in timed}) >= 3
        return is_varied and len({each.with_log for each in timed}) == 2 and timed

    timed = wait_for(has_enough, "times for three checks", timeout=600)
    print(describe(results))
    assert median(each.error_ms for each in timed) <= TOLERANCE_MS


def findings(broker, command):
    answer = ask_about(broker, command, "--broker-log", broker.log.path)
    return {finding["code"]: finding["message"] for finding in answer["findings"]}


def test_the_log_shows_that_the_cleaner_gave_up(broker):
    with JavaClient(broker) as client:
        client.create_topics(Topic("state", segment_bytes(broker.version, 300) | {"retention.ms": -1}))
        for _ in range(3):
            client.produce("state", numbered(1, size=150))
        with (broker.partition_dir("state") / f"{0:020}.log").open("r+b") as file:
            file.seek(16)
            file.write(b"\x09")  # no message format has this magic byte
        client.alter_topics({"state": {"cleanup.policy": "compact"}})
    wait_for(lambda: "as uncleanable" in broker.log.text(), "the cleaner to give up")
    wait_for(lambda: "CorruptRecordException" in broker.log.text(), "the stack trace")
    assert (
        "state-0, so nothing is removed there: CorruptRecordException"
        in findings(broker, "ls")["uncleanable"]
    )
    (row,) = ask_about(broker, "compaction", "--broker-log", broker.log.path)["partitions"]
    assert row["cause"] == "uncleanable"


def test_the_log_shows_why_a_start_failed(broker):
    broker.kill()
    (broker.log_dirs[0] / "backup").mkdir()
    with pytest.raises(StartFailed):
        broker.start()
    assert "backup" in findings(broker, "ls")["broker-failed"]
