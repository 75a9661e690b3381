"""Run a plan for three brokers as it is printed, and measure what it does on each of them."""

import pytest

from tests.broker.checkpoints import base_offsets, checkpointed
from tests.broker.cluster import running_cluster
from tests.broker.jars import KAFKA_4
from tests.broker.java_client import JavaClient
from tests.broker.messages import Topic, any_timestamp, numbered, segment_bytes
from tests.broker.shell import Shell, commands_in
from tests.broker.waiting import now_ms, wait_for
from tests.support.logdir import DAY, HOUR, SECOND
from tests.support.product import output_of, segments

SETTINGS = {
    "log.segment.delete.delay.ms": 100,
    "replica.fetch.wait.max.ms": 100,
    "broker.session.timeout.ms": 120_000,
}
ONE_BATCH_A_SEGMENT = segment_bytes(KAFKA_4, 150_000) | any_timestamp(KAFKA_4)


@pytest.fixture(scope="module")
def brokers(tmp_path_factory):
    homes = [tmp_path_factory.mktemp("plan") for _ in range(3)]
    with running_cluster(KAFKA_4, homes, SETTINGS, log_dirs=("disk-1", "disk-2")) as brokers:
        yield brokers


@pytest.fixture(scope="module")
def client(brokers):
    with JavaClient(*brokers) as client:
        yield client


@pytest.fixture(scope="module")
def shell(brokers):
    return Shell(brokers[0])


def fill(client, topic, timestamps, partition=0):
    """A segment of ten records, and about 100 kB, for each timestamp."""
    for number, timestamp in enumerate(timestamps):
        client.produce(topic, numbered(10, timestamp, 10 * number, size=10_000), partition)


def await_replicas(brokers, client, topic):
    """Until every replica is in sync, and has written down the high watermark that its leader reports."""

    def is_checkpointed(number, partition):
        end = client.offsets_of(topic, number).end
        folders = [folder for broker in brokers for folder in paths(broker, f"{topic}-{number}")]
        marks = [checkpointed(folder, "replication-offset-checkpoint") for folder in folders]
        return marks == [end] * len(partition["isr"])

    def are_checkpointed():
        return all(is_checkpointed(*each) for each in enumerate(client.topics()[topic]["partitions"]))

    wait_for(are_checkpointed, f"the high watermarks of {topic}")


def plan(brokers, *options):
    """The answer, and the commands on the screen."""
    question = "plan", *(log_dir for broker in brokers for log_dir in broker.log_dirs), *options
    return segments(*question), commands_in(output_of(*question))


def settings_of(brokers):
    """A move between brokers needs them."""
    return [word for broker in brokers for word in ("--broker-config", broker.properties)]


def paths(broker, pattern):
    return [path for log_dir in broker.log_dirs for path in log_dir.glob(pattern)]


def files_of(broker, pattern):
    return {file: file.stat() for file in paths(broker, pattern)}


def await_freed(brokers, starts):
    """Until each replica has removed what lies below {(topic, partition): offset}, and has checked again."""

    def is_freed():
        return all(
            min(base_offsets(folder), default=-1) >= start
            for (topic, number), start in starts.items()
            for broker in brokers
            for folder in paths(broker, f"{topic}-{number}")
        )

    wait_for(is_freed, "the deletions")
    for broker in brokers:
        broker.await_whole_check()
    wait_for(lambda: not any(paths(broker, "*/*.deleted") for broker in brokers), "the files to go")


def log_starts(client, partitions):
    return {partition: offsets.start for partition, offsets in client.offsets(list(partitions)).items()}


def stated_log_starts(answer):
    """A later step for a partition goes further than an earlier one."""
    return {(step["topic"], step["partition"]): step["log_start_offset_after"] for step in answer["steps"]}


def retention_settings(client, topics):
    return {name: config["retention.ms"] for name, config in client.topic_configs(topics).items()}


def records_of(client, topic):
    records = client.consume(f"{topic}-checker", topic, commit=False)
    return sorted(records, key=lambda record: (record["partition"], record["offset"]))


