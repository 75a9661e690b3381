"""`segments history`, on logs whose past the test wrote."""

from dataclasses import replace

import pytest

from tests.support.cli import ask, run
from tests.support.encoder import T0, batch, batch_of, metadata, offsets
from tests.support.logdir import DAY, HOUR, MINUTE, SECOND, LogDir

T = metadata.id_for("t")
NOW = T0 + HOUR


@pytest.fixture
def logs(tmp_path):
    """The topic t was created at T0, on brokers 1 and 2. The files were last written 30 minutes later."""
    logs = LogDir(tmp_path / "logs", written_at=T0 + 30 * MINUTE)
    logs.partition("t")
    logs.metadata = [
        metadata.topic("t"),
        metadata.topic_config("t", "retention.ms", 7 * DAY),
        metadata.partition(T, 0, replicas=[1, 2]),
        replace(metadata.no_op(), timestamp=logs.written_at),
    ]
    return logs


def happen(logs, minute, *records):
    logs.metadata += [replace(record, timestamp=T0 + minute * MINUTE) for record in records]


def events(logs, *options):
    """Those after the creation of the topic."""
    return [e for e in ask("history", logs.write(), "--now", NOW, *options)["events"] if e["at_ms"] > T0]


def screen(logs, *options):
    return " ".join(run("history", logs.write(), "--now", NOW, *options).stdout.split())


def change(**fields):
    return metadata.partition_change(T, 0, **fields)


