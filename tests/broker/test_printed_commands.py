"""Run the commands that `plan`, `explain` and `compaction` print, and measure what they do."""

import shutil
from collections import Counter

import pytest

from tests.broker.checkpoints import base_offsets, checkpointed
from tests.broker.cluster import running_broker
from tests.broker.jars import KAFKA_4
from tests.broker.log_shapes import four_segments, segment_for_each
from tests.broker.messages import Topic, any_timestamp, numbered, segment_bytes
from tests.broker.shell import Shell, commands_in, missing, stated_loss
from tests.broker.waiting import now_ms, wait_for
from tests.support.encoder import T0, batch
from tests.support.logdir import DAY, HOUR, LogDir, set_mtime
from tests.support.product import ask_about, output_of, segments

SETTINGS = {
    "log.segment.delete.delay.ms": HOUR,
    "log.cleaner.backoff.ms": 200,
    "transaction.max.timeout.ms": 2 * HOUR,
}
COMPACTED = segment_bytes(KAFKA_4, 300) | {"cleanup.policy": "compact"}


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with running_broker(KAFKA_4, tmp_path_factory.mktemp("commands"), SETTINGS, sasl=True) as broker:
        yield broker


@pytest.fixture(scope="module")
def shell(broker):
    return Shell(broker)


def fill(client, topic, timestamps, config=None):
    segment_for_each(client, KAFKA_4, topic, timestamps, any_timestamp(KAFKA_4) | (config or {}))


def files_of(broker, pattern):
    return {file: file.stat() for file in broker.log_dirs[0].glob(pattern)}


def await_retention(broker):
    """Until a whole check has run, and what it deleted has left the disk."""
    broker.await_whole_check()
    wait_for(lambda: not any(broker.log_dirs[0].glob("freed-*/*.deleted")), "the deleted files to go")


def freed(before):
    """The apparent bytes of the log files that are gone, and the allocated bytes of all that are."""
    gone = {file: status for file, status in before.items() if not file.exists()}
    logs = [status for file, status in gone.items() if file.suffix == ".log"]
    return sum(status.st_size for status in logs), sum(512 * status.st_blocks for status in gone.values())


def offsets_read(client, group, topic):
    return [record["offset"] for record in client.consume(group, topic, commit=False)]


@pytest.mark.parametrize(("wanted", "hurts"), [(60_000, False), (110_000, True), (10**9, True)])
def test_a_plan_frees_its_bytes_and_hurts_only_the_groups_it_names(broker, client, shell, wanted, hurts):
    prefix, now = f"freed-{wanted}", now_ms()
    commits = {"read": {"done": 50, "nearly": 30}, "unread": {"behind": 13, "further": 4, "level": 50}}
    for name in ("read", "unread", "alone"):
        fill(client, f"{prefix}-{name}", [now] * 4 + [now + HOUR])  # no retention.ms takes the last
    readers = [
        (f"{prefix}-{g}", f"{prefix}-{name}", at) for name in commits for g, at in commits[name].items()
    ]
    for group, topic, offset in readers:
        client.commit(group, topic, offset)
    broker.await_checkpoint("replication-offset-checkpoint")
    question = "plan", "--free", wanted, "--topic", f"{prefix}-*"

    answer, (command,) = ask_about(broker, *question), shell.printed_by(*question)
    steps, before = answer["steps"], files_of(broker, f"{prefix}-*/*")
    shell.run(command)
    await_retention(broker)

    apparent, allocated = freed(before)
    print(f"{len(steps)} steps freed {apparent} bytes of data, {allocated} on disk")
    assert apparent == sum(step["bytes"] for step in steps)
    assert allocated >= answer["plans"][0]["freed_bytes"] >= apparent  # indexes and snapshots go too
    assert answer["reached"] == (allocated >= wanted)
    named = sum((Counter({v["group"]: v["offsets"] for v in step["victims"]}) for step in steps), Counter())
    for step in steps:
        assert list(range(client.offsets_of(step["topic"]).start)) == stated_loss(step)
    missed = {group: 50 - at - len(offsets_read(client, group, topic)) for group, topic, at in readers}
    assert named == +Counter(missed)
    assert bool(named) == hurts