def test_a_plan_frees_what_it_says_on_every_broker_and_spares_a_protected_topic(brokers, client, shell):
    topics = [
        Topic("cut-busy", ONE_BATCH_A_SEGMENT, partitions=2, replicas=(1, 2, 3)),
        Topic("cut-idle", ONE_BATCH_A_SEGMENT | {"retention.ms": 3 * DAY}, replicas=(2, 3)),
        Topic("cut-inheriting", ONE_BATCH_A_SEGMENT, replicas=(3, 1)),
        Topic("cut-protected", ONE_BATCH_A_SEGMENT, replicas=(1, 2, 3)),
    ]
    names, now = [topic.name for topic in topics], now_ms()
    client.create_topics(*topics)
    for number in range(2):
        fill(client, "cut-busy", [now - 5 * HOUR, now - 4 * HOUR, now, now], number)
    fill(client, "cut-idle", [now - 5 * HOUR, now - 3 * HOUR])
    fill(client, "cut-inheriting", [now - 3 * HOUR])
    fill(client, "cut-protected", [now - DAY] * 3)
    for name in names:
        await_replicas(brokers, client, name)
    settings, before = retention_settings(client, names), [files_of(b, "cut-*/*") for b in brokers]
    starts = {("cut-busy", 0): 20, ("cut-busy", 1): 20, ("cut-idle", 0): 20, ("cut-inheriting", 0): 10}

    wishes = "--free", "1GiB", "--topic", "cut-*", "--protect", "*-protected", "--keep", "1h"
    answer, (deleting, *changes) = plan(brokers, *wishes)
    assert stated_log_starts(answer) == starts
    lowering, restoring = changes[::2], changes[1::2]
    for command in deleting, *lowering:
        shell.run(command)
    await_freed(brokers, starts)
    lowered = retention_settings(client, names)
    for command in restoring:
        shell.run(command)

    assert [name for name in names if lowered[name] != settings[name]] == ["cut-idle", "cut-inheriting"]
    wait_for(lambda: retention_settings(client, names) == settings, "the settings to be as they were")
    assert log_starts(client, starts) == starts
    promised = {row["broker_id"]: row["freed_bytes"] for row in answer["plans"]}
    for broker, files in zip(brokers, before, strict=True):
        gone = {file: status for file, status in files.items() if not file.exists()}
        data_bytes = sum(status.st_size for file, status in gone.items() if file.suffix == ".log")
        allocated_bytes = sum(512 * status.st_blocks for status in gone.values())
        print(f"broker {broker.node_id}: {promised[broker.node_id]} bytes promised, {allocated_bytes} freed")
        assert data_bytes == sum(s["bytes"] for s in answer["steps"] if s["broker_id"] == broker.node_id)
        assert allocated_bytes >= promised[broker.node_id] >= data_bytes
        assert base_offsets(broker.partition_dir("cut-protected")) == [0, 10, 20]
    assert len(records_of(client, "cut-protected")) == 30


def test_a_lower_retention_loses_what_it_states_in_the_partitions_that_it_is_not_for(brokers, client, shell):
    """It is for partition 0. Partition 1 reaches the age a little later, and a cut uncovers partition 2."""
    client.create_topics(Topic("lowered", ONE_BATCH_A_SEGMENT, partitions=3, replicas=(1, 2, 3)))
    idle_since, future = now_ms() - 3 * HOUR, now_ms() + DAY
    stamps = [idle_since], [idle_since + 5 * SECOND], [future, idle_since]
    for number, timestamps in enumerate(stamps):
        fill(client, "lowered", timestamps, number)
    for number, offset in enumerate((10, 4, 13)):
        client.commit("late", "lowered", offset, number)
    await_replicas(brokers, client, "lowered")
    for broker in brokers:
        broker.await_checkpoint("replication-offset-checkpoint")

    answer, (deleting, lowering, restoring) = plan(brokers, "--free", 300_000, "--topic", "lowered")
    starts = stated_log_starts(answer)
    shell.run(deleting)
    shell.run(lowering)
    await_freed(brokers, starts)
    shell.run(restoring)

    loss = answer["commands"][1]["advice"]["loss"]
    assert [step["bytes"] for step in answer["steps"] if step["partition"] == 1] == [0, 0, 0]
    assert (
        log_starts(client, starts) == starts == {("lowered", 0): 10, ("lowered", 1): 10, ("lowered", 2): 20}
    )
    assert "up to 40 offsets" in loss["summary"]
    assert loss["victims"] == [{"group": "late", "offsets": 13}]
    assert client.consume("late", "lowered", commit=False) == []


