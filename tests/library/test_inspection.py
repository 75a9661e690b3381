"""`inspect`, the types that it returns, and its errors."""

import pytest

import logparse
from tests.library.shared import KIB, RECORDED, TRUTH, codes, corrupt_last_byte
from tests.support import FIXTURES, remote
from tests.support.encoder import T0, batch
from tests.support.logdir import DAY, HOUR, LogDir


def named(inspection, name):
    [partition] = [partition for partition in inspection.partitions if partition.name == name]
    return partition


def test_inspect_reads_a_recording(tutorial):
    assert isinstance(tutorial, logparse.Inspection)
    assert tutorial.now_ms == TRUTH["snapshot_at_ms"]
    assert {partition.topic for partition in tutorial.partitions} == {*RECORDED, "__cluster_metadata"}
    assert list(tutorial.findings) == []


@pytest.mark.parametrize("now", [T0, "2023-11-14T22:13:20Z", "capture"])
def test_inspect_takes_the_time_in_each_form(logs, now):
    logs.partition("events").segment(batch())
    assert logparse.inspect(logs.write(), now=now).now_ms == T0


def test_inspect_takes_several_paths_and_selects_partitions(tmp_path):
    first = LogDir(tmp_path / "first", kraft=False)
    second = LogDir(tmp_path / "second", kraft=False, broker_id=2)
    first.partition("a", 0)
    first.partition("a", 1)
    second.partition("b", 0)
    paths = [first.write(), str(second.write())]

    def selected(**options):
        return sorted(partition.name for partition in logparse.inspect(*paths, now=T0, **options).partitions)

    assert selected(jobs=1) == selected(jobs=2) == ["a-0", "a-1", "b-0"]
    assert selected(topics="a") == ["a-0", "a-1"]
    assert selected(topics=["a", "b"], partitions=[0]) == ["a-0", "b-0"]


def test_inspect_takes_configuration_from_each_argument(tmp_path):
    logs = LogDir(tmp_path / "logs", kraft=False)
    logs.partition("events").segment(batch())
    logs.write()
    broker_file, topic_file = tmp_path / "server.properties", tmp_path / "topics.txt"
    broker_file.write_text("log.retention.hours=2\n")
    topic_file.write_text(
        "Dynamic configs for topic events are:\n  retention.ms=3000 sensitive=false synonyms={}\n"
    )

    def retention_ms(**options):
        [partition] = logparse.inspect(logs.path, now=T0, **options).partitions
        return partition.config["retention.ms"].value

    assert retention_ms(broker_config=broker_file) == "7200000"
    assert retention_ms(broker_config=str(broker_file), topic_config=topic_file) == "3000"
    assert retention_ms(topic_config=topic_file, overrides="retention.ms=4s") == "4000"
    assert retention_ms(overrides=["events:retention.ms=5s", "retention.bytes=1GiB"]) == "5000"


@pytest.mark.parametrize(("version", "reason"), [("2.8.2", "retention.ms"), ("4.3.1", "retention.bytes")])
def test_inspect_applies_the_rules_of_the_given_release(logs, version, reason):
    partition = logs.partition("events", config={"retention.ms": HOUR, "retention.bytes": 1})
    partition.segment(batch())
    partition.segment(batch())
    inspection = logparse.inspect(logs.write(), now=T0 + DAY, kafka_version=version)
    assert logparse.predict(inspection).next.reason == reason


def test_inspect_reads_remote_segments_and_schedules_none(tmp_path):
    layout = "aiven-compressed-encrypted"
    path = remote.unpack(layout, tmp_path)
    inspection = logparse.inspect(path, topics="web-orders", private_keys=remote.WITH_KEY[1:])
    [uploaded] = inspection.remote_partitions
    assert [segment.base_offset for segment in uploaded.segments] == remote.truth(layout)["uploaded"]
    messages = logparse.iter_messages(inspection, [])
    assert [(message.offset, message.key.decode()) for message in messages] == remote.served(layout)
    deletions = logparse.predict(inspection).deletions
    assert [deletion.segment.base_offset for deletion in deletions] == remote.truth(layout)["local"]
    with pytest.raises(logparse.PathError, match="holds only segments of tiered storage"):
        logparse.predict(logparse.inspect(tmp_path / "remote"))


def test_inspect_reads_every_byte_only_when_deep(logs, events):
    logs.write()
    corrupt_last_byte(events.segments[0])
    assert codes(logparse.inspect(logs.path, now=T0).findings) == []
    assert codes(logparse.inspect(logs.path, now=T0, deep=True).findings) == ["bad-crc"]


