"""What `restore` would do. A stand-in answers for the cluster; tests/broker has the real ones."""

import shlex
import subprocess
from dataclasses import replace
from types import SimpleNamespace

import pytest

from logparse.features.restore.target import Hold, Notes, Target, TargetGroup, TargetTopic, read_notes
from tests.docs.test_schema import validate
from tests.support.cli import ask, run
from tests.support.encoder import T0, batch, batch_of, marker, metadata, offsets
from tests.support.exports import export
from tests.test_harmless import state

HOUR = 3_600_000
OLD, NEW = metadata.id_for("old"), metadata.id_for("new")
BROKER = {"log.retention.hours": "168", "log.retention.bytes": "-1", "min.insync.replicas": "1"}
TO = "--topic", "t", "--bootstrap-server", "127.0.0.1:1"


@pytest.fixture
def cluster(monkeypatch):
    there = SimpleNamespace(target=Target("t", None, 2, [BROKER], None), members={}, unknown=set())
    there.look = lambda: there.target
    there.groups = lambda _names: there.members
    there.accepts = lambda settings, **_: not there.unknown & settings.keys()
    monkeypatch.setattr("logparse.cli.restore._connect", lambda *_: there)
    return there


def having(cluster, offsets, own=None, notes=None):
    in_force = {"retention.ms": "604800000", "retention.bytes": "-1"} | (own or {})
    cluster.target = replace(cluster.target, topic=TargetTopic(NEW, 1, offsets, own or {}, in_force, notes))


def at(timestamp, *records):
    return [replace(record, timestamp=timestamp) for record in records]


def deleted(logs, *changes, settings=None, partitions=1):
    """Topic t had three replicas, and offsets 0, 1, 5 and 6. Between them is an abort. It went at T0."""
    made = [
        metadata.topic("t", OLD),
        *(metadata.topic_config("t", *each) for each in (settings or {}).items()),
    ]
    made += (metadata.partition(OLD, number, replicas=[1, 2, 3]) for number in range(partitions))
    logs.metadata += [*at(T0 - 2 * HOUR, *made), *changes, *at(T0, metadata.remove_topic(OLD))]
    folder = logs.partition("t", state="delete", topic_id=OLD)
    aborted = batch(2, producer_id=7, producer_epoch=0, transactional=True), marker(7, commit=False)
    folder.segment(batch(2, key=b"k"), *aborted, batch(2, key=b"k"))
    return folder


def committed(logs, group, *history):
    """Pairs of a time and an offset. None is a tombstone."""
    for timestamp, offset in history:
        if offset is None:
            logs.offsets_partition(group).append(
                batch_of(offsets.tombstone(group, "t", 0, timestamp=timestamp))
            )
        else:
            logs.commit(group, "t", 0, offset, timestamp=timestamp)


def test_the_topic_gets_what_it_had_before_the_accident(logs, cluster):
    settings = {
        "retention.ms": "7200000",
        "min.insync.replicas": "3",
        "message.format.version": "2.8",
        "leader.replication.throttled.replicas": "*",
        "plugin.token": "secret",
    }
    deleted(logs, *at(T0 - HOUR, metadata.topic_config("t", "retention.ms", "1000")), settings=settings)
    cluster.unknown = {"message.format.version"}
    answer = ask("restore", logs.write(), *TO)
    assert answer["settings"] == {"retention.ms": "7200000", "min.insync.replicas": "2"}
    assert (answer["replicas"], answer["held_settings"], answer["records"]) == (2, {"retention.ms": "-1"}, 4)
    remarks = " ".join(answer["remarks"])
    assert ("message.format.version" in remarks, "plugin.token" in remarks) == (True, True)


def test_a_limit_that_the_topic_was_made_with_is_no_accident(logs, cluster):
    deleted(logs, settings={"retention.ms": "1000"})
    assert ask("restore", logs.write(), *TO)["settings"] == {"retention.ms": "1000"}


