"""The native reader replays partition changes in bulk, and repeated changes are kept once."""

from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

import logparse
from tests.support.encoder import Record, batch, metadata
from tests.support.logdir import LogDir

ID = metadata.id_for("t")

records = st.sampled_from(
    [
        *(metadata.partition_change(ID, 0, leader=leader) for leader in (1, 2)),
        *(metadata.partition_change(ID, 0, isr=isr) for isr in ([1], [1, 2])),
        metadata.partition_change(ID, 1, leader=2),
        metadata.partition(ID, 0, replicas=[1, 2], leader_epoch=50),
        metadata.no_op(),
        metadata.topic_config("t", "retention.ms", 5),
        metadata.remove_topic(ID),
        metadata.topic("t"),
        metadata.begin_transaction(),
        metadata.end_transaction(),
        metadata.abort_transaction(),
        Record(None, b"\2\5\0"),
    ]
)


def image_after(folder, added):
    logs = LogDir(folder)
    logs.partition("t").segment(batch())
    logs.metadata += added
    [broker] = logparse.inspect(logs.write()).brokers
    return broker.metadata


def facts(image):
    return vars(image) | {
        "_assignments": [image.assignment("t", index) for index in image.partition_numbers("t")]
    }


def test_each_election_counts_and_the_last_one_decides(tmp_path):
    elections = [metadata.partition_change(ID, 0, leader=leader) for leader in (2, 1, 2, 3, 2)]
    image = image_after(tmp_path, [*elections, metadata.partition_change(ID, 0, isr=[2]), metadata.no_op()])
    assignment = image.assignment("t", 0)
    assert (assignment.leader, assignment.leader_epoch, assignment.isr) == (2, 5, (2,))
    assert (image.last_change_offset, image.next_offset) == (8, 10)


@settings(max_examples=40)
@given(st.lists(records, max_size=12))
def test_both_ways_agree_on_the_image(tmp_path_factory, added):
    folder = tmp_path_factory.mktemp("logs")
    quickly = image_after(folder, added)
    with mock.patch("logparse.system_topics.metadata._ROUTINE", b""):
        one_by_one = image_after(folder, added)
    assert facts(quickly) == facts(one_by_one)
