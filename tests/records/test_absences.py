"""Every command takes the same absent offsets for lost, and only evidence explains one."""

import json
import os
import re
import shutil
import struct

import pytest

from tests.support.cli import ask, run
from tests.support.encoder import T0, AbortedTxn, Producer, batch, marker
from tests.support.exports import gaps_of, offsets_in
from tests.support.logdir import DAY, LogDir
from tests.support.rescue import in_transaction, numbered, plain, replica, spoil, written

COMPACT = {"cleanup.policy": "compact"}
BATCHES = numbered(*plain(6))
ALL_KINDS = ".log", ".index", ".timeindex"


def exported(path, output, *options):
    result = run("export", path, "-o", output, "--format", "jsonl", "--now", T0, *options)
    manifest = json.loads((output / "manifest.json").read_text())
    assert result.exit_code == (not manifest["complete"])
    return manifest


def findings_of(*command):
    return json.loads(run(*command, "--now", T0, "--format", "json").stdout)["findings"]


def holes_in(*command):
    found = (re.match(r"offsets (\d+) to (\d+) are missing", f["message"]) for f in findings_of(*command))
    return [(int(match[1]), int(match[2])) for match in found if match]


def table(logs, batches=BATCHES, config=COMPACT, **options):
    """A sole replica with segments at 0, 10 and 20, which a group has yet to read."""
    partition = logs.partition("t", config=config, **options)
    for base in (0, 10, 20):
        partition.segment(base_offset=base).batches += (
            b for b in batches if base <= b.base_offset < base + 10
        )
    logs.commit("readers", "t", 0, 0)
    logs.write()
    return partition


def remove(number, *kinds):
    return lambda partition: [partition.segments[number].file(kind).unlink() for kind in kinds]


def cut(batches, *kinds):
    size = sum(each.size for each in BATCHES[2 : 2 + batches])
    return lambda partition: [os.truncate(partition.segments[1].file(kind), size) for kind in kinds]


LOSSES = {
    "emptied": (None, cut(0, ".log"), 10, 19),
    "emptied-with-its-indexes": (None, cut(0, *ALL_KINDS), 10, 19),
    "emptied-where-the-cleaner-was": (20, cut(0, ".log"), 10, 19),
    "cut-between-batches": (None, cut(1, ".log"), 15, 19),
    "removed": (None, remove(1, *ALL_KINDS), 10, 19),
    "removed-beyond-the-checkpoint": (10, remove(1, *ALL_KINDS), 10, 19),
    "log-removed-where-the-cleaner-was": (20, remove(1, ".log"), 10, 19),
    "first-removed": (20, remove(0, *ALL_KINDS), 0, 9),
}


@pytest.mark.parametrize(("cleaned_below", "harm", "first", "last"), LOSSES.values(), ids=LOSSES)
def test_every_command_reports_the_same_hole(logs, tmp_path, cleaned_below, harm, first, last):
    harm(table(logs, cleaner_offset=cleaned_below))
    assert gaps_of(exported(logs.path, tmp_path / "out")) == [(first, last, "lost")]
    assert run("repair", logs.path, "--topic", "t", "-o", tmp_path / "repaired").exit_code == 1
    for command in (["verify"], ["replicas", "--deep"], ["dump", "--topic", "t"]):
        assert holes_in(*command, logs.path) == [(first, last)], command
    [position] = json.loads(run("groups", logs.path, "--format", "json").stdout)["positions"]
    expected = (0, [(first, last)]) if first else (10, [])
    assert (position["lost"], holes_in("groups", "--deep", logs.path)) == expected
    run("capture", logs.path, "--deep", "-o", tmp_path / "capture")
    assert holes_in("replicas", "--deep", tmp_path / "capture") == [(first, last)]


@pytest.mark.parametrize("config", [COMPACT, None])
def test_a_batch_that_was_cut_out_of_a_log_that_no_cleaner_has_seen(logs, tmp_path, config):
    table(logs, [*BATCHES[:2], *BATCHES[3:]], config)
    assert gaps_of(exported(logs.path, tmp_path / "out")) == [(10, 14, "lost")]
    assert holes_in("verify", logs.path) == holes_in("replicas", "--deep", logs.path) == [(10, 14)]


def test_what_the_cleaner_is_known_to_have_removed_is_no_loss(logs, tmp_path):
    table(logs, [BATCHES[0], *BATCHES[4:]], cleaner_offset=20)
    assert gaps_of(exported(logs.path, tmp_path / "out")) == [(5, 19, "compacted")]
    assert holes_in("verify", logs.path) == holes_in("dump", logs.path, "--topic", "t") == []


