"""The commit that a tombstone has removed can still be told."""

from dataclasses import replace

from logparse import api
from logparse.system_topics.commits import past_commits
from tests.support.encoder import T0, batch_of, marker, offsets


def past(logs, *batches):
    logs.offsets_partition("billing").segment(*batches)
    (log,) = (each for each in api.inspect(logs.write()).partitions if each.topic == offsets.TOPIC)
    found = past_commits(log.evidence, log.loaded_segments, "orders", [])
    return [(each.commit.offset, each.removed_at_ms) for each in found]


def commit(offset, topic="orders"):
    return offsets.commit("billing", topic, 0, offset)


def tombstone(at_ms):
    return offsets.tombstone("billing", "orders", 0, timestamp=at_ms)


def test_each_tombstone_keeps_the_last_commit_before_it_also_within_one_batch(logs):
    first = batch_of(commit(1), commit(2), commit(9, "orders-2"), tombstone(T0 + 1), commit(3))
    later = batch_of(tombstone(T0 + 2), tombstone(T0 + 3), commit(4))
    assert past(logs, first, later) == [(2, T0 + 1), (3, T0 + 2), (4, None)]


def test_only_a_committed_transaction_counts(logs):
    def in_transaction(offset):
        return replace(batch_of(commit(offset)), producer_id=7, producer_epoch=0, transactional=True)

    batches = in_transaction(5), marker(7), in_transaction(6), marker(7, commit=False)
    assert past(logs, *batches, batch_of(tombstone(T0 + 1))) == [(5, T0 + 1)]