def test_explains_command_frees_what_a_future_timestamp_held(broker, client, shell):
    topic, now = "freed-future", now_ms()
    old, future = now - 2 * HOUR, now + 400 * DAY
    fill(client, topic, [future, old, future, future, old, old, now, now], {"retention.ms": HOUR})
    broker.await_checkpoint("replication-offset-checkpoint")
    await_retention(broker)
    before = files_of(broker, f"{topic}-0/*")

    (row,) = ask_about(broker, "explain", "--topic", topic)["partitions"]
    (command,) = shell.printed_by("explain", "--topic", topic)
    shell.run(command)
    await_retention(broker)

    assert row["cause"] == "future-timestamp"
    assert base_offsets(broker.partition_dir(topic)) == [60, 70]
    assert missing(range(80), offsets_read(client, "future-reader", topic)) == stated_loss(row)
    assert freed(before)[0] == row["delete_records_frees_bytes"]


def cleaned_to(broker, topic):
    return checkpointed(broker.partition_dir(topic), "cleaner-offset-checkpoint") or 0


def test_the_printed_ratio_brings_on_a_cleaning(broker, client, shell):
    client.create_topics(Topic("ratio", COMPACTED | {"min.cleanable.dirty.ratio": 0}))
    for first in range(8):
        client.produce("ratio", numbered(1, first=first, size=150))
    wait_for(lambda: cleaned_to(broker, "ratio") == 7, "the first cleanings")
    client.alter_topics({"ratio": {"min.cleanable.dirty.ratio": 0.5}})
    broker.await_check()  # the log takes a setting just after the broker reports it
    for first in range(2):
        client.produce("ratio", numbered(1, first=first, size=150))
    broker.await_checkpoint("replication-offset-checkpoint")

    (row,) = ask_about(broker, "compaction", "--topic", "ratio")["partitions"]
    (command,) = shell.printed_by("compaction", "--topic", "ratio")
    assert (row["cause"], cleaned_to(broker, "ratio")) == ("dirty-ratio", 7)
    shell.run(command)

    wait_for(lambda: cleaned_to(broker, "ratio") == 9, "the cleaning")
    assert offsets_read(client, "ratio-reader", "ratio") == list(range(1, 10))


def open_transaction(broker, client, topic, timestamp=None, **options):
    """It has written offsets 1 and 2, and the cleaner waits for it. No key is written twice."""
    client.create_topics(Topic(topic, COMPACTED | {"min.cleanable.dirty.ratio": 0}))
    client.produce(topic, numbered(1, size=150))
    transaction = client.begin(topic, **options)
    transaction.produce(topic, numbered(2, timestamp, first=1, size=75))
    for first in range(3, 6):
        client.produce(topic, numbered(1, first=first, size=150))
    wait_for(lambda: cleaned_to(broker, topic) == 1, "a cleaning up to the transaction")
    broker.await_checkpoint("replication-offset-checkpoint")
    return transaction


def let_time_pass(broker, topic, duration_ms):
    for file in broker.partition_dir(topic).glob("*.log"):
        set_mtime(file, now_ms() - duration_ms)


def committed_offsets(client, topic):
    config = {"isolation.level": "read_committed"}
    return [record["offset"] for record in client.consume(topic, topic, commit=False, config=config)]


@pytest.mark.parametrize(("topic", "idle_ms"), [("backfill", 0), ("long-timeout", HOUR)])
def test_a_live_transaction_is_not_aborted(broker, client, topic, idle_ms):
    """Without --broker-config, the limit on timeouts is taken to be Kafka's default of 15 minutes."""
    transaction = open_transaction(broker, client, topic, now_ms() - 30 * DAY, timeout_ms=2 * HOUR)
    let_time_pass(broker, topic, idle_ms)

    (row,) = segments("compaction", *broker.log_dirs, "--topic", topic)["partitions"]
    printed = commands_in(output_of("explain", *broker.log_dirs, "--topic", topic, "--all"))
    transaction.commit()
    client.await_markers(topic)

    assert (row["cause"], row["command"], printed) == ("open-transaction", None, [])
    assert committed_offsets(client, topic) == list(range(6))


def test_the_printed_abort_loses_only_the_hanging_transaction(broker, client, shell):
    topic = "hanging"
    open_transaction(broker, client, topic)
    broker.stop()
    shutil.rmtree(broker.partition_dir("__transaction_state"))  # so the coordinator forgets it
    let_time_pass(broker, topic, 3 * HOUR)
    broker.start()
    broker.await_checkpoint("replication-offset-checkpoint")
    before = offsets_read(client, "hanging-reader", topic)

    (row,) = ask_about(broker, "compaction", "--topic", topic)["partitions"]
    (command,) = shell.printed_by("compaction", "--topic", topic)
    assert shell.printed_by("explain", "--topic", topic) == [command]
    assert row["cause"] == "hanging-transaction"
    assert row["transaction"]["first_offset"] == client.offsets_of(topic).stable == 1
    shell.run(command)

    client.await_markers(topic)
    assert missing(before, committed_offsets(client, topic)) == stated_loss(row) == [1, 2]
    wait_for(lambda: cleaned_to(broker, topic) >= 4, "a cleaning past the transaction")
    assert missing(before, offsets_read(client, "hanging-reader", topic)) == stated_loss(row)
    assert "no longer has a transaction open" in shell.refusal(command)


