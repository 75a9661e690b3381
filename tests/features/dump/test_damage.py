"""`dump` reads past damage, and says what it had to skip."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.cli import ask, run
from tests.support.encoder import Record, batch, batch_of, encode_log, marker
from tests.support.logdir import LogDir

SIZE = batch(2).size


def overwrite(path, position, data):
    with path.open("r+b") as file:
        file.seek(position)
        file.write(data)


def dump(path, *args):
    result = run("dump", path, "--format", "jsonl", *args, env={"COLUMNS": "200"})
    return [row["offset"] for row in result.rows], result.exit_code, " ".join(result.stderr.split())


@pytest.fixture
def log(logs):
    """A closed segment of five batches, with offsets 0 to 9."""
    partition = logs.partition("t")
    segment = partition.segment(*[batch(2)] * 5)
    partition.segment()
    logs.write()
    return segment.file()


def test_a_bad_crc_is_left_out_unless_asked_for(log):
    overwrite(log, 2 * SIZE - 2, b"X")
    offsets, status, errors = dump(log)
    assert (offsets, status) == ([0, 1, 4, 5, 6, 7, 8, 9], 1)
    assert f"CRC does not hold: {SIZE} bytes ({SIZE} to {2 * SIZE - 1}), offsets 2 to 3" in errors
    assert dump(log, "--include-damaged")[:2] == (list(range(10)), 1)


@pytest.mark.parametrize("codec", ["none", "lz4"])
def test_hundreds_of_bad_crcs_cost_only_their_own_batches(logs, codec):
    """Past the first few, they are taken a run at a time."""
    one, bad = batch(2, codec=codec), sorted({*range(1, 900, 3), 302, 303})
    segment = logs.partition("t").segment(*[one] * 900)
    path = logs.write()
    for number in bad:
        overwrite(segment.file(), number * one.size + 62, b"\xde\xad")
    kept = [offset for offset in range(1800) if offset // 2 not in bad]
    assert dump(path, "--topic=t")[:2] == (kept, 1)
    assert dump(path, "--topic=t", "--to-offset=1000")[0] == [offset for offset in kept if offset <= 1000]
    answer = ask("dump", path, "--topic=t", exit_code=1)
    assert [f["position"] for f in answer["findings"] if f["code"] == "bad-crc"] == [
        n * one.size for n in bad
    ]
    assert ask("top", path, "--topic=t", "--deep")["topics"][0]["records"] == len(kept)


@pytest.mark.parametrize("length", [0, 50, 2 * SIZE - 12, 2**31 - 1, 2**32 - 1])
def test_a_bad_length_costs_one_batch(log, length):
    overwrite(log, SIZE + 8, length.to_bytes(4))
    assert dump(log)[:2] == ([0, 1, 4, 5, 6, 7, 8, 9], 1)


@pytest.mark.parametrize("base_offset", [-1, 0, 6, 9, 2**40])
def test_an_offset_out_of_place_is_damage_though_the_crc_holds(log, base_offset):
    overwrite(log, SIZE, base_offset.to_bytes(8, signed=True))
    assert dump(log)[:2] == ([0, 1, 4, 5, 6, 7, 8, 9], 1)


def test_a_batch_inside_a_damaged_value_is_not_taken_for_a_real_one(logs):
    segment = logs.partition("t").segment(batch(value=encode_log([batch(value=b"inner")])), batch())
    logs.write()
    overwrite(segment.file(), 30, b"X")
    assert dump(segment.file())[:2] == ([1], 1)


@pytest.mark.parametrize(
    ("running", "is_active", "status"), [(True, True, 0), (False, True, 1), (True, False, 1)]
)
def test_a_torn_tail_is_harmless_only_where_the_broker_may_be_writing(tmp_path, running, is_active, status):
    logs = LogDir(tmp_path, running=running)
    partition = logs.partition("t")
    partition.segment(batch(2), tail=encode_log([batch(2, offset=2)])[:70])
    if not is_active:
        partition.segment(base_offset=4)
    assert dump(logs.write(), "--topic", "t")[:2] == ([0, 1], status)


def test_preallocation_is_no_damage(logs):
    logs.partition("t").segment(batch(2), preallocate=1 << 20)
    assert dump(logs.write(), "--topic", "t") == ([0, 1], 0, "")


@settings(max_examples=settings.default.max_examples * 2)
@given(
    shapes=st.lists(st.tuples(st.integers(1, 3), st.sampled_from(["none", "gzip"])), min_size=1, max_size=7),
    magic=st.sampled_from([2, 2, 1, 0]),
    data=st.data(),
)
def test_whatever_is_overwritten_the_rest_is_recovered_and_nothing_is_invented(
    tmp_path_factory, shapes, magic, data
):
    logs = LogDir(tmp_path_factory.mktemp("logs"), kraft=False)
    partition = logs.partition("t")
    batches = []
    for number, (count, codec) in enumerate(shapes):
        records = [Record(b"k%d.%d" % (number, n), b"v%d.%d" % (number, n)) for n in range(count)]
        batches.append(
            batch_of(*(records if magic == 2 or codec != "none" else records[:1]), magic=magic, codec=codec)
        )
    segment = partition.segment(*batches)
    partition.segment()
    logs.write()

    start = data.draw(st.integers(0, segment.size - 1))
    most = segment.size - start
    garbage = data.draw(
        st.binary(min_size=1, max_size=min(most, 12))
        | st.integers(1, most).map(bytes)
        | st.binary(min_size=1, max_size=most)
    )
    overwrite(segment.file(), start, garbage)

    untouched, position = set(), 0
    for each in segment.batches:
        if position + each.size <= start or position >= start + len(garbage):
            untouched |= {
                (record.offset, record.key.decode(), record.value.decode()) for record in each.delivered
            }
        position += each.size
    emitted = {
        (r["offset"], r["key"], r["value"]) for r in run("dump", segment.file(), "--format", "jsonl").rows
    }
    assert untouched <= emitted
    assert {row[1:] for row in emitted} <= {(r.key.decode(), r.value.decode()) for r in segment.records}


def test_a_missing_segment_is_a_hole(logs):
    partition = logs.partition("t")
    _, missing, _ = (partition.segment(batch(2)) for _ in range(3))
    logs.write()
    missing.file().unlink()
    offsets, status, errors = dump(logs.path, "--topic", "t")
    assert (offsets, status) == ([0, 1, 4, 5], 1)
    assert "offsets 2 to 3 are missing" in errors
    assert dump(logs.path, "--topic", "t", "--set", "cleanup.policy=compact")[1] == 1  # its indexes are left


def test_a_log_that_ends_below_its_high_watermark_is_said_to(logs):
    logs.partition("t", high_watermark=5).segment(batch(2))
    assert "high watermark is 5, but the log ends at 2" in dump(logs.write(), "--topic", "t")[2]


def test_a_lost_abort_marker_does_not_commit_its_records(logs):
    data = batch(producer_id=7, producer_epoch=0, transactional=True)
    segment = logs.partition("t").segment(data, marker(7, commit=False), data, marker(7))
    logs.write()
    overwrite(segment.file(), data.size + 30, b"X")
    offsets, status, errors = dump(logs.path, "--topic", "t", "--committed")
    assert (offsets, status) == ([2], 1)
    assert "its marker may be in a hole" in errors


def test_committed_says_where_an_open_transaction_stops_it(logs):
    logs.partition("t").segment(batch(), batch(producer_id=7, producer_epoch=0, transactional=True), batch())
    offsets, status, errors = dump(logs.write(), "--topic", "t", "--committed")
    assert (offsets, status) == ([0], 0)
    assert "left out offsets from 1 on" in errors


def test_a_search_names_the_files_that_it_did_not_read(log):
    log.rename(f"{log}.bak")
    assert ".log.bak: this file was not read" in dump(log.parent, "--include-deleted", "--key-hex", "00ff")[2]
