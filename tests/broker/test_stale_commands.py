"""Paste printed commands late, twice, and after the state has changed.

The tests that run an abort, a move, a reset, a format, a rebuild or a repair paste those again themselves.
"""

import pytest

from tests.broker.checkpoints import base_offsets
from tests.broker.cluster import running_broker
from tests.broker.jars import KAFKA_2, KAFKA_4
from tests.broker.java_client import JavaClient, KafkaError
from tests.broker.log_shapes import four_segments, segment_for_each
from tests.broker.shell import Shell
from tests.broker.waiting import now_ms, wait_for
from tests.support.logdir import DAY, HOUR

MONTH, YEAR = 30 * DAY, 365 * DAY


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    settings = {"log.segment.delete.delay.ms": HOUR}
    with running_broker(KAFKA_4, tmp_path_factory.mktemp("stale"), settings) as broker:
        yield broker


@pytest.fixture(scope="module")
def shell(broker):
    return Shell(broker)


def fill(broker, client, topic, timestamps):
    segment_for_each(client, broker.version, topic, timestamps, {"retention.ms": MONTH})
    broker.await_checkpoint("replication-offset-checkpoint")


def make_again(broker, client, topic, timestamps):
    def is_name_free():
        """ZooKeeper keeps it for a moment after the brokers have forgotten the topic."""
        try:
            fill(broker, client, topic, timestamps)
        except KafkaError as error:
            assert error.name == "TopicExistsException"
            return False
        return True

    folder = broker.partition_dir(topic)
    client.delete_topics(topic)
    wait_for(lambda: not folder.exists(), "the deletion")
    wait_for(is_name_free, "the new topic")


def retention_of(client, topic):
    return int(client.topic_configs([topic])[topic]["retention.ms"]["value"])


def cut_twice_and_then_a_new_topic(broker, client, shell):
    """What the command says to the new topic."""
    fill(broker, client, "parcels", [now_ms() - 5 * DAY, now_ms()])
    (cut,) = shell.printed_by("plan", "--free", 1, "--topic", "parcels")
    for _ in range(2):
        shell.run(cut)
        assert client.offsets_of("parcels").start == 10
    make_again(broker, client, "parcels", [now_ms()] * 2)
    refusal = shell.refusal(cut)
    assert client.offsets_of("parcels").start == 0
    return refusal


def test_a_cut_spares_a_topic_that_was_made_again(broker, client, shell):
    assert "is not the one that was read" in cut_twice_and_then_a_new_topic(broker, client, shell)


@pytest.mark.parametrize("sasl", [False, True])
def test_without_topic_ids_the_records_times_tell(tmp_path, sasl):
    settings = {"inter.broker.protocol.version": "2.7", "log.message.format.version": "2.7"}
    with running_broker(KAFKA_2, tmp_path, settings, sasl=sasl) as broker, JavaClient(broker) as client:
        assert "their times differ" in cut_twice_and_then_a_new_topic(broker, client, Shell(broker))


def test_a_lowering_and_its_restoring_leave_a_later_setting_alone(broker, client, shell):
    fill(broker, client, "permits", [now_ms() - 5 * DAY])
    lowering, restoring = shell.printed_by("plan", "--free", 1, "--topic", "permits")

    client.alter_topics({"permits": {"retention.ms": YEAR}})
    for command in (lowering, restoring):
        assert f"is {YEAR}, and this command expects" in shell.refusal(command)
    assert (retention_of(client, "permits"), client.offsets_of("permits").start) == (YEAR, 0)

    client.alter_topics({"permits": {"retention.ms": MONTH}})
    shell.run(lowering)
    wait_for(lambda: client.offsets_of("permits").start == 10, "the deletion")
    assert "this command expects" in shell.refusal(lowering)


def test_a_second_plan_restores_the_lasting_value(broker, client, shell):
    fill(broker, client, "readings", [now_ms() - 3 * DAY])
    client.alter_topics({"readings": {"retention.ms": 8 * DAY}})  # as a first plan would
    lowering, restoring = shell.printed_by("plan", "--free", 1, "--topic", "readings")

    shell.run(lowering)
    shell.run(restoring)

    wait_for(lambda: retention_of(client, "readings") == MONTH, "the lasting value")


def test_more_time_for_a_group_does_not_undo_a_longer_retention(broker, client, shell):
    fill(broker, client, "slow", [now_ms() - MONTH + HOUR])
    client.commit("slow", "slow", 1)
    broker.await_checkpoint("replication-offset-checkpoint")
    (extend,) = shell.printed_by("groups", "--topic", "slow")

    client.alter_topics({"slow": {"retention.ms": YEAR}})

    assert "would keep less" in shell.refusal(extend)
    assert retention_of(client, "slow") == YEAR


def test_no_file_is_removed_once_the_broker_has_started_again(broker, client, shell):
    fill(broker, client, "by-hand", [now_ms()] * 3)
    for topic in ("by-files", "by-folder"):
        four_segments(client, KAFKA_4, topic)
    client.delete_records({("by-files", 0): 12})
    client.delete_topics("by-folder")
    broker.await_topic_deletion("by-folder")
    wait_for(lambda: base_offsets(broker.partition_dir("by-files")) == [12, 18], "the renames")
    broker.stop()
    commands = shell.printed_by("plan", "--stopped", "--free", "1GiB", "--topic", "by-*")
    assert all(any(kind in command for command in commands) for kind in ("rm -r", "find", "xargs rm"))

    broker.start()
    assert all("is running" in shell.refusal(command) for command in commands)
    broker.kill()
    assert all("has run since" in shell.refusal(command) for command in commands)

    assert base_offsets(broker.partition_dir("by-hand")) == [0, 10, 20]
