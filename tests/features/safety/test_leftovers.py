"""A folder that was set aside is removed only if the cluster does not need it."""

import errno
import fcntl
import os
import subprocess
import sys
import threading

import pytest

from logparse.sources.local import LocalDisk
from tests.support.cli import ask, run
from tests.support.encoder import T0, batch, metadata
from tests.support.logdir import LogDir

T = metadata.id_for("t")
STORIES = {
    "the metadata was formatted again": ([], False),
    "the topic was made again after a format": ([metadata.topic("t", metadata.id_for("new"))], False),
    "the topic was deleted": ([metadata.topic("t"), metadata.remove_topic(T)], True),
    "the replica was moved away": ([metadata.topic("t"), metadata.partition(T, 0, replicas=[2, 3])], True),
    "its new replicas are down": (
        [metadata.topic("t"), metadata.partition(T, 0, replicas=[2], leader=-1)],
        False,
    ),
    "this broker is still the only replica": ([metadata.topic("t"), metadata.partition(T, 0)], False),
}


def is_offered(logs, *options):
    questions = ["plan", "--free", "1GiB", *options], ["explain"]
    return ["rm -r" in run(*question, logs.write(), "--now", T0, "--all").stdout for question in questions]


@pytest.mark.parametrize("story", STORIES)
def test_a_stray(logs, story):
    records, is_safe = STORIES[story]
    logs.metadata += records
    logs.partition("t", state="stray").segment(batch(5))
    assert is_offered(logs) == [is_safe] * 2
    answer = ask("plan", logs.path, "--now", T0, "--free", 1)
    assert answer["reached"] == is_safe
    assert [step["advice"]["command"].split()[0] for step in answer["withheld"]] == (
        [] if is_safe else ["kafka-topics.sh"]
    )
    assert ("stray-may-be-needed" in [finding["code"] for finding in answer["findings"]]) != is_safe


@pytest.mark.parametrize(
    ("live", "is_safe"), [(batch(5), True), (batch(5, value=b"other"), False), (batch(2), False)]
)
def test_a_live_replica_must_hold_the_same_records_and_not_only_the_same_offsets(logs, live, is_safe):
    logs.partition("t", state="stray").segment(batch(5))
    logs.partition("t").segment(live)
    assert is_offered(logs) == [is_safe] * 2


def removal(logs):
    steps = ask("plan", logs.write(), "--now", T0, "--free", 1)["steps"]
    return next(step["advice"] for step in steps if step["kind"] == "stray-dir")


def test_a_moved_replicas_stray_goes_only_while_a_replica_that_was_in_sync_leads(logs):
    logs.metadata += STORIES["the replica was moved away"][0]
    logs.partition("t", state="stray").segment(batch(5))
    assert f"| segments confirm --id t={T} --led-by t:0=2,3 && " in removal(logs)["check"]


def test_a_stopped_brokers_stray_goes_only_while_its_live_replica_is_unchanged(logs):
    logs.running = False
    logs.partition("t", state="stray").segment(batch(5))
    live = logs.partition("t").segment(batch(5))
    check = removal(logs)["check"]
    assert subprocess.run(["bash", "-c", check]).returncode == 0
    live.file().write_bytes(b"")
    assert subprocess.run(["bash", "-c", check]).returncode == 1


def test_no_stray_is_offered_without_a_metadata_log(logs):
    logs.partition("t", state="stray").segment(batch(5))
    logs.metadata = []
    assert is_offered(logs) == [False] * 2


def test_a_stray_without_an_id_is_offered_only_if_it_is_empty(logs):
    stray = logs.partition("t", state="stray", topic_id=None)
    assert is_offered(logs) == [True] * 2
    stray.append(batch(5))
    assert is_offered(logs) == [False] * 2


def test_a_delete_folder_that_is_a_live_partitions_only_copy_is_not_offered(logs):
    logs.partition("t", state="delete").segment(batch(5))
    assert is_offered(logs, "--stopped")[0]
    logs.metadata += STORIES["this broker is still the only replica"][0]
    assert not is_offered(logs, "--stopped")[0]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists its locks")
def test_stopped_is_not_believed_while_a_process_holds_the_lock(logs):
    logs.partition("t", state="delete").segment(batch(5))
    question = "plan", logs.write(), "--now", T0, "--free", 1, "--stopped"
    with (logs.path / ".lock").open("w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        screen = " ".join(run(*question).stdout.split())
    assert ("rm -r" in screen, "so the broker is running" in screen) == (False, True)


def test_stopped_is_not_believed_while_checkpoints_are_written(logs):
    """The lock of a broker in another container cannot be seen."""
    logs.partition("t", state="delete").segment(batch(5))
    checkpoint, done = logs.write() / "replication-offset-checkpoint", threading.Event()

    def keep_writing():
        while not done.wait(0.02):
            os.utime(checkpoint)

    os.utime(checkpoint)
    writer = threading.Thread(target=keep_writing)
    writer.start()
    try:
        answer = ask("plan", logs.path, "--free", 1, "--stopped")
    finally:
        done.set()
        writer.join()
    assert (answer["steps"], len(answer["withheld"])) == ([], 1)


def stated_offsets(logs, *options):
    steps = ask("plan", logs.write(), "--now", T0, "--free", "1GiB", *options)["steps"]
    losses = {step["kind"]: step["advice"]["loss"] for step in steps if step["advice"]}
    return {kind: (loss["first_offset"], loss["end_offset"]) for kind, loss in losses.items()}


def test_the_loss_of_a_folder_includes_what_could_still_be_rescued_from_it(logs):
    logs.metadata += STORIES["the topic was deleted"][0]
    stray = logs.partition("t", state="stray", leader_epochs=[(0, 8)])
    stray.segment(batch(5), state="deleted")
    stray.segment(batch(5))
    assert stated_offsets(logs)["stray-dir"] == (0, 10)


def test_the_offsets_in_deleted_files_are_stated(logs):
    partition = logs.partition("t")
    partition.segment(batch(5), base_offset=20, state="deleted")
    partition.segment(batch(5))
    assert stated_offsets(logs, "--stopped") == {"deleted": (20, 25)}


def test_a_stray_that_cannot_be_listed_is_not_taken_for_an_empty_one(logs, monkeypatch):
    logs.partition("t", state="stray").segment(batch(5))
    listing = LocalDisk.listing

    def refuse_strays(disk, path):
        if path.endswith("-stray"):
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return listing(disk, path)

    monkeypatch.setattr(LocalDisk, "listing", refuse_strays)
    assert is_offered(logs) == [False] * 2


def test_a_replica_that_is_out_of_sync_does_not_vouch_for_a_stray(tmp_path):
    """After an unclean election, it truncates these records as soon as it follows the new leader."""
    one, two = LogDir(tmp_path / "one"), LogDir(tmp_path / "two", broker_id=2)
    one.partition("t", state="stray").segment(batch(5))
    one.partition("t").segment(batch(2, value=b"other"))
    two.partition("t").segment(batch(5))
    for logs in (one, two):
        logs.metadata.append(metadata.partition_change(T, 0, leader=1, replicas=[1, 2], isr=[1]))
        logs.write()
    answer = ask("plan", tmp_path, "--now", T0, "--free", "1GiB")
    assert [step["kind"] for step in answer["withheld"]] == ["stray-dir"]