def test_kafka_accepts_the_printed_describe_commands(client, shell, tmp_path, monkeypatch):
    """One healthy broker has neither trouble, so a made-up directory asks for the commands."""
    monkeypatch.setenv("COMMAND_CONFIG", "client.properties")  # that directory shows no SASL listener
    client.create_topics(Topic("stuck"), Topic("overdue", {"retention.ms": 123_456}))
    logs = LogDir(tmp_path / "logs", written_at=T0 + DAY)
    for topic, high_watermark in (("stuck", 0), ("overdue", 2)):
        partition = logs.partition(topic, config={"retention.ms": HOUR}, high_watermark=high_watermark)
        partition.segment(batch(), mtime=T0)
        partition.segment(batch(), mtime=T0)
    logs.write()
    for name in ("meta.properties", ".lock"):
        set_mtime(logs.path / name, T0)

    replicas, configs = commands_in(output_of("explain", logs.path, "--now", T0 + DAY, "--all"))

    assert "Isr: 1" in shell.run(replicas)
    assert "retention.ms=123456 " in shell.run(configs)


def test_a_stopped_brokers_leftovers_can_be_removed(broker, client, shell):
    four_segments(client, KAFKA_4, "left-files")
    four_segments(client, KAFKA_4, "left-folder")
    client.delete_records({("left-files", 0): 12})
    client.delete_topics("left-folder")
    broker.await_topic_deletion("left-folder")
    wait_for(lambda: base_offsets(broker.partition_dir("left-files")) == [12, 18], "the renames")
    broker.stop()
    try:
        before = files_of(broker, "left-*/*")
        question = "plan", "--free", "1GiB", "--topic", "left-*"
        steps = [step for step in ask_about(broker, *question)["steps"] if not step["log_start_offset_after"]]
        for command in shell.printed_by(*question)[: len(steps)]:
            shell.run(command)
        gone = [status for file, status in before.items() if not file.exists()]
    finally:
        broker.start()

    assert [step["kind"] for step in steps] == ["delete-dir", "deleted"]
    assert [stated_loss(step) for step in steps] == [list(range(24)), list(range(12))]
    assert sum(status.st_size for status in gone) == sum(step["bytes"] for step in steps)
    assert sum(512 * status.st_blocks for status in gone) == sum(step["allocated_bytes"] for step in steps)
    assert offsets_read(client, "left-reader", "left-files") == list(range(12, 24))


@pytest.mark.parametrize("is_crash", [False, True])
def test_a_stopped_brokers_oldest_segments_can_go_by_hand(broker, client, shell, is_crash):
    topic = f"by-hand-{is_crash}"
    now = now_ms()
    # The second segment holds the third, which has expired.
    fill(client, topic, [now, now + DAY, now - 30 * DAY, now])
    client.commit(topic, topic, 13)
    broker.await_checkpoint("replication-offset-checkpoint")
    (broker.kill if is_crash else broker.stop)()
    try:
        before = files_of(broker, f"{topic}-0/*")
        question = "plan", "--stopped", "--free", 30_000, "--topic", topic
        (step,) = ask_about(broker, *question)["steps"]
        for command in shell.printed_by(*question):
            shell.run(command)
        apparent, allocated = freed(before)
    finally:
        broker.start()

    assert apparent == step["bytes"]
    assert allocated >= step["allocated_bytes"]
    broker.await_whole_check()
    left = offsets_read(client, topic, topic)
    assert missing(range(40), left) == stated_loss(step) == list(range(30))
    victims = step["advice"]["loss"]["victims"]
    assert victims == [{"group": topic, "offsets": len(missing(range(13, 40), left))}]


def test_segments_are_not_removed_by_hand_under_a_running_broker(broker, client, shell):
    fill(client, "running", [now_ms()] * 3)
    broker.await_checkpoint("replication-offset-checkpoint")
    question = "plan", "--stopped", "--free", 1, "--topic", "running"

    answer = ask_about(broker, *question)

    (step,) = answer["withheld"]
    unmet = [p["statement"] for p in step["advice"]["preconditions"] if not p["holds"]]
    assert (answer["steps"], shell.printed_by(*question), unmet) == ([], [], ["the broker is stopped"])
