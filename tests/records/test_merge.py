"""One log from many copies. The expected bytes are those that the independent encoder wrote."""

import os
import pickle
import random
from dataclasses import replace

import pytest

import logparse
from logparse.records.gaps import MOST_GAPS_OF_A_CAUSE
from logparse.records.logs import find_logs
from logparse.records.merging import merge, merge_tail
from logparse.records.model import MergeOptions
from logparse.records.stretches import folder_of, iter_blocks_of
from logparse.segment.record_filter import EVERY_RECORD
from tests.support.damage import copy_as
from tests.support.encoder import T0, AbortedTxn, batch, encode_log, marker, metadata
from tests.support.rescue import in_transaction, numbered, plain, replica, spoil, written

COMPACT = {"cleanup.policy": "compact"}


def logs_under(root, **options):
    return find_logs(logparse.inspect(root, now=T0), **options)


def merged_under(root, include_deleted=False, **options):
    [log] = logs_under(root, include_deleted=include_deleted)
    merged = merge(log, MergeOptions(**options))
    counted = merged.records + sum(gap.offsets for gap in merged.gaps)
    assert options.get("every_batch") or counted == merged.end_offset - merged.start_offset
    return merged


def content(merged):
    blocks = (
        block for s in merged.stretches for block in iter_blocks_of(folder_of(merged.log, s), s, EVERY_RECORD)
    )
    return b"".join(batch.data for block in blocks for batch in block.run)


def gaps(merged):
    return [(gap.from_offset, gap.to_offset, gap.cause) for gap in merged.gaps]


def history(steps):
    """The batches, and those of them that a read_committed consumer gets."""
    kinds = {"plain": lambda _: batch(3), "data": in_transaction, "commit": marker}
    kinds["abort"] = lambda producer: marker(producer, commit=False)
    steps = [("plain", 0), *steps]
    batches, visible = numbered(*(kinds[kind](producer) for kind, producer in steps)), []
    for index, (kind, producer) in enumerate(steps):
        ends = [later for later, owner in steps[index:] if owner == producer and later in ("commit", "abort")]
        if kind == "data" and not ends:
            break
        if kind == "plain" or (kind == "data" and ends[0] == "commit"):
            visible.append(batches[index])
    return batches, visible


@pytest.mark.parametrize("seed", range(8))
def test_replicas_that_are_damaged_in_different_places_give_the_whole_log(tmp_path, seed):
    chance = random.Random(seed)
    kinds = "plain", "data", "data", "commit", "abort"
    batches, visible = history([(chance.choice(kinds), chance.choice((7, 8))) for _ in range(12)])
    copies = [replica(tmp_path, n, batches, rolls=chance.sample(range(13), 2)) for n in (1, 2, 3)]
    written(*copies)
    for index, each in enumerate(batches):
        # Two nearby offsets that are false in the same way would vouch for each other.
        places = [-1, 11, 16, 26] + [7] * (index % 3 == 0)
        for copy in chance.sample(copies, chance.randrange(3)):
            spoil(copy, each.base_offset, chance.choice(places))
    committed, whole = merged_under(tmp_path), merged_under(tmp_path, every_batch=True)
    assert (gaps(whole), whole.transactions) == ([], [])
    assert (content(committed), content(whole)) == (encode_log(visible), encode_log(batches))


def test_a_large_log_comes_in_few_stretches_that_can_be_sent_to_a_worker(tmp_path):
    batches = numbered(*[batch(value=bytes(100_000))] * 90)
    merged = merged_under(written(replica(tmp_path, 1, batches)))
    assert len(merged.stretches) == 3
    assert max(stretch.size_bytes for stretch in merged.stretches) <= 4 << 20
    assert pickle.loads(pickle.dumps(merged.stretches)) == merged.stretches
    assert content(merged) == encode_log(batches)


def lose_segment(number, *kinds):
    return lambda copy: [copy.segments[number].file(kind).unlink() for kind in kinds]


