"""Kafka reads what the test encoder writes. Every test that uses the encoder rests on this."""

import json
import re
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.broker import jars
from tests.support import encoder, strategies
from tests.support.encoder import T0, AbortedTxn, Producer, batch, batch_of, marker, metadata, offsets

TOPIC_ID = metadata.id_for("events")


def as_hex(data):
    return None if data is None else data.hex()


def described(batch):
    """A batch in the words of SegmentReader.java."""
    return {
        "base_offset": batch.base_offset,
        "last_offset": batch.last_offset,
        "size": batch.size,
        "magic": batch.magic,
        "codec": batch.codec.split("-")[0],
        "max_timestamp": batch.max_timestamp,
        "append_time": batch.log_append_time is not None,
        "producer": [batch.producer_id, batch.producer_epoch, batch.base_sequence],
        "transactional": batch.transactional,
        "control": batch.control,
        "delete_horizon": batch.delete_horizon,
        "records": [
            [r.offset, r.timestamp, as_hex(r.key), as_hex(r.value), [[k, as_hex(v)] for k, v in r.headers]]
            for r in batch.delivered
        ],
    }


def dump_log(*arguments):
    """What kafka-dump-log prints."""
    tool = jars.java_command(
        jars.classpath(jars.KAFKA_4), "org.apache.kafka.tools.DumpLogSegments", *arguments
    )
    return subprocess.run(tool, capture_output=True, text=True, check=True).stdout


def payloads(output):
    return [json.loads(text) for text in re.findall(r"payload: (\{.*)", output)]


@pytest.mark.parametrize(("magic", "codec"), [(m, c) for m in (0, 1, 2) for c in encoder.codecs_for(m)])
def test_each_codec_in_each_format(segment_reader, magic, codec):
    count = 1 if codec == "none" else 3
    several_blocks = batch(count, value=bytes(range(256)) * 200, magic=magic, codec=codec, offset=40)

    assert segment_reader("read", log=several_blocks.encoded.hex()) == [described(several_blocks)]


@settings(max_examples=300)
@given(strategies.base_offsets.flatmap(lambda base: strategies.segments(base_offset=base)))
def test_generated_segments(segment_reader, batches):
    assert segment_reader("read", log=encoder.encode_log(batches).hex()) == list(map(described, batches))


@given(strategies.segments(base_offset=1000), st.sampled_from([0, 100, 4096]))
def test_indexes_are_those_that_kafka_builds(segment_reader, tmp_path_factory, batches, interval):
    log = encoder.encode_log(batches).hex()
    built = segment_reader(
        "index", log=log, base_offset=1000, interval=interval, scratch=tmp_path_factory.getbasetemp()
    )

    assert built == {
        "offset_index": encoder.offset_index(batches, 1000, interval=interval).hex(),
        "time_index": encoder.time_index(batches, 1000, interval=interval).hex(),
        "open_time_index": encoder.time_index(batches, 1000, interval=interval, closed=False)
        .ljust(1200, b"\0")
        .hex(),
    }


def test_markers_transaction_index_and_producer_snapshot(logs):
    segment = logs.partition("events").segment(
        marker(7, commit=False, coordinator_epoch=3),
        marker(8),
        aborted=[AbortedTxn(7, 10, 12, 13)],
        producers=[Producer(7, 2, 9, 30, 4, T0, 5, 26)],
    )
    logs.write()
    files = ",".join(str(segment.file(kind)) for kind in (".log", ".txnindex", ".snapshot"))

    output = dump_log("--deep-iteration", "--files", files)

    assert re.findall(r"endTxnMarker: (\w+) coordinatorEpoch: (\d+)", output) == [
        ("ABORT", "3"),
        ("COMMIT", "0"),
    ]
    assert "producerId: 7 firstOffset: 10 lastOffset: 12 lastStableOffset: 13" in output
    assert (
        "producerId: 7 producerEpoch: 2 coordinatorEpoch: 5 currentTxnFirstOffset: OptionalLong[26]" in output
    )
    assert f"firstSequence: 5 lastSequence: 9 lastOffset: 30 offsetDelta: 4 timestamp: {T0}" in output


