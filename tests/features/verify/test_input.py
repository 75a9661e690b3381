"""Findings about what `verify` was given, and whether it can still say that the broker starts."""

import os
import tarfile
from types import SimpleNamespace

import pytest

from logparse.sources.host import Host
from logparse.sources.local import LocalDisk
from tests.features.verify.bench import BATCH
from tests.support.encoder import T0, Record, metadata
from tests.support.logdir import DAY


def test_a_broker_that_has_been_down_for_a_day_is_no_cause_for_a_warning(stopped):
    assert stopped.verify(now=T0 + DAY).files("old-copy", "info") == [stopped.first]


def test_a_fifo_is_passed_over(stopped):
    os.mkfifo(fifo := stopped.folder / "pipe")
    answer = stopped.verify()
    assert (answer["will_start"], answer.files("not-a-file", "warning")) == (True, [fifo])


def test_a_git_lfs_pointer_leaves_the_start_open(stopped):
    stopped.logs[1].write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 12368\n")
    answer = stopped.verify()
    assert (answer["will_start"], answer.files("git-lfs-pointer", "error")) == (None, [stopped.logs[1]])


def test_a_checkpoint_that_cannot_be_opened(stopped):
    (file := stopped.first / "cleaner-offset-checkpoint").unlink()
    file.mkdir()
    assert stopped.verify(stopped.folder).files("unreadable", "error") == [file]


def test_a_partition_of_an_older_topic(stopped):
    (stopped.folder / "partition.metadata").write_text(f"version: 0\ntopic_id: {metadata.id_for('older')}")
    answer = stopped.verify()
    assert (answer["will_start"], answer.files("unknown-topic", "warning")) == (True, [stopped.folder])


def test_a_partition_without_segments(stopped):
    for file in stopped.folder.glob("0*"):
        file.unlink()
    answer = stopped.verify()
    assert (answer["will_start"], answer.files("no-segments", "info")) == (True, [stopped.folder])


@pytest.mark.parametrize(
    ("free_mib", "flags", "will_start"), [(31, 0, None), (32, 0, True), (0, os.ST_RDONLY, True)]
)
def test_a_full_volume_leaves_the_start_open_unless_it_is_an_image(stopped, free_mib, flags, will_start):
    status = SimpleNamespace(
        f_frsize=1 << 20, f_blocks=1000, f_bfree=free_mib, f_bavail=free_mib, f_flag=flags
    )
    answer = stopped.verify(host=Host(disk=LocalDisk(statvfs=lambda _: status)))
    assert answer["will_start"] is will_start
    assert answer.files("volume-full", "warning") == ([] if will_start else [stopped.first])


@pytest.mark.parametrize("order", [sorted, lambda files: sorted(files, reverse=True)])
def test_an_archive_that_is_cut_anywhere_shows_only_the_cut(stopped, order):
    stopped.add_second()
    files = order(file for file in stopped.home.rglob("*") if file.is_file())
    with tarfile.open(archive := stopped.home / "logs.tar", "w") as writer:
        ends = []
        for file in files:
            writer.add(file, file.relative_to(stopped.home))
            ends.append(writer.offset)
    assert stopped.verify(archive)["will_start"] is True
    first_log = next(number for number, file in enumerate(files) if file.suffix == ".log")
    for end in reversed(ends[first_log::2]):
        os.truncate(archive, end + 100)
        answer = stopped.verify(archive)
        loud = [finding["code"] for finding in answer["findings"] if finding["severity"] != "info"]
        assert (answer["will_start"], loud, answer["truncations"]) == (None, ["bad-archive"], [])
    assert stopped.screen(archive).startswith("The archive is incomplete")


def test_a_batch_over_a_limit_is_no_all_clear(stopped):
    arguments = stopped.first, "--max-batch-bytes", "1KiB"
    answer = stopped.verify(*arguments)
    assert (answer["will_start"], answer["unseen"]) == (
        None,
        ["Some batches are over a limit, and were not read."],
    )
    assert "No damage" not in stopped.screen(*arguments)


def test_a_segment_behind_a_broken_link_is_no_all_clear(stopped):
    stopped.logs[0].unlink()
    stopped.logs[0].symlink_to("absent")
    assert stopped.verify()["will_start"] is None
    assert "No damage" not in stopped.screen()


def test_a_metadata_record_that_cannot_be_decoded_is_no_all_clear(stopped):
    stopped.add_metadata(Record(value=b"\1\2\0cut"))
    answer = stopped.verify()
    assert (answer["will_start"], answer.files("start-uncertain", "warning")) == (None, [stopped.metadata])


def test_a_part_of_a_log_dir_is_named_as_such(stopped):
    assert stopped.verify(stopped.folder)["unseen"] == ["Only a part of 1 log dir was asked for."]


def test_after_a_reformat_the_verdict_says_that_everything_goes_offline(stopped):
    stopped.model.metadata = [metadata.no_op()]
    stopped.model.write()
    answer = stopped.verify()
    assert (answer["will_start"], answer.errors) == (True, {"start-sets-aside"})
    assert [(row["path"], row["bytes"]) for row in answer["set_aside"]] == [
        (str(stopped.folder), 32 * BATCH.size)
    ]
    assert "in 1 partition would go offline as -stray" in stopped.screen()


def test_one_deleted_topic_among_others_is_set_aside_with_a_warning(stopped):
    stopped.add_second()
    stopped.add_metadata(metadata.remove_topic(metadata.id_for("other")))
    answer = stopped.verify()
    assert (answer.errors, [row["topic"] for row in answer["set_aside"]]) == (set(), ["other"])
