"""An export goes on where it stopped, and never loses or repeats what it has written."""

import errno
import itertools
import os
import shutil
from dataclasses import replace

import pytest

from logparse.features.export import tasks
from tests.support import FIXTURES
from tests.support.cli import run
from tests.support.encoder import batch, marker, metadata
from tests.support.exports import export, gaps_of, offsets_in, rows_of
from tests.support.logdir import LogDir
from tests.support.registry import add_schemas_topic, avro, framed, record_schema, registered
from tests.support.rescue import in_transaction, numbered, plain, replica, spoil, written

ORDER = record_schema("Order", id="long")


def tree(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("form", ["parquet", "jsonl"])
def test_a_disk_that_fills_at_any_write(logs, tmp_path, monkeypatch, form):
    monkeypatch.setattr(tasks, "_FILE_BYTES", 1)  # a file for each segment
    add_schemas_topic(logs, registered(1, "t-value", ORDER))
    partition = logs.partition("t")
    for value in (avro(1, ORDER, {"id": 1}), framed(1, b""), avro(1, ORDER, {"id": 3})):
        partition.segment(batch(2, value=value))
    options = ["--format", form, "--topic", "t", "--jobs", 1, "--now", 0]
    export(logs.write(), tmp_path / "clean", *options)
    assert offsets_in(tmp_path / "clean/t") == list(range(6))

    for failing in itertools.count():
        writes, output = itertools.count(), tmp_path / f"full-{failing}"

        def fsync(_descriptor, failing=failing, writes=writes):
            if next(writes) == failing:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        monkeypatch.setattr(os, "fsync", fsync)
        result = run("export", logs.path, "--output", output, *options)
        if result.exit_code == 0:
            break
        assert "no space left on device" in result.stderr
        assert not (output / "manifest.json").exists()
        export(logs.path, output, *options)
        assert tree(output) == tree(tmp_path / "clean")
    assert failing == 6  # the setup, three files, a note of the misfits, and the manifest


def test_records_that_retention_has_taken_since_stay_in_the_export(logs, tmp_path):
    partition = logs.partition("t")
    oldest = partition.segment(batch(2))
    partition.segment(batch(2))
    export(logs.write(), tmp_path / "out")
    for kind in (".log", ".index", ".timeindex"):
        oldest.file(kind).unlink()
    partition.segments.remove(oldest)
    partition.append(batch(3))
    assert export(logs.write(), tmp_path / "out")["partitions"][0]["records"] == 7
    assert offsets_in(tmp_path / "out/t") == list(range(7))


def test_a_second_run_with_another_replica_fills_the_hole(tmp_path):
    copies = [replica(tmp_path / "in", number, numbered(*plain(3))) for number in (1, 2)]
    root = written(*copies)
    spoil(copies[0], 5)
    export(copies[0].log_dir, tmp_path / "out", exit_code=1)
    assert export(root, tmp_path / "out")["complete"]
    assert offsets_in(tmp_path / "out/t") == list(range(15))


def test_what_would_mix_two_exports_is_refused(logs, tmp_path):
    later = record_schema("Order", id="long", note="string")
    add_schemas_topic(logs, registered(1, "t-value", ORDER), registered(2, "t-value", later, version=2))
    partition = logs.partition("t")
    partition.segment(batch(value=avro(1, ORDER, {"id": 1})))
    export(logs.write(), tmp_path / "out")
    before = tree(tmp_path / "out")

    def refusal(*options):
        result = run("export", logs.write(), "--output", tmp_path / "out", *options)
        assert (result.exit_code, tree(tmp_path / "out")) == (2, before)
        return result.stderr

    assert 'format was "parquet", and is now "jsonl"' in refusal("--format", "jsonl")
    partition.append(batch(value=avro(2, later, {"id": 2, "note": "new"})))
    assert "its columns differ" in refusal()
    partition.topic_id = metadata.id_for("made again")
    assert "other topics had that name" in refusal()
    assert len(rows_of(tmp_path / "out/t")) == 1


@pytest.mark.parametrize("count", [2, 3, 5])
def test_a_topic_without_an_id_that_was_made_again_is_refused(tmp_path, count):
    for name, records in (("first", batch(3, value=b"old")), ("again", batch(count, value=b"new"))):
        logs = LogDir(tmp_path / name, kraft=False)
        logs.partition("t", topic_id=None).segment(records)
        logs.write()
    export(tmp_path / "first", tmp_path / "out")
    before = tree(tmp_path / "out")
    result = run("export", tmp_path / "again", "--output", tmp_path / "out")
    assert (result.exit_code, tree(tmp_path / "out")) == (2, before)
    assert "no longer has the record at offset 2" in result.stderr


def test_a_batch_that_the_cleaner_has_rewritten_since_is_the_same_log(logs, tmp_path):
    partition = logs.partition("t", config={"cleanup.policy": "compact"})
    segment = partition.segment(batch(3, key=b"k"))
    export(logs.write(), tmp_path / "out")
    segment.batches[0] = replace(segment.batches[0], records=segment.batches[0].records[2:])
    partition.segment(batch(key=b"other"))
    export(logs.write(), tmp_path / "out")
    assert offsets_in(tmp_path / "out/t") == [0, 1, 2, 3]


def test_a_relative_time_keeps_its_meaning(logs, tmp_path):
    logs.partition("t").segment(batch(2))
    first, second = (export(logs.write(), tmp_path / "out", "--until", "+100000d") for _ in range(2))
    assert first["now_ms"] < second["now_ms"]
    assert first["options"] == second["options"]
    assert run("export", logs.path, "--output", tmp_path / "out", "--until", "+99999d").exit_code == 2


def test_files_that_repeat_offsets_are_never_called_an_export(logs, tmp_path):
    logs.partition("t").segment(batch(3))
    export(logs.write(), tmp_path / "out")
    (tmp_path / f"out/t/p0-offsets-{2:020}-{2:020}-records-1.parquet").touch()
    result = run("export", logs.path, "--output", tmp_path / "out")
    assert (result.exit_code, "hold some of the same offsets" in result.stderr) == (2, True)
    assert not (tmp_path / "out/manifest.json").exists()


def log_from(folder, first_offset, count):
    logs = LogDir(folder)
    logs.partition("t").segment(*[batch(3)] * count, base_offset=first_offset)
    return logs.write()


def test_a_folder_of_the_first_manifest_schema_resumes(tmp_path):
    output = shutil.copytree(FIXTURES / "export-1", tmp_path / "out")
    export(log_from(tmp_path / "in", 0, 2), output, "--format", "jsonl")
    assert offsets_in(output / "t") == list(range(6))


def test_what_kafka_deleted_between_two_runs_is_lost_for_good(tmp_path):
    output = shutil.copytree(FIXTURES / "export-1", tmp_path / "out")
    later = log_from(tmp_path / "in", 50, 1)
    for _ in range(2):
        assert gaps_of(export(later, output, "--format", "jsonl", exit_code=1)) == [(3, 49, "lost")]


def test_a_hole_or_a_removed_file_is_not_forgotten_when_retention_passes_it(tmp_path):
    root = written(leader := replica(tmp_path / "before", 1, numbered(*plain(3))))
    spoil(leader, 5)
    first_file = export(root, tmp_path / "out", exit_code=1)["partitions"][0]["files"][0]
    (tmp_path / "out" / first_file).unlink()
    manifest = export(log_from(tmp_path / "after", 15, 1), tmp_path / "out", exit_code=1)
    assert gaps_of(manifest) == [(0, 9, "lost")]


def test_what_was_dealt_with_or_not_asked_for_is_not_missed_after_retention(logs, tmp_path):
    logs.partition("t").segment(in_transaction(7), marker(7, commit=False), batch(3))
    export(logs.write(), tmp_path / "out", "--to-offset", 5)
    assert export(log_from(tmp_path / "after", 50, 1), tmp_path / "out", "--to-offset", 5)["complete"]


def test_an_election_between_two_runs_shows_although_the_cleaner_took_the_batch(tmp_path):
    old, new = numbered(*plain(3)), numbered(*plain(4, leader_epoch=1))
    export(written(replica(tmp_path / "before", 1, old)), tmp_path / "out")
    options = {
        "config": {"cleanup.policy": "compact"},
        "cleaner_offset": 15,
        "leader_epochs": [(0, 0), (1, 5)],
    }
    later = written(replica(tmp_path / "after", 1, [old[0], new[1], new[3]], **options))
    result = run("export", later, "--output", tmp_path / "out")
    assert (result.exit_code, "no longer has the record at offset 14" in result.stderr) == (2, True)