def test_inspect_keeps_to_its_limits(logs, events):
    limits = logparse.Limits(max_batch_bytes=KIB)
    inspection = logparse.inspect(logs.write(), now=T0, deep=True, limits=limits)
    assert set(codes(inspection.findings)) == {"batch-over-limit"}


def test_the_default_limits_are_those_of_the_manual():
    limits = logparse.Limits()
    assert (limits.max_batch_bytes, limits.max_depth) == (128 * KIB * KIB, 16)
    assert (limits.max_batch_records, limits.max_batch_headers) == (1_000_000, 1_000_000)
    assert limits.max_archive_members == 5_000_000
    assert {limits, logparse.Limits(max_depth=16)} == {limits}


@pytest.mark.parametrize("topic", RECORDED)
def test_partition_agrees_with_the_broker(tutorial, topic):
    partition, recorded = named(tutorial, f"{topic}-0"), RECORDED[topic]
    assert isinstance(partition, logparse.Partition)
    assert (partition.topic, partition.partition, partition.name) == (topic, 0, f"{topic}-0")
    assert (partition.state, partition.broker_id) == ("live", 1)
    assert partition.log_start_offset == recorded["log_start_offset"]
    assert partition.log_end_offset == recorded["log_end_offset"]
    assert partition.high_watermark == recorded["last_stable_offset"]
    assert {name: partition.config[name].value for name in recorded["config"]} == recorded["config"]


def test_partition_says_where_it_and_its_settings_come_from(logs, events):
    partition = named(logparse.inspect(logs.write(), now=T0), "events-0")
    assert (partition.path, partition.log_dir) == (str(events.path), str(logs.path))
    assert [segment.base_offset for segment in partition.segments] == [0, 5, 10]
    assert "retention.ms" in partition.config
    assert {"retention.ms", "retention.bytes"} <= set(partition.config)
    known, assumed = partition.config["retention.ms"], partition.config["retention.bytes"]
    assert (known.value, known.source, known.settled_by) == ("3600000", "topic-override", None)
    assert (assumed.value, assumed.source) == ("-1", "assumed-default")
    assert assumed.settled_by == "--broker-config"


def test_segment_describes_each_file(logs):
    partition = logs.partition("events", log_start=2)
    written = [
        partition.segment(batch(2), state="deleted"),
        partition.segment(batch(3, timestamp=T0 + 1)),
        partition.segment(batch(4, timestamp=T0 + 2)),
    ]
    segments = named(logparse.inspect(logs.write(), now=T0 + HOUR), "events-0").segments
    assert all(isinstance(segment, logparse.Segment) for segment in segments)
    assert [(segment.base_offset, segment.end_offset) for segment in segments] == [(0, 2), (2, 5), (5, 9)]
    assert [segment.state for segment in segments] == ["deleted", "closed", "active"]
    assert [segment.file for segment in segments] == [segment.file().name for segment in written]
    assert [segment.size_bytes for segment in segments] == [segment.size for segment in written]
    assert [segment.max_timestamp_ms for segment in segments] == [T0, T0 + 1, T0 + 2]
    assert len({*segments, *segments}) == 3


def test_a_path_with_nothing_readable_raises_a_path_error(tmp_path):
    with pytest.raises(logparse.PathError, match="missing") as raised:
        logparse.inspect(tmp_path / "missing")
    assert isinstance(raised.value, logparse.SegmentsError)


@pytest.mark.parametrize(
    "options", [{"now": "teatime"}, {"overrides": "retention.ms"}, {"kafka_version": "new"}]
)
def test_a_bad_option_raises_an_input_error(logs, events, options):
    with pytest.raises(logparse.InputError) as raised:
        logparse.inspect(logs.write(), **options)
    assert isinstance(raised.value, logparse.SegmentsError)


def test_inspect_reads_a_brokers_log():
    folder = FIXTURES / "tutorial"
    inspection = logparse.inspect(
        folder / "snapshot.tar.gz", broker_logs=[folder / "broker-deletions.log.gz"]
    )
    logged = [event for event in logparse.history(inspection).events if event.source == "broker-log"]
    assert ("segment-deleted", "events", range(5)) in {(e.kind, e.topic, e.offsets) for e in logged}


def test_deletion_has_the_time_of_its_check(tutorial):
    first = logparse.predict(tutorial).next
    assert first.due_at_ms < first.expected_at_ms <= first.latest_at_ms
