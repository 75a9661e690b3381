"""Restart real consumers under each auto.offset.reset, and count what they skip."""

import pytest

from tests.broker.checkpoints import base_offsets
from tests.broker.cluster import running_broker
from tests.broker.jars import KAFKA_4
from tests.broker.java_client import KafkaError
from tests.broker.log_shapes import four_segments
from tests.broker.shell import Shell
from tests.broker.waiting import now_ms, wait_for
from tests.support.product import ask_about

SETTINGS = {"group.consumer.heartbeat.interval.ms": 200, "group.consumer.min.heartbeat.interval.ms": 200}
PROTOCOLS = ("classic", "consumer")
START, END = 14, 24


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with running_broker(KAFKA_4, tmp_path_factory.mktemp("consumers"), SETTINGS) as broker:
        yield broker


@pytest.fixture(scope="module")
def shell(broker):
    return Shell(broker)


def settle(broker):
    broker.await_checkpoint("replication-offset-checkpoint")
    broker.await_checkpoint("log-start-offset-checkpoint")


def stop_at(client, group, topic, protocol, offset):
    """Read up to `offset` as a member. No member can commit beyond the end, so that is done for it."""
    client.consume(group, topic, limit=offset, config={"group.protocol": protocol})
    if offset > END:
        client.commit(group, topic, offset)


def restart(client, group, topic, protocol, reset):
    """The offsets that the group then reads, or the name of the exception. Nothing is committed."""
    config = {"group.protocol": protocol, "auto.offset.reset": reset}
    try:
        return [record["offset"] for record in client.consume(group, topic, commit=False, config=config)]
    except KafkaError as error:
        return error.name


def restarts(client, *who):
    return {reset: restart(client, *who, reset) for reset in ("earliest", "latest", "none")}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_restarted_consumer_skips_what_was_said(broker, client, protocol):
    topic = f"skips-{protocol}"
    four_segments(client, KAFKA_4, topic)
    commits = {f"{topic}-at-{offset}": offset for offset in (4, START - 1, START, 20, END, END + 6)}
    for group, offset in commits.items():
        stop_at(client, group, topic, protocol, offset)
    client.delete_records({(topic, 0): START})
    settle(broker)

    said = {row["group"]: row for row in ask_about(broker, "groups", "--topic", topic)["positions"]}

    assert {group: row["committed_offset"] for group, row in said.items()} == commits
    assert {client.groups()[group]["type"].lower() for group in commits} == {f"{protocol}/empty"}
    for group, commit in commits.items():
        row, read = said[group], restarts(client, group, topic, protocol)
        unread = set(range(commit, END))
        assert row["skips"] == {reset: len(unread - set(read[reset])) for reset in ("earliest", "latest")}
        assert row["lost"] == len(unread - set(read["earliest"]))
        assert row["readable"] == len(unread & set(read["earliest"]))
        assert (read["none"] == "OffsetOutOfRangeException") == (row["status"] in ("lost", "ahead")), group
        if row["status"] == "ahead":
            assert (read["earliest"], read["latest"]) == (list(range(row["log_start_offset"], END)), [])
        elif row["status"] != "lost":
            assert read["none"] == list(range(commit, END))
    statuses = [said[group]["status"] for group in commits]
    assert statuses == ["lost", "lost", "at-risk", "at-risk", "caught-up", "ahead"]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_group_with_no_commit_gets_the_backlog_after_the_printed_reset(broker, client, shell, protocol):
    topic, group = f"backlog-{protocol}", f"newcomer-{protocol}"
    four_segments(client, KAFKA_4, topic)
    client.delete_records({(topic, 0): START})
    settle(broker)
    question = "groups", "--group", group, "--topic", topic

    (row,) = ask_about(broker, *question)["uncommitted"]
    (reset,) = shell.printed_by(*question)

    backlog = list(range(START, END))
    read = restarts(client, group, topic, protocol)
    assert read == {"earliest": backlog, "latest": [], "none": "NoOffsetForPartitionException"}
    assert (row["log_start_offset"], row["readable"]) == (START, len(backlog))
    assert row["skips"] == {"earliest": 0, "latest": len(backlog)}
    shell.run(reset)
    assert restarts(client, group, topic, protocol) == dict.fromkeys(read, backlog)


@pytest.mark.parametrize(
    ("protocol", "group"),
    [("classic", '-it\'s $HOME; "late" `id`'), ("consumer", "two\nlines")],
    ids=PROTOCOLS,
)
def test_the_printed_reset_brings_a_group_back_into_range(broker, client, shell, protocol, group):
    topic = f"reset-{protocol}"
    four_segments(client, KAFKA_4, topic)
    stop_at(client, group, topic, protocol, 4)
    client.delete_records({(topic, 0): START})
    settle(broker)
    assert restart(client, group, topic, protocol, "none") == "OffsetOutOfRangeException"

    (reset,) = shell.printed_by("groups", "--topic", topic)
    shell.run(reset)

    assert restart(client, group, topic, protocol, "none") == list(range(START, END))
    (row,) = ask_about(broker, "groups", "--topic", topic)["positions"]
    assert (row["committed_offset"], row["skips"]) == (START, {"earliest": 0, "latest": 0})
    client.commit(group, topic, END)
    assert f"has since committed offset {END}" in shell.refusal(reset)


def test_a_group_loses_data_at_its_deadline_unless_the_printed_retention_is_set(broker, client, shell):
    written_ms = now_ms() - 10_000  # or the group would count as keeping up
    for topic in ("deadline-met", "deadline-moved"):
        four_segments(client, KAFKA_4, topic, timestamp=written_ms)
        client.commit(f"slow-{topic}", topic, 8)
    settle(broker)
    retention = {"retention.ms": now_ms() - written_ms + 30_000}  # time enough for two JVMs on a busy machine
    client.alter_topics({"deadline-met": retention, "deadline-moved": retention})

    (row,) = ask_about(broker, "groups", "--topic", "deadline-met")["positions"]
    (extend,) = shell.printed_by("groups", "--topic", "deadline-moved")
    shell.run(extend)

    first, *_ = wait_for(lambda: broker.log.events("deletion", directory="deadline-met-0"), "the deadline")
    broker.await_check()
    broker.await_check()
    assert first.at_ms >= row["loses_at_ms"] == written_ms + retention["retention.ms"] + 1
    assert not [
        start for start, end in broker.log.checks() if row["loses_at_ms"] <= start <= end < first.at_ms
    ]
    assert restart(client, "slow-deadline-met", "deadline-met", "classic", "earliest") == []
    assert restart(client, "slow-deadline-moved", "deadline-moved", "classic", "none") == list(range(8, END))
    assert base_offsets(broker.partition_dir("deadline-moved")) == [0, 6, 12, 18]
