"""What Kafka 3.6 does differently when it starts, and when it is given a dynamic setting."""

import pytest

from tests.broker import tools
from tests.broker.cluster import free_port, running_broker
from tests.broker.jars import KAFKA_3_6
from tests.broker.java_client import JavaClient
from tests.broker.messages import Topic, numbered
from tests.broker.server import StartFailed
from tests.broker.start.lab import verify
from tests.broker.waiting import now_ms, wait_for
from tests.support.damage import garble
from tests.support.logdir import DAY
from tests.support.product import ask_about


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with running_broker(KAFKA_3_6, tmp_path_factory.mktemp("older"), {"log.retention.hours": 720}) as running:
        yield running


def test_a_dynamic_setting_brings_back_seven_days(broker):
    def due_at_once():
        answer = ask_about(broker, "predict", "--topic", "old")
        return [row["due_at_ms"] == answer["now_ms"] for row in answer["deletions"]]

    with JavaClient(broker) as client:
        client.create_topics(Topic("old"))
        client.produce("old", numbered(3, timestamp=now_ms() - 10 * DAY))
        assert due_at_once() == [False]
        client.alter_broker(1, {"log.segment.bytes": 1 << 29})
        wait_for(lambda: client.offsets_of("old").start == 3, "retention to delete the segment")
        client.produce("old", numbered(3, timestamp=now_ms() - DAY))
    answer = ask_about(broker, "ls", "--topic", "old")
    assert answer["partitions"][0]["config"]["retention.ms"]["value"] == str(7 * DAY)


def test_other_voters_stop_it_and_a_damaged_quorum_state_does_not(broker):
    broker.stop()
    voters = broker.settings["controller.quorum.voters"]
    broker.settings["controller.quorum.voters"] = f"{voters},2@127.0.0.1:{free_port()}"
    with pytest.raises(StartFailed):
        broker.start()
    assert "is different from the voter set" in broker.log.text()
    answer = verify("--broker-config", broker.properties)
    assert [blocker["code"] for blocker in answer["blockers"]] == ["wrong-voters"]

    broker.settings["controller.quorum.voters"] = voters
    garble(broker.log_dirs[0] / "__cluster_metadata-0/quorum-state")
    assert verify(*broker.log_dirs)["will_start"] is True
    broker.start()


def test_its_formatter_passes_over_another_cluster_id(broker):
    before = (broker.log_dirs[0] / "meta.properties").read_text()
    options = "format", "--ignore-formatted", "-t", "YW5vdGhlci1jbHVzdGVyLQ", "-c", broker.properties
    assert "already formatted" in tools.run(KAFKA_3_6, "kafka-storage", *options)
    assert (broker.log_dirs[0] / "meta.properties").read_text() == before
