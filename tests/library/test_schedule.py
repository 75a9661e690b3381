"""The functions that say what the broker will delete, and what stays."""

import pytest

import logparse
from tests.library.shared import KIB, codes
from tests.support.encoder import T0, batch
from tests.support.logdir import DAY, HOUR, MINUTE, SECOND
from tests.support.tiered import Tiered

# Kafka's defaults for log.retention.check.interval.ms, file.delete.delay.ms and log.cleaner.backoff.ms.
CHECK_INTERVAL = 5 * MINUTE
DELETE_DELAY = MINUTE
CLEANER_BACKOFF = 15 * SECOND


def test_predict_agrees_with_the_broker(tutorial):
    forecast = logparse.predict(tutorial)
    assert isinstance(forecast, logparse.Forecast)
    assert forecast.next == forecast.deletions[0]
    assert [(deletion.partition.topic, deletion.segment.base_offset) for deletion in forecast.deletions] == [
        ("events", 0),
        ("events", 5),
        ("events", 10),
        ("payments", 10),
        ("orders", 0),
    ]
    [kept] = forecast.kept
    assert (kept.partition.topic, kept.segment.base_offset) == ("__consumer_offsets", 0)
    assert kept.cause == "compact-only"
    assert list(forecast.findings) == []


def test_predict_has_no_next_deletion_when_retention_is_unlimited(logs, events):
    forecast = logparse.predict(logparse.inspect(logs.write(), now=T0, overrides="retention.ms=-1"))
    assert (forecast.next, list(forecast.deletions)) == (None, [])
    assert [kept.cause for kept in forecast.kept] == ["unlimited-retention"] * 3


def test_predict_says_which_remote_segments_it_did_not_see(tmp_path):
    tiered = Tiered(tmp_path)
    tiered.local(10)
    forecast = logparse.predict(logparse.inspect(tiered.write(), now=T0))
    (gap,) = forecast.remote_gaps
    assert (forecast.remote_deletions, gap.partition.name) == ([], "t-0")
    assert gap.reason == "__remote_log_metadata-0 has no record of the uploads"


def test_deletion_gives_the_dates_and_effects(logs, events):
    first, _, last = logparse.predict(logparse.inspect(logs.write(), now=T0 + 3 * MINUTE)).deletions
    assert isinstance(first, logparse.Deletion)
    assert (first.partition.name, first.segment.base_offset, first.reason) == ("events-0", 0, "retention.ms")
    assert first.due_at_ms == T0 + HOUR + 1
    assert first.latest_at_ms == T0 + HOUR + 1 + CHECK_INTERVAL
    assert first.removed_by_ms == T0 + HOUR + 1 + CHECK_INTERVAL + DELETE_DELAY
    assert (first.rolls_active, first.log_start_offset_after, first.with_writes) == (False, 5, "same")
    assert (last.rolls_active, last.log_start_offset_after, last.with_writes) == (True, 15, "later")
    assert (first.is_local_only, first.settled_by) == (False, None)


def test_deletion_names_the_flag_that_would_settle_an_assumption(logs):
    logs.partition("events").segment(batch())
    deletion = logparse.predict(logparse.inspect(logs.write(), now=T0)).next
    assert (deletion.due_at_ms, deletion.settled_by) == (T0 + 7 * DAY + 1, "--broker-config")


def test_remotedeletion_describes_an_uploaded_segment(tmp_path):
    tiered = Tiered(tmp_path)
    tiered.upload(0, T0 - MINUTE, size=700)
    tiered.local(10)
    first = logparse.predict(logparse.inspect(tiered.write(), now=T0)).remote_deletions[0]
    due_ms = T0 - MINUTE + HOUR + 1
    assert isinstance(first, logparse.RemoteDeletion)
    assert (first.partition.name, first.base_offset, first.end_offset) == ("t-0", 0, 10)
    assert (first.size_bytes, first.max_timestamp_ms, first.is_uploaded) == (700, T0 - MINUTE, True)
    assert (first.reason, first.due_at_ms, first.latest_at_ms) == (
        "retention.ms",
        due_ms,
        due_ms + 30 * SECOND,
    )
    assert (first.log_start_offset_after, first.with_writes, first.settled_by) == (10, "same", None)


def test_explain_counts_bytes_and_names_the_blocker(logs):
    partition = logs.partition("events", config={"retention.ms": HOUR})
    future = partition.segment(batch(timestamp=T0 + 400 * DAY))
    held = partition.segment(batch(2, timestamp=T0 - DAY))
    active = partition.segment(batch(3))
    explanation = logparse.explain(logparse.inspect(logs.write(), now=T0))
    assert explanation.total.apparent["held"] == held.size
    assert explanation.total.apparent["live"] == future.size + active.size
    assert explanation.total.apparent["stray-dirs"] == 0
    assert explanation.total.allocated["held"] == held.file().stat().st_blocks * 512
    [diagnosis] = explanation.diagnoses
    assert (diagnosis.partition.name, diagnosis.cause) == ("events-0", "future-timestamp")
    assert diagnosis.held_bytes == held.size
    assert (diagnosis.blocker.segment.base_offset, diagnosis.blocker.offset) == (0, 0)
    assert diagnosis.blocker.timestamp_ms == T0 + 400 * DAY
    assert codes(explanation.findings) == ["expired-on-arrival"]


def test_compaction_dates_the_next_cleaning(logs):
    partition = logs.partition("users", config={"cleanup.policy": "compact"}, cleaner_offset=1)
    for _ in range(5):
        partition.segment(batch(key=b"key"))
    cleanings = logparse.compaction(logparse.inspect(logs.write(), now=T0))
    assert isinstance(cleanings, list)
    [cleaning] = cleanings
    assert (cleaning.partition.name, cleaning.dirty_ratio, cleaning.cause) == ("users-0", 0.75, "due")
    assert (cleaning.due_at_ms, cleaning.latest_at_ms) == (T0, T0 + CLEANER_BACKOFF)


def test_capacity_holds_the_steady_size_against_the_volume(logs, events):
    for segment in events.segments:
        segment.mtime = segment.max_timestamp
    logs.written_at = T0 + 2 * MINUTE
    inspection = logparse.inspect(logs.write(), now=logs.written_at, overrides="segment.ms=1m")
    capacity = logparse.capacity(inspection, disk_bytes=1024 * KIB)
    [topic], [volume] = capacity.topics, capacity.volumes
    # An hour, then a minute for the segment, five for the check and one for the delay.
    assert topic.with_set.steady_bytes == (60 + 1 + 5 + 1) * events.segments[0].size
    assert volume.with_set.fit == "too-large"
    with pytest.raises(logparse.InputError):
        logparse.capacity(inspection, disk_bytes=0)


def test_groups_lose_records_at_the_leaders_check(tutorial):
    dated = [position for position in logparse.groups(tutorial).positions if position.expected_loss_at_ms]
    assert dated
    assert all(0 < position.expected_loss_at_ms - position.loses_at_ms <= 5000 for position in dated)