@pytest.mark.parametrize(
    ("cleaned_below", "aborted_from", "holes"), [(12, 15, []), (12, 17, [(15, 19)]), (10, 15, [(15, 19)])]
)
def test_a_cleaning_that_ends_inside_a_segment_takes_its_aborted_tail(
    logs, cleaned_below, aborted_from, holes
):
    kept = [*BATCHES[:3], marker(7, commit=False, offset=20)]
    partition = table(logs, kept, cleaner_offset=cleaned_below)
    partition.segments[2].file(".txnindex").write_bytes(struct.pack(">hqqqq", 0, 7, aborted_from, 20, 21))
    assert holes_in("verify", logs.path) == holes_in("dump", logs.path, "--topic", "t") == holes


def test_a_cleaning_that_has_not_written_its_checkpoint_yet(logs, tmp_path):
    partition = table(logs, [BATCHES[0], *BATCHES[2:]])
    partition.segment(base_offset=0, state="deleted").batches += BATCHES[:2]
    assert gaps_of(exported(logs.write(), tmp_path / "out")) == [(5, 9, "compacted")]


def test_a_replica_that_was_filled_from_a_cleaned_log(tmp_path):
    fetched = [BATCHES[0], BATCHES[2], BATCHES[4], BATCHES[5]]
    root = written(replica(tmp_path / "in", 1, fetched, rolls=(1, 3), config=COMPACT))
    assert gaps_of(exported(root, tmp_path / "out")) == [(5, 9, "compacted"), (15, 19, "compacted")]


def test_a_first_segment_that_retention_took_is_no_loss(logs, tmp_path):
    remove(0, *ALL_KINDS)(table(logs, config=None, leader_epochs=[(0, 10)]))
    assert exported(logs.path, tmp_path / "out")["complete"]


def test_a_first_segment_is_missed_under_zookeeper_too(tmp_path):
    logs = LogDir(tmp_path / "in", kraft=False)
    remove(0, *ALL_KINDS)(table(logs, config=None))
    assert gaps_of(exported(logs.path, tmp_path / "out")) == [(0, 9, "lost")]


@pytest.mark.parametrize("number", [1, 2])
@pytest.mark.parametrize("harmed", [0, 1])
def test_an_emptied_segment_is_filled_from_a_replica_and_is_no_index_fault(tmp_path, harmed, number):
    copies = [replica(tmp_path / "in", n, BATCHES, rolls=(2, 4), config=COMPACT) for n in (1, 2)]
    root = written(*copies)
    os.truncate(copies[harmed].segments[number].file(), 0)
    assert exported(root, tmp_path / "out")["complete"]
    assert offsets_in(tmp_path / "out/t") == list(range(30))
    [row] = json.loads(run("replicas", root, "--deep", "--format", "json").stdout)["partitions"]
    assert row["status"] != "same"
    codes = {f["code"] for f in findings_of("verify", copies[harmed].log_dir) if f["severity"] != "info"}
    assert "segment-gap" in codes and not any("index" in code for code in codes)


def test_a_copy_outside_the_isr_is_not_complete(tmp_path):
    root = written(replica(tmp_path / "in", 2, BATCHES, isr=[1]))
    assert not exported(root, tmp_path / "out")["complete"]
    assert run("repair", root, "--topic", "t", "-o", tmp_path / "repaired").exit_code == 1


@pytest.mark.parametrize(
    ("running", "began_ms", "now_ms", "is_complete"),
    [
        (True, T0, T0, True),
        (False, T0, T0, False),
        (True, T0 - DAY, T0, False),
        (True, T0, T0 + 60_000, False),
    ],
    ids=["in-flight", "stopped", "hanging", "just-crashed"],
)
def test_only_a_transaction_in_flight_may_hold_records_back(tmp_path, running, began_ms, now_ms, is_complete):
    logs = LogDir(tmp_path / "in", running=running)
    logs.partition("t").segment(batch(), in_transaction(7, timestamp=began_ms), batch(5))
    assert exported(logs.write(), tmp_path / "out", "--now", now_ms)["complete"] == is_complete
    assert exported(logs.path, tmp_path / "all", "--include-uncommitted")["complete"]


@pytest.mark.parametrize(("middle", "offsets"), [(batch(), [0, 1, 9, 10]), (marker(7), [9, 10])])
def test_damaged_batches_hide_a_marker_only_if_one_can_be_among_them(tmp_path, middle, offsets):
    batches = numbered(in_transaction(7), batch(3), middle, batch(3), in_transaction(7), marker(7))
    root = written(leader := replica(tmp_path / "in", 1, batches))
    for each in batches[1:4]:
        spoil(leader, each.base_offset)
    exported(root, tmp_path / "out")
    assert offsets_in(tmp_path / "out/t") == offsets


