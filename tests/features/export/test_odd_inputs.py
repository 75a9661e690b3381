"""What real disks hold: old brokers' folders, single files, and odd names, times and sizes."""

import os

import pyarrow.parquet
import pytest

from logparse.features.export import jsonl
from tests.support.cli import run
from tests.support.encoder import T0, batch
from tests.support.exports import export, gaps_of, offsets_in, rows_of
from tests.support.logdir import LogDir


def records_by_directory(manifest):
    return sorted((p["directory"], p["partition"], p["records"]) for p in manifest["partitions"])


def test_a_timestamp_that_is_no_date_is_kept_as_a_number(logs, tmp_path):
    last_ms = 253_402_300_799_999
    times = [last_ms, last_ms + 1, T0 * 10**6, -1]
    logs.partition("t").segment(*(batch(timestamp=time) for time in times))
    export(logs.write(), tmp_path / "out")
    rows = pyarrow.parquet.read_table(tmp_path / "out/t").to_pylist()
    assert [row["timestamp"] and row["timestamp"].year for row in rows] == [9999, None, None, None]
    assert [row["out_of_range_timestamp_ms"] for row in rows] == [None, last_ms + 1, T0 * 10**6, None]


def test_only_kafkas_own_topics_are_left_out(logs, tmp_path):
    for topic in ("__debezium-heartbeat.db", ".segments-unfinished", "manifest.json"):
        logs.partition(topic).segment(batch())
    logs.commit("billing", "t", 0, 1)
    manifest = export(logs.write(), tmp_path / "out", "--topic", "*", "--topic", "__debezium*")
    assert [len(rows_of(tmp_path / "out" / p["directory"])) for p in manifest["partitions"]] == [1, 1, 1]
    named = export(logs.path, tmp_path / "own", "--topic", "__consumer*")
    assert [p["topic"] for p in named["partitions"]] == ["__consumer_offsets"]


def test_a_segment_as_path_gives_only_its_records(logs, tmp_path):
    partition = logs.partition("t", log_start=3)
    deleted, middle, _ = (partition.segment(batch(3), state=state) for state in ("deleted", None, None))
    logs.write()
    export(middle.file(), tmp_path / "middle")
    assert offsets_in(tmp_path / "middle/t") == [3, 4, 5]
    refusal = run("export", deleted.file(), "--output", tmp_path / "deleted")
    assert (refusal.exit_code, "Add --include-deleted" in refusal.stderr) == (2, True)
    export(deleted.file(), tmp_path / "deleted", "--include-deleted")
    assert offsets_in(tmp_path / "deleted/t") == [0, 1, 2]


def deleted_without_an_id(folder, broker_id, values):
    logs = LogDir(folder / f"broker-{broker_id}", broker_id=broker_id, kraft=False)
    for number, value in enumerate(values):
        logs.partition("t", number, topic_id=None, state="delete").segment(batch(2, value=value))
    logs.write()
    for number, partition in enumerate(logs.partitions):
        partition.path.rename(logs.path / f"t-{number}.{broker_id:016}{number:016}-delete")


def test_a_deleted_topic_without_an_id_is_one_topic_with_each_record_once(tmp_path):
    for broker_id in (1, 2):
        deleted_without_an_id(tmp_path / "in", broker_id, [b"a", b"b"])
    manifest = export(tmp_path / "in", tmp_path / "out", "--include-deleted", exit_code=1)
    assert records_by_directory(manifest) == [("t", 0, 2), ("t", 1, 2)]


def test_deleted_folders_with_other_records_stay_apart(tmp_path):
    deleted_without_an_id(tmp_path / "in", 1, [b"one topic"])
    deleted_without_an_id(tmp_path / "in", 2, [b"another"])
    manifest = export(tmp_path / "in", tmp_path / "out", "--include-deleted", exit_code=1)
    assert records_by_directory(manifest) == [(f"t@{n:016}{0:016}-delete", 0, 2) for n in (1, 2)]


def test_a_partition_that_lacks_the_id_stays_with_its_topic(tmp_path):
    logs = LogDir(tmp_path / "in", kraft=False)
    logs.partition("t", 0).segment(batch())
    logs.partition("t", 1, topic_id=None).segment(batch())
    assert records_by_directory(export(logs.write(), tmp_path / "out")) == [("t", 0, 1), ("t", 1, 1)]


@pytest.mark.parametrize(("age_ms", "gaps"), [(10_000, []), (10_001, [(1, 1, "withheld")])])
def test_a_copy_without_mtimes_keeps_its_last_seconds(tmp_path, age_ms, gaps):
    logs = LogDir(tmp_path / "in", kraft=False)
    logs.partition("t", topic_id=None, high_watermark=1).segment(batch(), batch(timestamp=T0))
    logs.partition("busy", topic_id=None).segment(batch(timestamp=T0 + age_ms))
    for file in logs.write().rglob("*"):
        os.utime(file, (T0 // 1000 + 86_400,) * 2)
    assert gaps_of(export(logs.path, tmp_path / "out")) == gaps


def test_records_that_compress_well_are_held_a_few_at_a_time(logs, tmp_path, monkeypatch):
    counts = []
    monkeypatch.setattr(jsonl.JsonLinesFile, "add", lambda _, b: counts.append(len(b)) or jsonl.Remarks())
    logs.partition("t").segment(*[batch(value=bytes(1 << 20), codec="zstd")] * 40)
    export(logs.write(), tmp_path / "out", "--format", "jsonl")
    assert sum(counts) == 40
    assert max(counts) <= 16
