"""Hold the answers about tiered topics against a broker that uploads, and consumers that read it back."""

import shutil
from itertools import product

import pytest

from tests.broker.checkpoints import base_offsets, checkpointed, first_epoch_offset
from tests.broker.cluster import running_broker
from tests.broker.jars import KAFKA_4
from tests.broker.java_client import KafkaError
from tests.broker.log_shapes import segment_for_each
from tests.broker.messages import any_timestamp, numbered
from tests.broker.shell import Shell
from tests.broker.tiering import tiering_settings, uploaded
from tests.broker.waiting import now_ms, wait_for
from tests.support.logdir import DAY, HOUR
from tests.support.product import ask_about, output_of

END = 40
#: From a change of settings to the deletion that it brings: time enough to ask on a busy machine.
NOTICE_MS = 5000
TIMERS = {
    "log.retention.check.interval.ms": 250,
    "log.flush.start.offset.checkpoint.interval.ms": 150,
    "replica.high.watermark.checkpoint.interval.ms": 150,
}


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    settings = tiering_settings(KAFKA_4, tmp_path_factory.mktemp("remote")) | TIMERS
    with running_broker(KAFKA_4, tmp_path_factory.mktemp("tiered"), settings) as broker:
        yield broker


@pytest.fixture(scope="module")
def shell(broker):
    return Shell(broker)


def fill(client, topic, timestamps, config=None):
    segment_for_each(client, KAFKA_4, topic, timestamps, {"remote.storage.enable": "true"} | (config or {}))


def half_remote(broker, client, topic):
    """A new topic whose segments 0 and 10 are days old and only remote. 20 and 30 are new."""
    now = now_ms()
    fill(client, topic, [now - 5 * DAY, now - 3 * DAY, now, now], {"local.retention.ms": HOUR})
    await_local(broker, topic, [20, 30])


def await_local(broker, topic, bases):
    folder = broker.partition_dir(topic)
    wait_for(
        lambda: base_offsets(folder) == bases and not any(folder.glob("*.deleted")),
        f"{topic} to be left with segments {bases}",
    )


def await_log_start(client, topic, offset):
    wait_for(lambda: client.offsets_of(topic).start == offset, f"{topic} to start at {offset}")


def settle(broker):
    broker.await_checkpoint("replication-offset-checkpoint")
    broker.await_checkpoint("log-start-offset-checkpoint")


def only(broker, rows, command, topic, *args):
    (row,) = ask_about(broker, command, "--topic", topic, *args)[rows]
    return row


def listed_start(broker, topic):
    return only(broker, "partitions", "ls", topic)["log_start_offset"]


def position(broker, topic, *args):
    return only(broker, "positions", "groups", topic, *args)


def state_of(broker, topic, offset):
    return only(broker, "records", "explain", topic, "--offset", offset)["state"]


def read_on(client, topic, reset="none"):
    """The offsets that the topic's group then reads, or the name of the exception. Nothing is committed."""
    config = {"auto.offset.reset": reset, "fetch.max.wait.ms": 50}
    try:
        records = client.consume(f"of-{topic}", topic, commit=False, config=config)
    except KafkaError as error:
        return error.name
    return [record["offset"] for record in records]


def commit(client, topic, offset):
    client.commit(f"of-{topic}", topic, offset)


def assert_came_true(broker, client, topic, predicted):
    """The broker took these segments and no others, none of them early, and left the log start as said."""
    broker.await_whole_check()
    taken = broker.log.events("deletion", directory=f"{topic}-0")[-len(predicted) :]
    assert [(d["base_offset"], d["size_bytes"], d["reason"], d["local_only"]) for d in predicted] == [
        (event.offset, event.size, event.reason, event.by_local_limit) for event in taken
    ]
    assert base_offsets(broker.partition_dir(topic))[0] == taken[-1].offset + 10
    for ours, theirs in zip(predicted, taken, strict=True):
        assert theirs.at_ms >= ours["due_at_ms"]
    assert predicted[-1]["log_start_offset_after"] == client.offsets_of(topic).start
    return taken


def checks_missed(broker, due_at_ms, event):
    """The retention checks that began once it was due, and ended before it happened."""
    return [start for start, end in broker.log.checks() if due_at_ms <= start and end < event.at_ms]