def test_group_records(logs):
    fields = {"metadata": "note", "leader_epoch": 6, "expire_timestamp": T0 + 1, "topic_id": TOPIC_ID}
    segment = logs.offsets_partition("billing").segment(
        batch_of(
            *(
                offsets.commit("billing", "events", 3, 42, version=v, **fields)
                for v in offsets.COMMIT_VERSIONS
            ),
            offsets.classic_group("billing"),
            offsets.classic_group("billing", topics=["events"]),
            offsets.tombstone("billing", "events", 3),
        )
    )
    logs.write()

    output = dump_log("--offsets-decoder", "--files", segment.file())

    *commits, empty, subscribed = (payload["data"] for payload in payloads(output))
    common = {"offset": 42, "metadata": "note", "commitTimestamp": T0}
    assert commits == [
        common,
        common | {"expireTimestamp": T0 + 1},
        common,
        common | {"leaderEpoch": 6},
        common | {"leaderEpoch": 6, "topicId": TOPIC_ID},
    ]
    assert (empty["members"], empty["currentStateTimestamp"]) == ([], T0)
    assert [member["subscription"]["topics"] for member in subscribed["members"]] == [["events"]]
    assert output.count('{"group":"billing","topic":"events","partition":3}') == 6
    assert output.count("<DELETE>") == 1


def test_metadata_records_in_a_snapshot_and_in_the_log(logs):
    def config(resource_type, resource, name, value):
        return {"resourceType": resource_type, "resourceName": resource, "name": name, "value": value}

    placed = {"topicId": TOPIC_ID, "partitionId": 4, "replicas": [2, 1], "leader": 2}
    in_snapshot = [
        (metadata.feature_level("metadata.version", 25), "FEATURE_LEVEL", {"featureLevel": 25}),
        (metadata.topic("events"), "TOPIC", {"name": "events", "topicId": TOPIC_ID}),
        *(
            (metadata.partition(TOPIC_ID, 4, replicas=[2, 1], version=v), "PARTITION", placed)
            for v in (0, 1, 2)
        ),
    ]
    in_log = [
        (metadata.partition_change(TOPIC_ID, 4, leader=2, replicas=[2, 1]), "PARTITION_CHANGE", placed),
        (
            metadata.topic_config("events", "retention.ms", 5),
            "CONFIG",
            config(2, "events", "retention.ms", "5"),
        ),
        (metadata.broker_config("log.roll.ms", 6), "CONFIG", config(4, "", "log.roll.ms", "6")),
        (metadata.broker_config("log.roll.ms", None, 1), "CONFIG", config(4, "1", "log.roll.ms", None)),
        (metadata.begin_transaction(), "BEGIN_TRANSACTION", {}),
        (metadata.end_transaction(), "END_TRANSACTION", {}),
        (metadata.abort_transaction(), "ABORT_TRANSACTION", {}),
        (metadata.no_op(), "NO_OP", {}),
        (metadata.remove_topic(TOPIC_ID), "REMOVE_TOPIC", {"topicId": TOPIC_ID}),
    ]
    logs.metadata = [record for record, _, _ in in_snapshot]
    logs.snapshot_metadata()
    logs.metadata += [record for record, _, _ in in_log]
    folder = logs.write() / "__cluster_metadata-0"
    files = [*folder.glob("*.checkpoint"), *folder.glob("*.log")]

    output = dump_log("--cluster-metadata-decoder", "--files", ",".join(map(str, files)))

    for payload, (_, kind, fields) in zip(payloads(output), in_snapshot + in_log, strict=True):
        assert payload["type"] == f"{kind}_RECORD"
        assert {name: payload["data"][name] for name in fields} == fields
    assert f'SnapshotHeader {{"version":0,"lastContainedLogTimestamp":{T0}}}' in output
    assert "SnapshotFooter" in output
