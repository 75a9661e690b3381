"""The functions that read records, and the findings about damage."""

import pytest

import logparse
from tests.library.shared import codes, corrupt_last_byte
from tests.support.encoder import T0, batch, marker
from tests.support.logdir import MINUTE


def test_verify_says_whether_the_broker_will_start(logs, events):
    verification = logparse.verify(logparse.inspect(logs.write(), now=T0 + 3 * MINUTE, deep=True))
    assert verification.will_start is True
    assert [finding for finding in verification.findings if finding.severity == "error"] == []
    (logs.path / "lost+found").mkdir()
    verification = logparse.verify(logparse.inspect(logs.path, now=T0 + 3 * MINUTE, deep=True))
    assert verification.will_start is False
    assert "foreign-directory" in codes(verification.findings)


@pytest.mark.parametrize("exists", [True, False])
def test_verify_counts_a_configured_log_dir_that_was_never_formatted(logs, events, tmp_path, exists):
    new_disk, properties = tmp_path / "new", tmp_path / "server.properties"
    if exists:
        new_disk.mkdir()
    properties.write_text(f"process.roles=broker,controller\nnode.id=1\nlog.dirs={logs.write()},{new_disk}\n")
    inspection = logparse.inspect(broker_config=properties, now=T0, deep=True)
    assert logparse.verify(inspection).will_start is False
    assert logparse.predict(inspection).next.partition.name == "events-0"


def test_verify_refuses_an_inspection_that_is_not_deep(tutorial):
    with pytest.raises(logparse.InputError, match="deep=True"):
        logparse.verify(tutorial)


def test_iter_messages_gives_each_field(logs):
    headers = (("trace", b"1"), ("empty", None))
    logs.partition("events").segment(batch(key=b"key", headers=headers), batch(value=None, timestamp=-1))
    messages = logparse.iter_messages(logparse.inspect(logs.write(), now=T0, topics="events"), findings=[])
    first, second = next(messages), next(messages)
    assert isinstance(first, logparse.Message)
    assert (first.partition.name, first.offset, first.timestamp_ms) == ("events-0", 0, T0)
    assert (first.key, first.value, first.headers) == (b"key", b"value", ((b"trace", b"1"), (b"empty", None)))
    assert (second.offset, second.timestamp_ms, second.key, second.value) == (1, None, None, None)
    assert next(messages, None) is None


def test_iter_messages_applies_each_filter(logs):
    partition = logs.partition("events", log_start=1)
    partition.segment(batch(key=b"a"), state="deleted")
    open_transaction = batch(key=b"c", producer_id=8, producer_epoch=0, base_sequence=0, transactional=True)
    partition.segment(batch(2, key=b"a"), batch(key=b"b"), marker(7), open_transaction)
    inspection = logparse.inspect(logs.write(), now=T0, topics="events")

    def offsets(**options):
        return [message.offset for message in logparse.iter_messages(inspection, [], **options)]

    assert offsets() == [1, 2, 3, 5]
    assert offsets(from_offset=2, to_offset=3) == [2, 3]
    assert offsets(key=b"a") == offsets(key="a") == [1, 2]
    assert offsets(committed=True) == [1, 2, 3]
    assert offsets(include_deleted=True) == [0, 1, 2, 3, 5]


def test_finding_names_its_broker(failover):
    assert [f.broker_id for f in failover.findings if f.code == "older-metadata"] == [2]
    assert [finding.broker_id for finding in logparse.replicas(failover).findings] == [2]


def test_finding_describes_a_hole_that_was_read_past(logs):
    partition = logs.partition("events")
    damaged = partition.segment(batch(), batch())
    partition.segment(batch())
    logs.write()
    corrupt_last_byte(damaged)
    inspection = logparse.inspect(logs.path, now=T0, topics="events")
    holes, holes_again = [], []
    messages = logparse.iter_messages(inspection, holes)
    assert holes == [], "nothing is read before the first message is asked for"
    assert [message.offset for message in messages] == [0, 2]
    [finding] = holes
    assert isinstance(finding, logparse.Finding)
    assert (finding.code, finding.severity) == ("bad-crc", "error")
    assert (finding.file, finding.position) == (str(damaged.file()), damaged.batches[0].size)
    assert "CRC" in finding.message
    assert "replica" in finding.advice
    list(logparse.iter_messages(inspection, holes_again))
    assert set(holes_again) == {finding}


def test_finding_that_sums_up_many_bad_batches(logs):
    partition = logs.partition("t")
    segment = partition.segment(*[batch()] * 30)
    partition.segment(batch())
    logs.write()
    segment.file().write_bytes(segment.file().read_bytes().replace(b"value", b"VALUE"))
    [finding] = [f for f in logparse.inspect(logs.path, deep=True).findings if f.code == "bad-crc"]
    assert finding.count == 30
    assert [part.position for part in finding.each()] == [number * batch().size for number in range(30)]