def test_local_copies_go_by_age_and_an_active_segment_is_rolled_and_uploaded_first(broker, client):
    topic, first_ms = "by-age", now_ms() - HOUR
    fill(client, topic, [first_ms + 300 * n for n in range(4)])
    commit(client, topic, 0)
    wait_for(lambda: len(uploaded(broker, topic)) == 3, "the closed segments to be uploaded")
    settle(broker)
    client.alter_topics({topic: {"local.retention.ms": now_ms() - first_ms + NOTICE_MS}})

    predicted = ask_about(broker, "predict", "--topic", topic)["deletions"]
    await_local(broker, topic, [END])

    *closed, active = assert_came_true(broker, client, topic, predicted)
    assert [(d["local_only"], d["rolls_active"]) for d in predicted] == [(True, False)] * 3 + [(True, True)]
    for ours, theirs in zip(predicted, closed, strict=False):
        assert not checks_missed(broker, ours["due_at_ms"], theirs)
    roll = broker.log.events("roll", directory=f"{topic}-0")[-1]
    assert (roll.offset, roll.by_retention) == (END, True)
    assert roll.at_ms >= predicted[-1]["due_at_ms"]
    assert not checks_missed(broker, predicted[-1]["due_at_ms"], roll)
    assert any(roll.at_ms <= start <= active.at_ms for start, _ in broker.log.checks())  # a later check
    assert uploaded(broker, topic) == [0, 10, 20, 30]
    assert listed_start(broker, topic) == client.offsets_of(topic).start == 0
    assert state_of(broker, topic, END - 1) == "remote"
    assert position(broker, topic)["lost"] == 0
    assert read_on(client, topic) == list(range(END))


def test_local_copies_go_by_size_once_an_open_transaction_lets_them_be_uploaded(broker, client):
    topic = "by-size"
    fill(client, topic, [], {"local.retention.bytes": 30_000})
    transaction = client.begin("holds-the-upload")
    for _ in range(4):
        transaction.produce(topic, numbered(10, size=2000))
    settle(broker)

    predicted = ask_about(broker, "predict", "--topic", topic)["deletions"]
    by_size = [deletion for deletion in predicted if deletion["reason"] == "retention.bytes"]
    broker.await_whole_check()
    assert (uploaded(broker, topic), base_offsets(broker.partition_dir(topic))) == ([], [0, 10, 20, 30])
    transaction.commit()
    await_local(broker, topic, [20, 30])

    assert_came_true(broker, client, topic, by_size)
    assert [deletion["local_only"] for deletion in by_size] == [True, True]
    assert read_on(client, topic, "earliest") == list(range(END))


def test_a_commit_in_remote_storage_loses_nothing_until_total_retention_passes_it(broker, client):
    topic = "total-age"
    half_remote(broker, client, topic)
    commit(client, topic, 4)
    settle(broker)

    row = position(broker, topic)
    assert listed_start(broker, topic) == client.offsets_of(topic).start == 0
    assert (row["lost"], row["skips"]) == (0, {"earliest": 0, "latest": 0})
    assert read_on(client, topic) == list(range(4, END))
    assert row["readable"] == END - 4
    assert [state_of(broker, topic, offset) for offset in (4, 19, 20)] == ["remote", "remote", "live"]

    client.alter_topics({topic: {"retention.ms": 4 * DAY}})
    await_log_start(client, topic, 10)
    settle(broker)

    assert_loss_is_as_said(broker, client, topic, committed=4)
    assert [state_of(broker, topic, offset) for offset in (9, 10)] == ["gone", "remote"]


def assert_loss_is_as_said(broker, client, topic, committed):
    row, unread = position(broker, topic), set(range(committed, END))
    read = {reset: set(read_on(client, topic, reset)) for reset in ("earliest", "latest")}
    assert read_on(client, topic) == "OffsetOutOfRangeException"
    assert listed_start(broker, topic) == client.offsets_of(topic).start
    assert (row["status"], row["lost"]) == ("lost", len(unread - read["earliest"]))
    assert row["skips"] == {reset: len(unread - offsets) for reset, offsets in read.items()}


def test_the_log_start_follows_total_size_and_delete_records(broker, client):
    topic = "total-size"
    half_remote(broker, client, topic)
    commit(client, topic, 4)

    client.alter_topics({topic: {"retention.bytes": 50_000}})
    await_log_start(client, topic, 10)
    settle(broker)
    assert_loss_is_as_said(broker, client, topic, committed=4)

    for offset, local in ((14, [20, 30]), (33, [30])):  # within a remote segment, then within a local one
        client.delete_records({(topic, 0): offset})
        await_local(broker, topic, local)
        settle(broker)
        assert_loss_is_as_said(broker, client, topic, committed=4)


