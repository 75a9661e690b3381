"""The first screen names what a real broker is about to remove, and its command keeps that."""

import subprocess

import pytest

from logparse.sources.host import Host
from tests.broker.cluster import running_broker
from tests.broker.jars import KAFKA_4
from tests.broker.java_client import JavaClient
from tests.broker.messages import Topic, numbered, segment_bytes
from tests.broker.waiting import now_ms, wait_for
from tests.support.cli import ask
from tests.support.logdir import HOUR

SETTINGS = {"log.initial.task.delay.ms": 500, "log.segment.delete.delay.ms": 15_000}


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with running_broker(KAFKA_4, tmp_path_factory.mktemp("broker"), SETTINGS) as broker:
        yield broker


def alarms(broker):
    options = "--disk-size", "1TiB", "--broker-config", broker.properties
    findings = ask("summary", *broker.log_dirs, *options)["findings"]
    return [finding for finding in findings if finding["severity"] != "info"]


def state_after(broker, seconds):
    """If it wrote nothing more for so long."""
    host = Host(now_ms=lambda: now_ms() + 1000 * seconds)
    return ask("summary", *broker.log_dirs, host=host)["brokers"][0]["state"]


def test_what_was_just_deleted_can_be_kept_and_a_clean_stop_is_silent(broker):
    [log_dir] = broker.log_dirs
    with JavaClient(broker) as client:
        for topic in ("dropped", "shortened", "cut"):
            client.create_topics(Topic(topic, segment_bytes(KAFKA_4, 30_000)))
            for _ in range(3):
                client.produce(topic, numbered(10, now_ms() - HOUR, size=2000))
        client.commit("reader", "cut", 30)
        assert alarms(broker) == []

        client.alter_topics({"shortened": {"retention.ms": 60_000}})
        client.delete_records({("cut", 0): 20})
        client.delete_topics("dropped")
        wait_for(lambda: list(log_dir.glob("dropped-*-delete")), "the folder to be renamed")
        found = alarms(broker)
        for finding in found:
            subprocess.run(["sh", "-c", finding["remedy"]["command"]], check=True)
    assert [finding["code"] for finding in found] == ["topic-deleted", "data-cut", "data-cut"]

    wait_for(lambda: not [*log_dir.glob("*-delete"), *log_dir.glob("*/*.deleted")], "the files to go")
    kept = ask("dump", f"{log_dir}-kept", "--include-deleted")["records"]
    saved = {(record["topic"], record["offset"]) for record in kept}
    lost = {"dropped": 30, "shortened": 30, "cut": 20}
    assert saved >= {(topic, offset) for topic, count in lost.items() for offset in range(count)}
    assert alarms(broker) == []
    for finding in found:
        restoring = f"BOOTSTRAP={broker.address}; {finding['remedy']['afterwards']}"
        assert subprocess.check_output(["sh", "-c", restoring], text=True).startswith("Would restore 30 ")

    assert [state_after(broker, 30), state_after(broker, 120)] == ["running", "stalled"]
    broker.kill()
    assert state_after(broker, 21) == "crashed"
    broker.start()

    broker.stop()
    assert alarms(broker) == []
    assert ask("groups", log_dir)["coverage"] == {"seen": 2, "total": 2}
