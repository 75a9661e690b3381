"""A transaction is aborted only if its coordinator will never end it."""

import pytest

from tests.support.cli import ask, run
from tests.support.encoder import T0, Producer, batch, batch_of, metadata, transaction_state
from tests.support.logdir import DAY, HOUR, MINUTE

ABORT = (
    'kafka-topics.sh --bootstrap-server "$BOOTSTRAP" --describe --topic users'
    f" | segments confirm --id users={metadata.id_for('users')}"
    ' && kafka-transactions.sh --bootstrap-server "$BOOTSTRAP" describe-producers --topic users --partition 0'
    f" | segments confirm --open users:0:7:1@{T0}"
    ' && kafka-transactions.sh --bootstrap-server "$BOOTSTRAP" abort --topic users --partition 0'
    " --start-offset 1"
)
FIND = 'kafka-transactions.sh --bootstrap-server "$BOOTSTRAP" find-hanging --topic users --partition 0'


def open_transaction(logs, written_at=T0 - HOUR):
    """Producer 7 has written three records, with old timestamps, at offsets 1 to 3."""
    partition = logs.partition("users", config={"cleanup.policy": "compact"})
    records = batch(3, key=b"k", timestamp=T0 - 30 * DAY, producer_id=7, producer_epoch=0, transactional=True)
    partition.segment(batch(key=b"k"), records, mtime=written_at)
    snapshot = [Producer(7, last_offset=3, timestamp=T0 - 30 * DAY, txn_first_offset=1)]
    partition.segment(batch(key=b"k"), producers=snapshot)
    return partition


def coordinator(logs, *entries):
    logs.partition(transaction_state.TOPIC, config={"cleanup.policy": "compact"}).segment(batch_of(*entries))


def cleaning(logs, now=T0):
    [row] = ask("compaction", logs.write(), "--now", now, "--topic", "users")["partitions"]
    return row


@pytest.mark.parametrize(
    ("entry", "cause", "command"),
    [
        (("app", 7, "ongoing", [("users", 0)]), "open-transaction", None),
        (("app", 7, "prepare-commit", [("users", 0)]), "open-transaction", None),
        (("app", 7, "ongoing", [("other", 0)]), "hanging-transaction", ABORT),
        (("app", 7, "committed"), "hanging-transaction", ABORT),
        (("other-app", 8, "empty"), "hanging-transaction", ABORT),
    ],
)
def test_the_coordinator_decides(logs, entry, cause, command):
    open_transaction(logs)
    coordinator(logs, transaction_state.entry(*entry))
    row = cleaning(logs)
    assert (row["cause"], row["command"]) == (cause, command)


def test_the_loss_is_stated(logs):
    open_transaction(logs)
    coordinator(logs, transaction_state.entry("app", 7, "committed"))
    loss = cleaning(logs)["advice"]["loss"]
    assert (loss["first_offset"], loss["end_offset"]) == (1, 4)
    assert "3 records between offsets 1 and 3" in loss["summary"]
    assert "for every other consumer too" in loss["summary"]


@pytest.mark.parametrize("age", [0, 15 * MINUTE])
def test_a_backfill_is_dated_by_its_files_and_not_by_its_records(logs, age):
    open_transaction(logs, written_at=T0 - age)
    coordinator(logs, transaction_state.entry("app", 7, "committed"))
    row = cleaning(logs)
    assert (row["cause"], row["command"]) == ("open-transaction", None)


def test_time_does_not_pass_for_a_stopped_broker(logs):
    open_transaction(logs, written_at=T0 - MINUTE)
    assert cleaning(logs, now=T0 + DAY)["command"] is None


def test_a_producer_that_still_writes_is_left_alone(logs):
    open_transaction(logs).append(batch(key=b"k", producer_id=7, producer_epoch=0, transactional=True))
    coordinator(logs, transaction_state.entry("app", 7, "committed"))
    assert cleaning(logs)["command"] == FIND


@pytest.mark.parametrize("state", ["absent", "on another broker", "out of sync"])
def test_without_the_coordinator_only_the_harmless_command_is_printed(logs, state):
    open_transaction(logs)
    topic_id = metadata.id_for(transaction_state.TOPIC)
    if state == "on another broker":
        coordinator(logs, transaction_state.entry("other-app", 8, "empty"))
        logs.metadata.append(metadata.partition(topic_id, 1, replicas=[2]))
    elif state == "out of sync":
        coordinator(logs, transaction_state.entry("app", 7, "committed"))
        logs.metadata.append(metadata.partition_change(topic_id, 0, leader=2, replicas=[1, 2], isr=[2]))
    row = cleaning(logs)
    assert (row["cause"], row["command"], row["advice"]["withheld"]) == ("open-transaction", FIND, True)
    for command in ("compaction", "explain"):
        screen = run(command, logs.path, "--now", T0, "--all").stdout
        assert ("find-hanging" in screen, "abort" in screen) == (True, False)


@pytest.mark.parametrize("missing", ["the first segment", "the last segment"])
def test_a_copy_of_the_coordinators_log_that_lacks_a_segment_proves_nothing(logs, missing):
    open_transaction(logs)
    entries = [("other-app", 8, "empty"), ("app", 7, "ongoing", [("users", 0)])]
    state = logs.partition(transaction_state.TOPIC, config={"cleanup.policy": "compact"}, high_watermark=2)
    for entry in reversed(entries) if missing == "the first segment" else entries:
        state.segment(batch_of(transaction_state.entry(*entry)))
    del state.segments[0 if missing == "the first segment" else 1]
    assert cleaning(logs)["command"] == FIND
