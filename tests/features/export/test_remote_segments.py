"""An export of a tiered topic."""

import pickle

import logparse
from logparse.records.logs import find_logs
from logparse.records.merging import merge
from logparse.records.stretches import folder_of, iter_batches
from tests.support.buckets import memory_bucket, upload
from tests.support.cli import run
from tests.support.damage import overwrite
from tests.support.exports import export, gaps_of, rows_of
from tests.support.remote import WITH_KEY, served, truth, unpack

LAYOUT = "aiven-compressed-encrypted"
OPTIONS = *WITH_KEY, "--format", "jsonl"


def records_in(output):
    return [(row["offset"], row["key"].decode()) for row in rows_of(output / "web-orders")]


def test_it_holds_what_the_broker_served_even_if_an_uploaded_local_segment_is_damaged(tmp_path):
    folder = unpack(LAYOUT, tmp_path / "in")
    overwrite(folder / f"kafka-logs/web-orders-0/{truth(LAYOUT)['local'][0]:020d}.log", 500, b"damage")
    [partition] = export(folder, tmp_path / "out", *OPTIONS)["partitions"]
    assert records_in(tmp_path / "out") == served(LAYOUT, "read_committed")
    assert [(copy["broker_id"], copy["records"]) for copy in partition["copies"]] == [(1, 68), (None, 4)]


def test_a_transaction_that_ends_after_the_last_upload_is_withheld_and_the_export_is_incomplete(tmp_path):
    """It wrote offsets 8 to 11."""
    remote, end = unpack(LAYOUT, tmp_path / "in") / "remote", truth(LAYOUT)["local"][-1]
    manifest = export(remote, tmp_path / "out", *OPTIONS, exit_code=1)
    assert (8, 11, "withheld") in gaps_of(manifest)
    committed = served(LAYOUT, "read_committed")
    assert records_in(tmp_path / "out") == [r for r in committed if r[0] < end and not 8 <= r[0] <= 11]
    warning = " ".join(run("dump", remote, "--committed", *OPTIONS).stderr.split())
    assert "ends after the last remote segment. Give the broker's log dir too" in warning


def test_a_first_segment_that_cannot_be_read_makes_it_incomplete(tmp_path):
    remote = unpack(LAYOUT, tmp_path / "in") / "remote"
    min(remote.rglob("*.rsm-manifest")).write_text("")
    assert not export(remote, tmp_path / "out", *OPTIONS, "--include-uncommitted", exit_code=1)["complete"]


def test_named_files_are_one_log_with_a_gap_between_them(tmp_path):
    first, _, third, *_ = sorted(unpack(LAYOUT, tmp_path / "in").glob("remote/**/*.log"))
    assert (12, 23, "lost") in gaps_of(export(first, tmp_path / "out", third, *OPTIONS, exit_code=1))


def test_a_worker_gets_one_segments_key_and_no_listing(tmp_path, monkeypatch):
    upload(memory_bucket(monkeypatch), unpack(LAYOUT, tmp_path), "")
    inspection = logparse.inspect("s3://all", topics="web-orders", private_keys=WITH_KEY[1:])
    [log] = find_logs(inspection.for_reading_records())
    stretches = merge(log).stretches
    assert len({stretch.file for stretch in stretches}) == 7
    for stretch in stretches:
        folder = folder_of(log, stretch)
        sent = pickle.dumps(folder)
        assert b"Crypto" not in sent and b"__cluster_metadata" not in sent
        assert list(iter_batches(pickle.loads(sent), stretch)) == list(iter_batches(folder, stretch))