WHOLE = ".log", ".index", ".timeindex"
DAMAGE = {
    "bad-crc": (lambda copy: spoil(copy, 20), 20, 24),
    "false-length": (lambda copy: spoil(copy, 20, 11), 20, 24),
    "zeroed-header-in-active-segment": (lambda copy: spoil(copy, 30, 0, bytes(70)), 30, 34),
    "last-offset-raised": (lambda copy: spoil(copy, 40, 6), 40, 44),
    "first-segment": (lose_segment(0, *WHOLE), 0, 14),
    "middle-segment": (lose_segment(1, *WHOLE), 15, 29),
    "last-segment": (lose_segment(2, *WHOLE), 30, 44),
    "torn-tail": (lambda copy: os.truncate(copy.segments[2].file(), copy.segments[2].size - 9), 40, 44),
    "emptied-segment": (lambda copy: os.truncate(copy.segments[1].file(), 0), 15, 29),
}


@pytest.mark.parametrize(("damage", "first", "last"), DAMAGE.values(), ids=DAMAGE)
def test_a_hole_is_lost_alone_and_is_filled_from_a_replica(tmp_path, damage, first, last):
    batches = numbered(*plain(9))
    leader, follower = replica(tmp_path, 1, batches, rolls=(3, 6)), replica(tmp_path, 2, batches, rolls=[5])
    written(leader, follower)
    damage(leader)
    alone, together = merged_under(leader.log_dir), merged_under(tmp_path)
    assert (gaps(alone), alone.is_complete) == ([(first, last, "lost")], False)
    assert content(alone) == encode_log(b for b in batches if not first <= b.base_offset <= last)
    assert (gaps(together), content(together)) == ([], encode_log(batches))


def test_a_write_in_progress_is_no_loss(tmp_path):
    leader = replica(tmp_path, 1, numbered(*plain(2)), running=True)
    leader.segments[0].tail = batch(5, offset=10).encoded[:-3]
    assert gaps(merged_under(written(leader))) == []


@pytest.mark.parametrize("has_checkpoint", [True, False])
def test_a_diverged_copy_fills_only_what_it_shares(tmp_path, has_checkpoint):
    ours, theirs = numbered(*plain(2), *plain(2, leader_epoch=2)), numbered(*plain(6))
    leader = replica(tmp_path, 1, ours, isr=[1], leader_epochs=[(0, 0), (2, 10)])
    follower = replica(tmp_path, 2, theirs, isr=[1])
    written(leader, follower)
    spoil(leader, 0)
    spoil(leader, 10)
    if not has_checkpoint:
        (leader.path / "leader-epoch-checkpoint").unlink()
    merged = merged_under(tmp_path)
    assert (gaps(merged), content(merged)) == ([(10, 14, "lost")], encode_log([*ours[:2], ours[3]]))
    if has_checkpoint:
        [tail] = merged.diverged_tails
        assert content(merge_tail(merged.log, tail)) == encode_log(theirs[2:])


def test_records_below_the_log_start_come_back_only_if_asked_for(tmp_path):
    batches = numbered(*plain(4))
    root = written(replica(tmp_path, 1, batches[2:], log_start=12), replica(tmp_path, 2, batches))
    merged = merged_under(root)
    assert (merged.stretches[0].first_offset, merged.records, gaps(merged)) == (12, 8, [])
    assert content(merged_under(root, include_deleted=True)) == encode_log(batches)


def test_a_range_of_offsets_may_begin_and_end_inside_batches(tmp_path):
    batches = numbered(*plain(2), in_transaction(7, 5), marker(7, commit=False))
    root = written(replica(tmp_path, 1, batches))
    merged = merged_under(root, from_offset=7, to_offset=11)
    assert (merged.records, gaps(merged)) == (3, [(10, 11, "aborted")])
    assert content(merged) == batches[1].encoded


def test_old_compressed_messages_are_counted_by_their_records(tmp_path):
    batches = numbered(*plain(3, magic=1, codec="gzip"), batch(magic=0))
    leader = replica(tmp_path, 1, batches, log_start=2)
    written(leader)
    spoil(leader, 5)
    merged = merged_under(tmp_path)
    assert (merged.records, gaps(merged)) == (9, [(5, 9, "lost")])


def test_what_the_cleaner_removed_is_not_brought_back(tmp_path):
    batches = numbered(*plain(5))
    cleaned = [batches[0].compacted(1), batches[2], batches[3].compacted(19), batches[4]]
    leader = replica(tmp_path, 1, cleaned, rolls=[3], config=COMPACT, cleaner_offset=20)
    written(leader, replica(tmp_path, 2, batches, config=COMPACT))
    removed = [(0, 0, "compacted"), (2, 9, "compacted"), (15, 18, "compacted")]
    assert (gaps(merged := merged_under(tmp_path)), content(merged)) == (removed, encode_log(cleaned))
    spoil(leader, 10)
    assert (gaps(merged := merged_under(tmp_path)), content(merged)) == (removed, encode_log(cleaned))
    spoil(leader, 0)
    assert gaps(merged_under(tmp_path))[0] == (0, 14, "lost")