def test_the_date_for_a_commit_in_a_local_segment_is_when_its_remote_copy_goes(broker, client):
    topic, first_ms = "local-commit", now_ms() - HOUR
    fill(client, topic, [first_ms, now_ms(), now_ms(), now_ms()])
    commit(client, topic, 4)
    settle(broker)
    retention_ms = now_ms() - first_ms + NOTICE_MS
    client.alter_topics({topic: {"retention.ms": retention_ms}})

    row = position(broker, topic)
    await_log_start(client, topic, 10)

    (loss,) = broker.log.events("log-start", directory=f"{topic}-0")
    assert (row["status"], row["lost"]) == ("at-risk", 0)
    assert loss.at_ms >= row["remote_loss_at_ms"] == first_ms + retention_ms + 1
    assert read_on(client, topic) == "OffsetOutOfRangeException"


@pytest.mark.parametrize("copy_disabled", ["false", "true"])
def test_a_commit_in_remote_storage_is_promised_no_more_time_than_it_has(broker, client, copy_disabled):
    """Remote segments are older than any local one, so no local timestamp dates their end."""
    topic = f"remote-commit-{copy_disabled}"
    half_remote(broker, client, topic)
    commit(client, topic, 4)
    client.alter_topics({topic: {"local.retention.ms": -2, "remote.log.copy.disable": copy_disabled}})
    settle(broker)

    row = position(broker, topic, "--set", f"{topic}:retention.ms={4 * DAY}")
    client.alter_topics({topic: {"retention.ms": 4 * DAY}})
    await_log_start(client, topic, 10)

    (loss,) = broker.log.events("log-start", directory=f"{topic}-0")
    assert read_on(client, topic) == "OffsetOutOfRangeException"
    assert row["status"] != "safe"
    dates = {key: row[key] for key in ("loses_at_ms", "estimated_loss_at_ms", "remote_loss_at_ms")}
    assert not {key: at_ms - loss.at_ms for key, at_ms in dates.items() if at_ms and at_ms > loss.at_ms}


def test_a_plan_frees_local_copies_and_costs_no_reader_anything(broker, client, shell):
    topic = "planned"
    fill(client, topic, [now_ms()] * 4)
    commit(client, topic, 4)
    wait_for(lambda: len(uploaded(broker, topic)) == 3, "the closed segments to be uploaded")
    settle(broker)
    question = "plan", "--free", "1GiB", "--topic", topic
    before = {file: file.stat() for file in broker.partition_dir(topic).iterdir()}

    answer, (command,) = ask_about(broker, *question), shell.printed_by(*question)
    shell.run(command)
    wait_for(lambda: broker.log.events("deletion", directory=f"{topic}-0"), "the first deletion")
    broker.await_whole_check()
    wait_for(lambda: not any(broker.partition_dir(topic).glob("*.deleted")), "the deleted files to go")

    (step,) = answer["steps"]
    gone = {file: status for file, status in before.items() if not file.exists()}
    assert (step["kind"], step["victims"]) == ("uploaded", [])
    assert (step["advice"]["loss"]["first_offset"], step["advice"]["loss"]["victims"]) == (None, [])
    assert step["bytes"] == sum(status.st_size for file, status in gone.items() if file.suffix == ".log")
    assert step["bytes"] <= step["allocated_bytes"] <= sum(512 * status.st_blocks for status in gone.values())
    assert read_on(client, topic) == list(range(4, END))


def test_delete_records_is_never_advised_because_it_would_take_the_remote_data(broker, client, tmp_path):
    topic, now = "not-to-be-cut", now_ms()
    config = {"local.retention.ms": HOUR} | any_timestamp(KAFKA_4)
    fill(client, topic, [now - DAY, now - DAY, now + 400 * DAY, now - DAY, now], config)
    await_local(broker, topic, [20, 30, 40])
    settle(broker)
    (tmp_path / "no-switch").write_text("node.id=1\nlog.retention.hours=1\n")
    (tmp_path / "outdated").write_text(
        f"Topic: {topic}\tPartitionCount: 1\tReplicationFactor: 1\tConfigs: remote.storage.enable=false\n"
    )
    no_metadata = tmp_path / "no-metadata"
    with broker.frozen():
        shutil.copytree(
            broker.log_dirs[0], no_metadata, ignore=shutil.ignore_patterns("__cluster_metadata-0")
        )

    for log_dir, options, question in product(
        (broker.log_dirs[0], no_metadata),
        (("--broker-config", tmp_path / "no-switch"), ("--topic-config", tmp_path / "outdated")),
        (("explain",), ("plan", "--free", "1GiB")),
    ):
        assert "kafka-delete-records" not in output_of(
            *question, log_dir, *options, "--topic", topic, "--all"
        )

    assert read_on(client, topic, "earliest") == list(range(50))
    client.delete_records({(topic, 0): 30})  # only 20 to 29 are on this disk
    assert read_on(client, topic, "earliest") == list(range(30, 50))