def test_a_lower_retention_is_withheld_if_a_partition_lies_on_a_broker_that_was_not_read(brokers, client):
    client.create_topics(Topic("spread", partitions=2))
    client.reassign("spread", [2], partition=1)
    wait_for(lambda: client.topics()["spread"]["partitions"][1]["isr"] == [2], "the reassignment")
    for number in range(2):
        fill(client, "spread", [now_ms() - 3 * HOUR], number)
    await_replicas(brokers, client, "spread")

    alone, (printed,) = plan(brokers[:1], "--free", 1, "--topic", "spread")
    together, _ = plan(brokers[:2], "--free", 1, "--topic", "spread")

    (withheld,) = alone["withheld"]
    unmet = [each["statement"] for each in withheld["advice"]["preconditions"] if not each["holds"]]
    assert (alone["steps"], unmet) == ([], ["every partition of the topic was seen"])
    assert "kafka-topics.sh" in printed
    assert stated_log_starts(together) == {("spread", 0): 10, ("spread", 1): 10}


def test_a_move_to_another_broker_frees_what_it_says_and_loses_no_record(brokers, client, shell):
    client.create_topics(Topic("moved", ONE_BATCH_A_SEGMENT, partitions=2, replicas=(1, 2)))
    for number in range(2):
        fill(client, "moved", [now_ms() - 2 * HOUR, now_ms() - HOUR, now_ms()], number)
    await_replicas(brokers, client, "moved")
    records, before = records_of(client, "moved"), files_of(brokers[0], "moved-*/*")

    wishes = "--free", 500_000, "--topic", "moved", "--broker", 1, "--disk-size", "1GiB"
    answer, (command,) = plan(brokers, *wishes, *settings_of(brokers))
    assert [(step["kind"], step["broker_id"]) for step in answer["steps"]] == [("move", 1)] * 2
    client.alter_broker(3, {"log.retention.ms": 3 * HOUR})
    assert "Broker 3 gives topics retention.ms=10800000" in shell.refusal(command)
    client.alter_broker(3, {"log.retention.ms": None})
    shell.run(command)
    wait_for(lambda: not paths(brokers[0], "moved-*"), "the replicas to leave broker 1")

    assert sum(512 * status.st_blocks for status in before.values()) >= answer["plans"][0]["freed_bytes"]
    for row in answer["commands"][0]["reassignment"]["partitions"]:
        assert row["replicas"] == [3, 2]
        assert str(brokers[2].partition_dir("moved", row["partition"]).parent) == row["log_dirs"][0]
    assert len(records) == 60
    assert records_of(client, "moved") == records
    assert "are 3,2, and were 1,2" in shell.refusal(command)


def test_a_move_to_another_disk_frees_the_full_one_and_loses_no_record(brokers, client, shell):
    broker = brokers[1]
    full, roomy = broker.log_dirs
    client.create_topics(Topic("heavy", partitions=2, replicas=(2,)))
    for number in range(2):
        client.move("heavy", 2, full, number)
        wait_for((full / f"heavy-{number}").exists, "the partition to be on the first disk")
        fill(client, "heavy", [now_ms()] * 50, number)
    await_replicas(brokers, client, "heavy")
    records = records_of(client, "heavy")

    wishes = "--free", 1, "--topic", "heavy", "--disk-size", "11MiB"

    def moves():
        return [step for step in plan([broker], *wishes)[0]["steps"] if step["kind"] == "move"]

    client.alter_broker(2, {"cordoned.log.dirs": str(roomy)})
    wait_for(lambda: not moves(), "the plan to spare the cordoned disk")
    client.alter_broker(2, {"cordoned.log.dirs": None})
    wait_for(moves, "the cordon to be lifted")

    answer, (command,) = plan([broker], *wishes)
    (step,) = answer["steps"]
    assert step["kind"] == "move"
    shell.run(command)
    name = f"heavy-{step['partition']}"
    wait_for(lambda: not any(full.glob(f"{name}*")), "the partition to leave the first disk")

    assert sum(file.stat().st_size for file in (roomy / name).glob("*.log")) == step["bytes"]
    assert len(records) == 1000
    assert records_of(client, "heavy") == records


def test_no_replica_is_moved_to_a_broker_whose_own_retention_would_delete_it(brokers, client):
    client.alter_broker(3, {"log.retention.ms": HOUR})
    client.create_topics(Topic("inheriting"))
    fill(client, "inheriting", [now_ms() - 2 * HOUR])
    await_replicas(brokers, client, "inheriting")

    wishes = "--free", 1, "--topic", "inheriting", "--broker", 1, "--disk-size", "1GiB", "--keep", "1d"
    to_second, _ = plan(brokers[:2], *wishes, *settings_of(brokers[:2]))
    to_third, _ = plan(brokers[::2], *wishes, *settings_of(brokers[::2]))

    assert ([step["kind"] for step in to_second["steps"]], to_third["steps"]) == (["move"], [])
    client.reassign("inheriting", [3])
    wait_for(lambda: client.offsets_of("inheriting").start == 10, "such a move to lose the records")