def test_very_many_gaps_are_folded_and_still_counted(tmp_path):
    count = MOST_GAPS_OF_A_CAUSE + 100
    thinned = batch(2 * count).compacted(*range(1, 2 * count, 2))
    merged = merged_under(written(replica(tmp_path, 1, [thinned], config=COMPACT)))
    assert (merged.records, merged.count("compacted")) == (count, count)
    assert len(merged.gaps) < MOST_GAPS_OF_A_CAUSE


@pytest.mark.parametrize(("also_cleaned", "is_swapped"), [(False, True), (True, False)])
def test_a_swap_is_finished_or_dropped_as_at_a_start(tmp_path, also_cleaned, is_swapped):
    batches = numbered(*plain(3))
    leader = replica(tmp_path, 1, batches, rolls=(1, 2), config=COMPACT)
    swap = leader.segment(base_offset=0, state="swap")
    swap.batches = [batches[1].compacted(9)]
    written(leader)
    if also_cleaned:
        copy_as(leader.segments[0].file(), "cleaned")
    assert content(merged_under(tmp_path)) == encode_log(
        [*swap.batches, batches[2]] if is_swapped else batches
    )


def test_incarnations_stay_apart(tmp_path):
    leader = replica(tmp_path, 1, numbered(*plain(1)))
    old = leader.logs.partition("t", state="delete", topic_id=metadata.id_for("old"))
    old.segment(*plain(3))
    assert [log.is_current for log in logs_under(written(leader))] == [True]
    logs = logs_under(tmp_path, include_deleted=True)
    assert [(log.is_current, merge(log).records) for log in logs] == [(True, 5), (False, 15)]


def test_the_high_watermark_and_an_open_transaction_withhold_what_follows(tmp_path):
    batches = numbered(in_transaction(7), in_transaction(8), marker(7), batch(), marker(8), batch())
    root = written(replica(tmp_path, 1, batches, high_watermark=6, running=False))
    for file in (root / "broker-1/t-0").iterdir():
        os.utime(file, (1, 1))  # the watermark has been stuck for long
    merged = merged_under(root)
    assert (gaps(merged), content(merged)) == ([(2, 7, "withheld")], batches[0].encoded)
    assert not merged.is_complete  # offset 5 was acknowledged
    assert merged_under(root, include_uncommitted=True).records == 6


@pytest.mark.parametrize(
    ("is_indexed", "cause", "outcome"), [(False, "withheld", "unknown"), (True, "aborted", "aborted")]
)
def test_a_lost_marker_does_not_let_the_next_one_decide(tmp_path, is_indexed, cause, outcome):
    second = in_transaction(7, base_sequence=2)
    batches = numbered(in_transaction(7, base_sequence=0), marker(7, commit=False), second, marker(7))
    leader = replica(tmp_path, 1, batches)
    leader.segments[0].aborted = [AbortedTxn(7, 0, 2, 3)] * is_indexed
    written(leader)
    spoil(leader, 2)
    merged = merged_under(tmp_path)
    assert gaps(merged) == [(0, 1, cause), (2, 2, "lost"), (5, 5, "marker")]
    assert content(merged) == batches[2].encoded
    assert [(t.harm, t.outcome, t.next_marker) for t in merged.transactions] == [
        ("marker-lost", outcome, "committed")
    ]