def test_each_group_goes_on_at_the_first_record_that_it_had_not_read(logs, cluster):
    deleted(logs)
    logs.partition("t", topic_id=NEW)
    committed(logs, "in-a-gap", (T0 - 9, 3), (T0, None))
    committed(logs, "at-the-end", (T0 - 9, 7), (T0, None))
    committed(logs, "went-on", (T0 - 9, 1), (T0, None), (T0 + 5000, 0))
    committed(logs, "expired", (T0 - HOUR, 1), (T0 - HOUR // 2, None))
    committed(logs, "only-in-the-new", (T0 + 5000, 1))
    committed(logs, "busy", (T0 - 9, 6), (T0, None))
    having(cluster, [range(10, 10)])
    cluster.members = {"went-on": TargetGroup(0, {0: 0}), "busy": TargetGroup(1)}
    validate(answer := ask("restore", logs.write(), *TO), "restore")
    groups = answer["groups"]
    assert {each["group"]: (each["commits"][0]["new_offset"], each["status"]) for each in groups} == {
        "in-a-gap": (12, "to-move"),
        "at-the-end": (14, "to-move"),
        "went-on": (11, "has-commits"),
        "busy": (13, "has-members"),
    }


@pytest.mark.parametrize(("last_commit", "new_offset"), [(10, 3), (12, 12)])
def test_a_group_that_skipped_the_cut_goes_back_unless_it_has_read_on(logs, cluster, last_commit, new_offset):
    partition = logs.partition("t", log_start=10)
    partition.segment(batch(10), state="deleted")
    partition.segment(batch(5))
    committed(logs, "billing", (T0 - HOUR, 3), (T0 + HOUR, 10), (T0 + 2 * HOUR, last_commit))
    answer = ask("restore", logs.write(), *TO, "--include-deleted")
    assert answer["groups"][0]["commits"][0]["new_offset"] == new_offset
    assert "jumped from 3 to 10" in answer["remarks"][-1]


def test_an_absent_partition_or_a_damaged_batch_gives_exit_1(logs, cluster):
    segment = deleted(logs, partitions=2).segments[0]
    answer = ask("restore", logs.write(), *TO, exit_code=1)
    assert (answer["absent_partitions"], answer["partition_count"]) == ([1], 2)
    assert ask("restore", logs.path, *TO, "--partition", 0)["complete"]
    segment.file().write_bytes(segment.file().read_bytes().replace(b"value", b"vaLue", 1))
    result = run("restore", logs.path, *TO, "--partition", 0)
    assert (result.exit_code, "t-0 lacks offsets 0 to 1" in result.stdout) == (1, True)


@pytest.mark.parametrize(
    ("there", "notes", "obstacle"),
    [
        (range(4), None, "no restore began it"),
        (range(5), Notes(NEW, T0, {0: 0}), "more records than the PATHs have"),
        (range(1, 3), Notes(NEW, T0, {0: 0}), "has lost records since"),
        (range(4), Notes(NEW, T0, {0: 0}, fingerprint="other"), "with other records"),
    ],
)
def test_a_topic_that_is_not_ours_is_refused_also_with_execute(logs, cluster, there, notes, obstacle):
    deleted(logs)
    having(cluster, [there], notes=notes)
    (found,) = ask("restore", logs.write(), *TO, "--execute", exit_code=2)["obstacles"]
    assert (obstacle in found, "--into" in found) == (True, True)


def test_a_resumed_run_takes_the_lasting_value_from_its_notes_and_not_its_own_records(logs, cluster):
    deleted(logs)
    logs.partition("t", topic_id=NEW).segment(batch(3))
    notes = Notes(NEW, T0, {0: 0}, {"retention.ms": Hold("-1", "5000")})
    having(cluster, [range(3)], {"retention.ms": "-1"}, notes)
    answer = ask("restore", logs.write(), *TO)
    assert (answer["topic_id"], answer["settings"]) == (OLD, {"retention.ms": "5000"})
    assert (answer["records"], answer["partitions"][0]["present_records"]) == (4, 3)


def test_notes_about_an_earlier_topic_of_the_name_do_not_count():
    notes = Notes(OLD, T0, {0: 7, 1: 0}, {"retention.ms": Hold("-1", None)}, "done", ("0a",))
    assert read_notes("t", OLD, notes.as_commits({0: 9})) == notes
    assert read_notes("t", NEW, notes.as_commits({})) is None


def test_of_two_deleted_topics_the_user_chooses(logs, cluster, tmp_path):
    first = deleted(logs)
    logs.write()
    second = logs.path / f"t-0.{'f' * 32}-delete"
    first.path.rename(second)
    logs.partitions = []
    logs.partition("t", state="delete", topic_id=NEW).segment(batch(9))
    result = run("restore", logs.write(), *TO)
    assert (result.exit_code, "Choose one with --topic-id" in result.stderr) == (2, True)
    unlisted = ask("restore", logs.path, *TO, "--topic-id", NEW, exit_code=1)
    assert unlisted["records"] == 9 and "cannot tell" in unlisted["partitions"][0]["doubts"][0]
    assert ask("restore", second, *TO)["records"] == 4


def test_an_export_gives_the_records_and_a_log_dir_their_past(logs, cluster, tmp_path):
    deleted(logs, settings={"cleanup.policy": "compact"})
    committed(logs, "billing", (T0 - 9, 6), (T0, None))
    export(logs.write(), tmp_path / "out", "--include-deleted", "--format", "jsonl")
    alone = ask("restore", tmp_path / "out", *TO, "--set", "retention.ms=1h")
    assert (alone["records"], alone["settings"], alone["groups"]) == (4, {"retention.ms": "3600000"}, [])
    both = ask("restore", tmp_path / "out", logs.path, *TO, "--from-offset", 1)
    assert (both["records"], both["settings"]) == (3, {"cleanup.policy": "compact"})
    assert both["groups"][0]["commits"][0]["new_offset"] == 2


def test_what_the_client_cannot_keep_is_said_first(logs, cluster):
    logs.partition("t").segment(batch(2, timestamp=0, headers=[("a\0", None)]))
    remarks = " ".join(ask("restore", logs.write(), *TO)["remarks"])
    assert ("becomes 1 in 2 records" in remarks, "U+FFFD" in remarks) == (True, True)


def test_nothing_under_path_changes(logs, cluster):
    deleted(logs)
    committed(logs, "billing", (T0 - 9, 6), (T0, None))
    before = state(logs.write())
    assert "Would restore 4 records" in run("restore", logs.path, *TO).stdout
    assert state(logs.path) == before


@pytest.mark.parametrize(
    ("options", "error"),
    [
        (["--topic", "t*"], "exactly one topic"),
        (["--topic", "t", "--into", "a b"], "--into takes"),
        (["--topic", "__consumer_offsets"], "only Kafka itself"),
        (["--topic", "absent"], "no partition of absent"),
    ],
)
def test_bad_usage(logs, cluster, options, error):
    deleted(logs)
    result = run("restore", logs.write(), *options, *TO[2:])
    assert (result.exit_code, error in result.stderr) == (2, True), result.stderr


@pytest.mark.parametrize("accident", ["deletion", "cut", "cut-to-come"])
def test_the_first_screen_prints_the_command_for_the_files_that_it_keeps(logs, cluster, accident):
    if accident == "deletion":
        deleted(logs)
    else:
        partition = logs.partition("t", log_start=4)
        partition.segment(batch(4), state="deleted" if accident == "cut" else None)
        partition.segment()
    committed(logs, "billing", (T0 - 9, 1))
    (remedy,) = (
        each["remedy"]
        for each in ask("summary", logs.write(), "--now", T0)["findings"]
        if each["code"] in ("topic-deleted", "data-cut")
    )
    assert "segments restore" in run("summary", logs.path, "--now", T0, "--all").stdout
    subprocess.run(["bash", "-c", remedy["command"]], check=True)
    subprocess.run("rm -rf t-0/*00.* *-delete", shell=True, cwd=logs.path, check=True)
    _, *words = shlex.split(remedy["afterwards"].replace("$BOOTSTRAP", TO[-1]))
    answer = ask(*words)
    assert (answer["records"], answer["groups"][0]["commits"][0]["unread"]) == (4, 3)


def test_the_stated_loss_is_that_on_the_broker_that_keeps_least(logs, cluster):
    deleted(logs)
    brokers = [BROKER | {"log.retention.hours": "-1"}, BROKER | {"log.retention.ms": str(HOUR)}]
    cluster.target = replace(cluster.target, broker_settings=brokers)
    text = " ".join(run("restore", logs.write(), *TO).stdout.split())
    assert "Retention is held off" in text
    assert "older than 1h, for ever. At present that is up to 4 of the 4" in text


@pytest.mark.parametrize(("isr", "is_complete"), [([1, 2, 3], True), ([1], True), ([2, 3], False)])
def test_a_copy_that_was_out_of_sync_at_the_deletion_is_not_complete(
    logs, cluster, tmp_path, isr, is_complete
):
    """A broker that was down while the topic took 10 more records and was deleted had 10 of 20."""
    deleted(logs, *at(T0 - HOUR, metadata.partition_change(OLD, 0, isr=isr, leader=isr[0])))
    result = run("restore", logs.write(), *TO)
    assert (result.exit_code, "in sync only on" in result.stdout) == (not is_complete, not is_complete)
    exported = run("export", logs.path, "--include-deleted", "--format", "jsonl", "-o", tmp_path / "out")
    assert exported.exit_code == (not is_complete)


@pytest.mark.parametrize(("commit", "is_complete"), [(7, True), (8, False)])
def test_a_commit_beyond_the_end_shows_that_records_are_missing(logs, cluster, commit, is_complete):
    deleted(logs)
    committed(logs, "billing", (T0 - 9, commit), (T0 + 9, None))
    result = run("restore", logs.write(), *TO, "--to-offset", 1)
    assert (result.exit_code, "end at offset 7" in result.stdout) == (not is_complete, not is_complete)
