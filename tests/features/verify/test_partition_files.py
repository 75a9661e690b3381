"""Findings about one partition's files."""

import os
import shutil
import tempfile
import zlib
from pathlib import Path

import pytest

import logparse
from tests.features.verify.bench import BATCH, Bench
from tests.support import damage
from tests.support.cli import ask
from tests.support.damage import OF_ITS_SIBLINGS
from tests.support.encoder import T0, batch
from tests.support.logdir import MINUTE


def test_a_healthy_log_dir_has_no_error(stopped):
    answer = stopped.verify()
    assert {finding["severity"] for finding in answer["findings"]} <= {"info"}
    assert (answer["will_start"], answer.cuts, answer["removals"], answer["log_ends"]) == (True, [], [], [])


def test_what_a_running_broker_leaves_is_harmless(crashed):
    answer = crashed.verify(now=T0 + MINUTE)
    assert {finding["severity"] for finding in answer["findings"]} == {"info"}
    assert answer.files("unclean-shutdown", "info") == [crashed.first]
    assert crashed.logs[3].with_suffix(".timeindex") in answer.files("padded-index", "info")


@pytest.mark.parametrize(
    ("kind", "code", "severity", "suffix"),
    [
        ("missing-index", "missing-index", "info", ".index"),
        ("missing-time-index", "missing-time-index", "warning", ".timeindex"),
        ("garbled-index", "bad-index", "error", ".index"),
        ("garbled-time-index", "bad-time-index", "error", ".timeindex"),
        ("padded-index", "padded-index", "info", ".index"),
        ("txn-index-and-bad-crc", "bad-txn-index", "error", ".txnindex"),
        ("producer-snapshot-and-bad-crc", "bad-producer-snapshot", "error", ".snapshot"),
    ],
)
def test_files_beside_a_closed_segment(stopped, kind, code, severity, suffix):
    OF_ITS_SIBLINGS[kind](stopped.logs[1])
    answer = stopped.verify()
    assert answer.files(code, severity) == [stopped.logs[1].with_suffix(suffix)]
    assert answer["will_start"] is True


@pytest.mark.parametrize(("number", "severity"), [(0, "error"), (2, "warning")])
def test_a_padded_time_index_is_an_error_unless_a_start_rebuilds_it(crashed, number, severity):
    os.truncate(index := crashed.logs[number].with_suffix(".timeindex"), 1200)
    assert crashed.verify().files("bad-time-index", severity) == [index]


def test_a_clean_stop_leaves_the_indexes_of_a_deleted_topic_padded(stopped):
    segment = stopped.model.partition("old", state="delete").segment(BATCH)
    stopped.model.write()
    segment.write(is_open=True)
    assert not stopped.verify().errors


def test_a_time_index_that_ends_early(stopped):
    os.truncate(stopped.logs[1].with_suffix(".timeindex"), 0)
    assert stopped.verify().files("time-index-disagrees", "warning") == [stopped.logs[1]]


def test_a_txn_index_of_a_newer_version_is_fatal(stopped):
    damage.write_aborted(stopped.logs[1], 1, 30)
    assert stopped.verify().blockers == [("bad-txn-index", stopped.logs[1].with_suffix(".txnindex"))]


def test_a_lost_segment(stopped):
    stopped.logs[1].unlink()
    answer = stopped.verify()
    assert answer.files("segment-gap", "error") == [stopped.logs[0]]
    assert {file.suffix for file in answer.files("orphan-index", "warning")} == {".index", ".timeindex"}


def test_a_lost_segment_under_tmp_points_to_the_systems_cleaner():
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        bench = Bench(Path(home), running=False)
        assert not bench.verify().files("temporary-location", "warning")
        bench.logs[1].unlink()
        assert bench.verify().files("temporary-location", "warning") == [bench.first]


def test_a_gap_is_only_a_warning_while_the_topic_may_be_compacted(tmp_path):
    bench = Bench(tmp_path, running=False, kraft=False)
    for kind in (".log", ".index", ".timeindex"):
        bench.logs[1].with_suffix(kind).unlink()
    assert bench.verify().files("segment-gap", "warning") == [bench.logs[0]]


def test_the_cleaner_leaves_gaps(stopped):
    table = stopped.model.partition("table", config={"cleanup.policy": "compact"}, cleaner_offset=50)
    first = table.segment(BATCH)
    table.segment(BATCH, base_offset=50)
    stopped.model.write()
    answer = stopped.verify()
    assert answer.files("compaction-gap", "info") == [first.file()]
    assert not answer.errors


def test_a_legacy_wrapper_that_cannot_be_opened(stopped):
    wrapper = batch(3, magic=1, codec="gzip").encoded
    entry = wrapper[16:-12] + bytes(12)
    stopped.logs[0].write_bytes(wrapper[:12] + zlib.crc32(entry).to_bytes(4) + entry)
    assert stopped.verify().files("bad-records", "error") == [stopped.logs[0]]


def test_a_batch_over_the_limit_is_not_cut(crashed):
    answer = crashed.verify(crashed.home, "--max-batch-bytes", 1000)
    assert set(answer.files("batch-over-limit", "error")) == set(crashed.logs)
    assert answer.cuts == []


def test_files_that_a_live_broker_has_half_written(crashed):
    damage.overwrite(crashed.logs[3].with_suffix(".index"), 12, bytes(4))
    crashed.logs[3].with_suffix(".snapshot").write_bytes(b"")
    answer = crashed.verify()
    assert answer.files("bad-index", "warning") and answer.files("bad-producer-snapshot", "warning")
    assert not answer.errors


def test_a_segment_that_the_cleaner_replaces_during_the_run(crashed):
    inspection = logparse.inspect(crashed.first, deep=True, now=T0)
    merged = crashed.logs[0].with_suffix(".tmp")
    merged.write_bytes(crashed.logs[0].read_bytes() + crashed.logs[1].read_bytes())
    merged.replace(crashed.logs[0])
    damage.overwrite(
        crashed.logs[0].with_suffix(".index"), 16, (35).to_bytes(4) + (11 * BATCH.size).to_bytes(4)
    )
    assert [f for f in logparse.verify(inspection).findings if f.severity == "error"] == []


def test_a_partition_that_the_checkpoint_and_the_metadata_know_is_missed(logs):
    logs.partition("kept").segment(batch())
    gone = logs.partition("gone")
    gone.segment(batch(5))
    logs.write()
    shutil.rmtree(gone.path)
    findings = ask("verify", logs.path)["findings"]
    assert [finding["file"] for finding in findings if finding["code"] == "missing-partition"] == [
        str(gone.path)
    ]