def test_a_plan_sets_no_local_limit_below_the_upload_lag(broker, client, shell):
    topic = "lagging"
    fill(client, topic, [now_ms()] * 6, {"remote.copy.lag.ms": -1, "remote.copy.lag.bytes": 50_000})
    wait_for(lambda: len(uploaded(broker, topic)) == 3, "the segments that have 50 kB after them")
    settle(broker)

    (command,) = shell.printed_by("plan", "--free", 1, "--topic", topic)
    shell.run(command)

    await_local(broker, topic, [30, 40, 50])
    assert uploaded(broker, topic) == [0, 10, 20]


def test_with_copying_disabled_a_local_deletion_is_a_loss(broker, client):
    topic, written_ms = "read-only", now_ms() - HOUR
    fill(client, topic, [written_ms - 3 * DAY, written_ms], {"local.retention.ms": DAY})
    await_local(broker, topic, [10])
    client.alter_topics({topic: {"local.retention.ms": -2, "remote.log.copy.disable": "true"}})
    broker.await_whole_check()  # the log takes a setting just after the broker reports it
    for _ in range(2):
        client.produce(topic, numbered(10, written_ms, size=2000))
    commit(client, topic, 4)
    settle(broker)

    assert listed_start(broker, topic) == client.offsets_of(topic).start == 0
    assert (position(broker, topic)["lost"], state_of(broker, topic, 4)) == (0, "remote")
    assert read_on(client, topic) == list(range(4, END))
    assert ask_about(broker, "plan", "--free", "1GiB", "--topic", topic)["steps"] == []

    commit(client, topic, 24)
    client.alter_topics({topic: {"retention.ms": now_ms() - written_ms + NOTICE_MS}})
    await_log_start(client, topic, 10)  # the remote segment has long expired
    broker.await_checkpoint("log-start-offset-checkpoint")
    predicted, row = ask_about(broker, "predict", "--topic", topic)["deletions"], position(broker, topic)
    await_local(broker, topic, [END])

    taken = assert_came_true(broker, client, topic, predicted)
    assert uploaded(broker, topic) == [0]
    assert [deletion["local_only"] for deletion in predicted] == [False] * 3
    for ours, theirs in zip(predicted, taken, strict=True):
        assert not checks_missed(broker, ours["due_at_ms"], theirs)
    assert row["loses_at_ms"] == predicted[1]["due_at_ms"]
    assert_loss_is_as_said(broker, client, topic, committed=24)


def test_a_time_is_remote_when_no_record_is_local(broker, client):
    topic, written_ms = "all-remote", now_ms() - DAY
    fill(client, topic, [written_ms], {"local.retention.ms": HOUR})
    await_local(broker, topic, [10])
    settle(broker)

    story = only(broker, "records", "explain", topic, "--time", written_ms)

    read = client.consume(f"of-{topic}", topic, commit=False)
    assert [record["timestamp"] for record in read] == [written_ms] * 10
    assert story["state"] == "remote"


def test_the_files_that_tiering_adds_are_no_damage(broker, client):
    topic, (log_dir,) = "healthy", broker.log_dirs
    half_remote(broker, client, topic)
    assert read_on(client, topic, "earliest") == list(range(END))
    settle(broker)
    assert any((log_dir / "remote-log-index-cache").iterdir())

    verdict = ask_about(broker, "verify")
    assert verdict["will_start"]
    assert [finding for finding in verdict["findings"] if finding["severity"] != "info"] == []
    assert not ask_about(broker, "explain")["bytes"].get("foreign")
    metadata = output_of("dump", log_dir, "--topic", "__remote_log_metadata", "--format", "jsonl")
    assert "RemoteLogSegmentMetadataUpdate" in metadata


def test_delete_records_in_remote_storage_shows_before_the_next_checkpoint(broker, client):
    """Last, as it leaves the broker with a checkpoint timer that never fires."""
    topic = "late-checkpoint"
    half_remote(broker, client, topic)
    commit(client, topic, 4)
    settle(broker)
    broker.settings["log.flush.start.offset.checkpoint.interval.ms"] = HOUR
    broker.restart()
    broker.await_checkpoint("replication-offset-checkpoint")
    assert listed_start(broker, topic) == client.offsets_of(topic).start == 0

    client.delete_records({(topic, 0): 14})
    folder = broker.partition_dir(topic)
    wait_for(lambda: first_epoch_offset(folder) == 14, "the epochs to be cut")

    assert checkpointed(folder) == 0
    assert_loss_is_as_said(broker, client, topic, committed=4)