@pytest.mark.parametrize("listed", [0, 1, 2])
def test_verify_misses_each_abort_that_the_index_lacks(tmp_path, listed):
    logs, abort = LogDir(tmp_path, running=False), marker(7, commit=False)
    partition = logs.partition("t")
    partition.segment(in_transaction(7))
    entries = [AbortedTxn(7, 0, 2, 3), AbortedTxn(7, 3, 5, 6)]
    partition.segment(
        abort, in_transaction(7), abort, abort, aborted=entries[:listed]
    )  # the last ends nothing
    partition.segment(in_transaction(7), marker(7))
    found = [f["message"] for f in findings_of("verify", logs.write()) if f["code"] == "unindexed-abort"]
    assert [re.findall(r"\d+", message) for message in found] == [[["2", "2"]], [["1", "5"]], []][listed]


def explained(path, offset, *options):
    question = path, "--topic", "t", "--offset", offset, "--now", T0, *options
    [record] = ask("explain", *question)["records"]
    return record["missing_because"], " ".join(run("explain", *question).stdout.split())


@pytest.mark.parametrize(
    ("writers", "severity"),
    [
        ([Producer(7, last_offset=18, coordinator_epoch=0), Producer(8, last_offset=14)], None),
        ([Producer(7, last_offset=18, coordinator_epoch=0, timestamp=T0 + DAY)], "warning"),
        (None, "warning"),
        ([Producer(7, last_offset=18, coordinator_epoch=0), Producer(8, last_offset=16)], "error"),
    ],
    ids=["aborted", "written-after-the-segment", "no-snapshot", "not-transactional"],
)
def test_a_second_partial_cleaning_takes_the_markers_and_their_index(logs, tmp_path, writers, severity):
    partition = table(logs, [*BATCHES[:3], *BATCHES[4:]], cleaner_offset=13)
    partition.segments[2].producers = writers
    gaps = [f for f in findings_of("verify", logs.write()) if f["code"] == "segment-gap"]
    assert [gap["severity"] for gap in gaps] == [severity] * bool(severity)
    assert any("cannot tell" in gap["message"] for gap in gaps) == (severity == "warning")
    cause = "lost" if severity else "compacted"
    assert gaps_of(exported(logs.path, tmp_path / "out")) == [(15, 19, cause)]
    assert explained(logs.path, 17)[0] == cause


def test_a_gap_between_cleaned_segments_is_not_known_to_be_compaction(logs, tmp_path):
    remove(1, *ALL_KINDS)(table(logs, BATCHES[1:], cleaner_offset=20))
    doubt = "A segment that was removed with all its indexes would look the same."
    assert doubt in explained(logs.path, 12)[1]
    assert doubt in " ".join(run("export", logs.path, "-o", tmp_path / "out").stdout.split())
    assert "has no record: compaction removed it." in explained(logs.path, 2)[1]


def test_a_gap_in_a_topic_of_unknown_policy_is_not_known_to_be_compaction(tmp_path):
    logs = LogDir(tmp_path / "in", kraft=False)
    table(logs, [BATCHES[0], *BATCHES[1::2]], config=None)
    doubt = "The files do not show whether the topic is compacted. Give --topic-config."
    assert doubt in explained(logs.path, 12)[1]
    assert doubt in " ".join(run("export", logs.path, "-o", tmp_path / "out").stdout.split())


@pytest.mark.parametrize(("harm", "first"), [(remove(0, *ALL_KINDS), 0), (remove(1, *ALL_KINDS), 10)])
def test_explain_knows_a_removed_segment(logs, harm, first):
    harm(table(logs, config=None))
    assert explained(logs.path, first + 1)[0] == "lost"


@pytest.mark.parametrize("config", [COMPACT, None])
@pytest.mark.parametrize("first", [0, 5, 10, 25])
def test_every_command_says_the_same_of_a_gap_that_repair_left(tmp_path, config, first):
    logs = LogDir(tmp_path / "in", running=False)
    partition = table(logs, config=config)
    spoil(partition, first)
    assert explained(logs.path, first + 1)[0] == "damaged"
    for attempt in ("first", "second"):
        assert run("repair", logs.path, "--topic", "t", "-o", tmp_path / attempt, "--now", T0).exit_code == 1
        shutil.rmtree(partition.path)
        shutil.copytree(tmp_path / attempt / "t-0", partition.path)
        cause, text = explained(logs.path, first + 1)
        assert cause == "lost" and "damage" not in text
        assert gaps_of(exported(logs.path, tmp_path / f"{attempt}-export")) == [(first, first + 4, "lost")]
        for command in (["verify"], ["replicas", "--deep"], ["groups", "--deep"]):
            found = findings_of(*command, logs.path)
            [gap] = (finding for finding in found if finding["code"].endswith("-gap"))
            assert gap["code"] == "offset-gap" and f"offsets {first} to {first + 4} are" in gap["message"]
