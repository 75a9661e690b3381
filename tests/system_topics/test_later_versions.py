"""What only a later release writes is reported, and never read as something known."""

from dataclasses import replace

import pytest

from logparse.errors import FormatError
from logparse.system_topics.decode import decode_group, decode_metadata, decode_transaction
from tests.support.cli import ask
from tests.support.encoder import T0, batch, metadata, offsets, transaction_state


def with_version(record, version):
    return replace(record, value=record.value[:2] + bytes([version]) + record.value[3:])


def codes(answer):
    return {finding["code"] for finding in answer["findings"]}


@pytest.mark.parametrize(
    ("decode", "record", "version"),
    [
        (decode_group, offsets.commit("g", "t", 0, 7), 5),
        (decode_group, offsets.classic_group("g"), 5),
        (decode_transaction, transaction_state.entry("id", 7, "ongoing"), 2),
    ],
)
def test_a_coordinators_record_must_have_a_known_version_and_length(decode, record, version):
    with pytest.raises(FormatError, match=f"of version {version}, and the newest one known is {version - 1}"):
        decode(record.key, version.to_bytes(2) + record.value[2:])
    with pytest.raises(FormatError, match="it is longer than"):
        decode(record.key, record.value + b"\0")


@pytest.mark.parametrize("is_in_snapshot", [False, True])
@pytest.mark.parametrize(
    "record",
    [
        with_version(metadata.topic_config("t", "retention.ms", 5), 1),
        with_version(metadata.partition_change(metadata.id_for("t"), 0, leader=2), 3),
    ],
)
def test_a_later_metadata_record_is_left_out_and_is_no_damage(logs, record, is_in_snapshot):
    logs.partition("t", config={"retention.ms": 1}).segment(batch())
    logs.metadata.append(record)
    if is_in_snapshot:
        logs.snapshot_metadata()
    answer = ask("ls", logs.write(), "--topic", "t", "--now", T0)
    assert codes(answer) == {"metadata-incomplete"}
    assert answer["partitions"][0]["config"]["retention.ms"]["value"] == "1"


@pytest.mark.parametrize(("level", "release"), [(30, "4.3"), (33, "4.4"), (34, "4.5+"), (90, "4.5+")])
def test_a_later_level_is_no_known_release(logs, level, release):
    logs.partition("t").segment(batch())
    logs.metadata.append(metadata.broker_registration(1, level))
    answer = ask("ls", logs.write(), "--now", T0)
    assert answer["brokers"][0]["kafka_version"] == release
    assert ("unknown-release" in codes(answer)) == (level > 33)


def test_a_controller_is_unregistered():
    decoded = decode_metadata(None, bytes([1, 29, 0, 0, 0, 0, 9, 0]))
    assert (decoded.type, decoded.value) == ("UNREGISTER_CONTROLLER_RECORD", {"controllerId": 9})