@pytest.mark.parametrize(
    ("record", "kind", "message"),
    [
        (metadata.topic_config("t", "retention.ms", HOUR), "config", "retention.ms of t went from 7d to 1h."),
        (metadata.topic_config("t", "retention.ms", None), "config", "was removed. It had been 7d."),
        (metadata.broker_config("log.retention.ms", DAY), "config", "of all brokers was set to 1d."),
        (metadata.topic("u"), "topic-created", "Topic u was created"),
        (metadata.remove_topic(T), "topic-deleted", "Topic t was deleted."),
        (metadata.partition(T, 1), "partitions-added", "Topic t got 1 more partition."),
        (change(leader=2), "leader", "Broker 2 became the leader of t-0."),
        (change(leader=-1), "leader", "t-0 went offline, with no leader."),
        (change(leader=2, isr=[2], recovering=True), "unclean-election", "in an unclean election"),
        (change(isr=[1]), "isr", "The ISR of t-0 became 1."),
        (change(replicas=[1, 2, 3], adding=[3]), "reassignment", "began. It adds 3."),
        (change(replicas=[1, 2, 3], adding=[3], removing=[2]), "reassignment", "It adds 3 and removes 2."),
        (change(replicas=[1, 3], adding=[], removing=[]), "reassignment", "ended, with replicas 1,3."),
        (metadata.broker_start(2), "broker-started", "Broker 2 started."),
        (metadata.broker_fencing(2, fenced=False), "broker-unfenced", "Broker 2 was unfenced"),
        (metadata.broker_shutdown(2), "broker-shutting-down", "Broker 2 began a controlled shutdown."),
        (metadata.broker_fencing(2, fenced=True), "broker-fenced", "Broker 2 was fenced"),
        (metadata.broker_removal(2), "broker-unregistered", "Broker 2 was unregistered."),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_record_of_the_metadata_log_is_one_event(logs, record, kind, message):
    happen(logs, 1, record)
    [event] = events(logs)
    assert (event["kind"], event["at_ms"], event["exact"]) == (kind, T0 + MINUTE, True)
    assert message in event["message"]
    assert event["loss"] == (kind in ("topic-deleted", "unclean-election"))


def test_the_unclean_election_of_an_only_replica_blames_no_other(logs):
    happen(logs, 1, change(replicas=[1], isr=[1], leader=-1))
    happen(logs, 2, change(leader=1, recovering=True))
    assert events(logs)[-1]["message"].endswith("Records that it had not flushed may be lost.")


def test_an_event_is_told_once_however_many_brokers_hold_it(logs, tmp_path):
    happen(logs, 1, change(leader=2))
    other = LogDir(tmp_path / "other", broker_id=2)
    other.metadata = logs.metadata
    assert [event["kind"] for event in events(logs, other.write())] == ["leader"]


@pytest.mark.parametrize("output_format", ["table", "json", "jsonl", "csv"])
def test_secrets_are_redacted(logs, output_format):
    for minute, secret in enumerate(["first-hunter2", "second-hunter2"], start=1):
        happen(logs, minute, metadata.broker_config("listener.name.a.ssl.key.password", secret, 1))
    result = run("history", logs.write(), "--now", NOW, "--all", "--format", output_format)
    assert "from [redacted] to [redacted]" in " ".join(result.stdout.split())
    assert "hunter2" not in result.stdout + result.stderr


def test_since_and_until_include_their_ends(logs):
    for minute in range(1, 5):
        happen(logs, minute, metadata.broker_start(minute))
    chosen = events(logs, "--since", "-58m", "--until", T0 + 3 * MINUTE)
    assert [event["broker_id"] for event in chosen] == [2, 3]
    assert run("history", logs.path, "--since", "-1m", "--until", "-2m").exit_code == 2


def test_a_deleted_topic_can_be_asked_for_after_its_folders_are_gone(logs):
    happen(logs, 1, metadata.topic("gone"))
    happen(logs, 2, metadata.remove_topic(metadata.id_for("gone")))
    assert [event["kind"] for event in events(logs, "--topic", "gone")] == ["topic-created", "topic-deleted"]
    mistyped = run("history", logs.path, "--topic", "gnoe")
    assert (mistyped.exit_code, "matches --topic gnoe" in mistyped.stderr) == (2, True)


def commit(logs, minute, offset):
    logs.commit("billing", "t", 0, offset, timestamp=T0 + minute * MINUTE)


def test_a_deletion_names_its_cause_and_the_group_that_it_hurt(logs):
    logs.partitions[0].segment(batch(5), base_offset=44)
    commit(logs, 1, 3)
    happen(logs, 2, metadata.topic_config("t", "retention.ms", MINUTE))
    deletion = events(logs, "--topic", "t")[-1]
    assert (deletion["kind"], deletion["first_offset"], deletion["end_offset"]) == ("segment-deleted", 0, 44)
    assert (deletion["at_ms"], deletion["exact"]) == (logs.written_at, False)
    assert (deletion["cause_at_ms"], deletion["loss"]) == (T0 + 2 * MINUTE, True)
    assert deletion["message"].startswith(
        "The broker deleted offsets 0 to 43 of t-0. Group billing had not read 41 of them."
        " The likely cause: retention.ms went from 7d to 1m at "
    )


@pytest.mark.parametrize(
    ("minute", "key", "value", "is_cause"),
    [
        pytest.param(2, "retention.ms", 30 * DAY, False, id="a raised limit"),
        pytest.param(40, "retention.ms", MINUTE, False, id="a later change"),
        pytest.param(2, "retention.bytes", 10**6, False, id="a size that the log is below"),
        pytest.param(2, "retention.bytes", 10, True, id="a size that the log is above"),
    ],
)
def test_only_a_change_that_can_have_deleted_is_a_cause(logs, minute, key, value, is_cause):
    logs.partitions[0].segment(batch(5), base_offset=44)
    happen(logs, minute, metadata.topic_config("t", key, value))
    [deletion] = [event for event in events(logs) if event["kind"] == "segment-deleted"]
    assert deletion["cause_at_ms"] == (T0 + minute * MINUTE if is_cause else None)


@pytest.mark.parametrize(("undone_minute", "cause_at_ms"), [(3, None), (40, T0 + 2 * MINUTE)])
def test_a_change_that_was_undone_before_the_deletion_is_no_cause(logs, undone_minute, cause_at_ms):
    logs.partitions[0].segment(batch(5), base_offset=44)
    happen(logs, 2, metadata.topic_config("t", "retention.ms", MINUTE))
    happen(logs, undone_minute, metadata.topic_config("t", "retention.ms", 7 * DAY))
    [deletion] = [event for event in events(logs) if event["kind"] == "segment-deleted"]
    assert deletion["cause_at_ms"] == cause_at_ms


def test_a_log_start_inside_a_segment_shows_delete_records(logs):
    logs.partitions[0].segment(batch(5))
    logs.partitions[0].log_start = 3
    [event] = events(logs)
    assert event["kind"] == "records-deleted"
    assert (
        event["message"] == "DeleteRecords, or retention on another replica, deleted offsets 0 to 2 of t-0."
    )


@pytest.mark.parametrize(("minute", "skips"), [(40, [(3, 46, T0 + 30 * MINUTE)]), (20, [])])
def test_a_commit_skips_only_offsets_that_were_deleted_before_it(logs, minute, skips):
    logs.partitions[0].segment(batch(5), base_offset=44)
    commit(logs, 1, 3)
    commit(logs, minute, 46)
    found = [event for event in events(logs) if event["kind"] == "commit-skip"]
    assert [(e["first_offset"], e["end_offset"], e["cause_at_ms"]) for e in found] == skips


@pytest.mark.parametrize(("topics", "groups"), [(None, ["billing"]), (["t"], [])])
def test_a_commit_is_a_reset_only_if_the_group_has_no_members(logs, topics, groups):
    logs.partitions[0].segment(batch(50))
    commit(logs, 1, 3)
    logs.offsets_partition("billing").append(batch_of(offsets.classic_group("billing", topics=topics)))
    commit(logs, 2, 50)
    assert [event["group"] for event in events(logs) if event["kind"] == "commit-skip"] == groups


def test_routine_events_are_folded_unless_all_are_asked_for(logs):
    logs.metadata.append(metadata.partition(T, 1, replicas=[1, 2]))
    happen(logs, 1, change(leader=-1), metadata.partition_change(T, 1, leader=-1))
    logs.metadata.append(replace(change(leader=2), timestamp=T0 + MINUTE + SECOND))
    assert "2 partitions of t went offline, with no leader. t-0 got a new leader." in screen(logs)
    assert screen(logs, "--all").count("went offline") == 2


def test_without_a_metadata_log_the_answer_says_what_is_missing(tmp_path):
    logs = LogDir(tmp_path, kraft=False)
    logs.partition("t").segment(batch(5), base_offset=44)
    answer = ask("history", logs.write(), "--now", NOW)
    assert ([event["kind"] for event in answer["events"]], answer["metadata_since_ms"]) == (
        ["segment-deleted"],
        None,
    )
    assert "no-metadata-log" in [finding["code"] for finding in answer["findings"]]