@pytest.mark.parametrize("is_emptied", [False, True])
@pytest.mark.parametrize(
    ("is_indexed", "cause", "outcome"), [(False, "withheld", "unknown"), (True, "aborted", "aborted")]
)
def test_a_marker_that_another_cleaner_removed_does_not_let_the_next_one_decide(
    tmp_path, is_emptied, is_indexed, cause, outcome
):
    aborted = in_transaction(7), batch(), marker(7, commit=False)
    batches = numbered(*aborted, in_transaction(7), marker(7), batch())
    cleaned = [batches[1], *[batches[2].compacted()] * is_emptied, *batches[3:]]
    leader = replica(tmp_path, 1, batches, rolls=(1, 5), config=COMPACT)
    leader.segments[1].aborted = [AbortedTxn(7, 0, 3, 4)] * is_indexed
    written(leader, replica(tmp_path, 2, cleaned, config=COMPACT, cleaner_offset=7))
    leader.segments[1].file().unlink()
    merged, whole = merged_under(tmp_path), merged_under(tmp_path, every_batch=True)
    assert gaps(merged) == [(0, 1, cause), (3, 3, "compacted"), (6, 6, "marker")]
    assert content(merged) == encode_log([batches[1], batches[3], batches[5]])
    assert [(t.outcome, t.marker_offsets) for t in whole.transactions] == [(outcome, range(3, 4))]
    assert [(s.first_offset, s.last_offset) for s in whole.stretches] == [(0, 1), (2, 2), (4, 6), (7, 7)]


@pytest.mark.parametrize("commit", [True, False])
def test_the_copy_that_gave_the_records_shows_their_marker(tmp_path, commit):
    first = in_transaction(7), batch(), marker(7, commit=commit)
    batches = numbered(*first, in_transaction(7), marker(7, commit=not commit))
    leader = replica(tmp_path, 1, [batches[1], *batches[3:]], config=COMPACT, cleaner_offset=7)
    root = written(leader, replica(tmp_path, 2, batches, config=COMPACT))
    merged = merged_under(root, include_deleted=True)
    assert content(merged) == encode_log(batches[:2] if commit else [batches[1], batches[3]])
    assert merged.is_complete


def test_a_gap_in_a_copy_that_has_the_transaction_hides_no_marker(tmp_path):
    batches = numbered(in_transaction(7), batch(), batch(), marker(7))
    leader = replica(tmp_path, 1, batches, config=COMPACT)
    written(leader, replica(tmp_path, 2, [batches[0], *batches[2:]], config=COMPACT, cleaner_offset=5))
    spoil(leader, 2)
    merged = merged_under(tmp_path)
    assert (content(merged), merged.transactions) == (encode_log([batches[0], batches[2]]), [])


def test_a_lost_segment_after_a_damaged_batch_is_not_taken_for_compaction(tmp_path):
    batches = numbered(*plain(4))
    leader = replica(tmp_path, 1, batches, rolls=(2, 3), config=COMPACT, cleaner_offset=15)
    written(leader, replica(tmp_path, 2, batches, config=COMPACT))
    spoil(leader, 5)
    leader.segments[1].file().unlink()
    assert gaps(merged_under(tmp_path)) == [(10, 14, "lost")]


def test_a_committed_transaction_that_lost_a_batch_is_named(tmp_path):
    parts = [replace(in_transaction(7), base_sequence=sequence) for sequence in (0, 2, 4)]
    leader = replica(tmp_path, 1, numbered(in_transaction(8), *parts, marker(7), marker(8)))
    written(leader)
    spoil(leader, 4)
    merged = merged_under(tmp_path)
    assert merged.records == 6
    assert [(t.producer_id, t.harm, t.records) for t in merged.transactions] == [(7, "records-lost", 4)]


@pytest.mark.parametrize(("epoch", "sequences"), [(0, (2, 4)), (1, (0, 2))])
def test_a_transaction_that_lost_its_first_batch_is_named_in_any_epoch(tmp_path, epoch, sequences):
    """Since Kafka 4.0 each transaction has a new epoch, whose second batch may seem to follow the last."""
    earlier = replace(in_transaction(7), base_sequence=0), marker(7, producer_epoch=epoch)
    parts = [replace(in_transaction(7), producer_epoch=epoch, base_sequence=at) for at in sequences]
    leader = replica(tmp_path, 1, numbered(*earlier, *parts, marker(7, producer_epoch=2 * epoch)))
    written(leader)
    spoil(leader, 3)
    [harmed] = merged_under(tmp_path).transactions
    assert (harmed.harm, harmed.first_offset, harmed.records) == ("records-lost", 5, 2)


def test_a_file_that_the_cleaner_replaced_is_not_misread(tmp_path):
    leader = replica(tmp_path, 1, numbered(*plain(2)))
    merged, log = merged_under(written(leader)), leader.segments[0].file()
    before = content(merged)
    deleted = log.rename(f"{log}.deleted")
    log.write_bytes(bytes(len(before)))
    assert content(merged) == before
    deleted.unlink()
    with pytest.raises(OSError, match="changed or removed"):
        content(merged)
