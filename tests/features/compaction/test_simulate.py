"""What a cleaning removes: `compaction --deep` and `--key`."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.cli import ask, run
from tests.support.encoder import CODECS, T0, AbortedTxn, Record, batch, batch_of, marker
from tests.support.logdir import DAY, HOUR, MINUTE, SECOND, LogDir
from tests.support.portable import portably

COMPACT = {"cleanup.policy": "compact", "min.cleanable.dirty.ratio": 0}


def values(keys, **fields):
    """A record for each letter. A capital is the tombstone of its key."""
    return batch_of(
        *(Record(key.lower().encode(), None if key.isupper() else b"v") for key in keys), **fields
    )


def written_by(producer_id, keys):
    return values(keys, producer_id=producer_id, producer_epoch=0, transactional=True)


def lay_out(logs, *segments, config=None, **options):
    """Each segment is a list of batches. The last is active."""
    partition = logs.partition("users", config=COMPACT | (config or {}), **options)
    for batches in segments:
        partition.segment(*batches)
    return partition


def cleaning(logs, *args):
    (row,) = ask("compaction", logs.write(), "--now", T0, "--deep", *args)["partitions"]
    return row


def removed(logs, *args):
    removes = cleaning(logs, *args)["removes"]
    return removes["offsets"], {kind: count for kind, count in removes["records"].items() if count}


@pytest.fixture
def map_of_three(tmp_path):
    """The options for a broker whose key map holds three keys."""
    path = tmp_path / "server.properties"
    path.write_text("log.cleaner.dedupe.buffer.size=2400000\nlog.cleaner.io.buffer.load.factor=0.000035\n")
    return "--broker-config", path


@pytest.mark.parametrize("codec", CODECS)
def test_all_but_the_last_value_of_a_key_go(logs, codec):
    lay_out(logs, [values("abab", codec=codec)], [values("ca", codec=codec)], [])
    assert removed(logs) == ([[0, 2]], {"superseded": 3})


def test_a_value_in_the_active_segment_supersedes_nothing(logs):
    lay_out(logs, [values("a")], [values("a")])
    assert removed(logs) == ([], {})


def test_only_dirty_keys_are_mapped_but_clean_segments_are_rewritten(logs):
    lay_out(logs, [values("aab")], [values("b")], [], cleaner_offset=3)
    assert removed(logs) == ([[2, 2]], {"superseded": 1})


def test_a_record_with_no_key_goes_and_one_with_an_empty_key_stays(logs):
    lay_out(logs, [batch(key=None), batch(key=b"", value=b"")], [])
    assert removed(logs) == ([[0, 0]], {"keyless": 1})


def test_a_whole_batch_takes_its_header_along(logs):
    lay_out(logs, [values("ab"), values("ab")], [])
    assert cleaning(logs)["removes"]["bytes"]["superseded"] == values("ab").size


def test_aborted_records_go_and_supersede_nothing(logs):
    mixed = [values("ab"), written_by(1, "a"), written_by(2, "b")]
    holder = lay_out(logs, mixed, [marker(1, commit=False), marker(2)], []).segments[1]
    holder.aborted = (AbortedTxn(1, 2, 4, 3),)
    assert removed(logs) == ([[1, 2]], {"superseded": 1, "aborted": 1})


@pytest.mark.parametrize(
    ("indexes", "expected"),
    [((".index", ".timeindex"), ([[0, 0]], {"superseded": 1})), ((), ([[1, 1]], {"aborted": 1}))],
)
def test_an_abort_that_no_index_lists_counts_only_if_a_start_rebuilds_them(logs, indexes, expected):
    partition = lay_out(logs, [values("a"), written_by(1, "a"), marker(1, commit=False)], [])
    partition.segments[0].indexes = indexes
    assert removed(logs) == expected


@pytest.mark.parametrize(("horizon", "offsets"), [(None, []), (T0 + 1, []), (T0, [[0, 0]])])
def test_a_tombstone_goes_from_its_horizon_on(logs, horizon, offsets):
    lay_out(logs, [values("A", delete_horizon=horizon)], [values("b")], [], cleaner_offset=1)
    assert removed(logs)[0] == offsets


def test_the_first_cleaning_fixes_a_tombstones_horizon(logs):
    lay_out(logs, [values("A", delete_horizon=T0 + HOUR), values("B")], [values("C")])
    tombstones = cleaning(logs)["removes"]["tombstones"]
    assert [(t["key"], t["removable_at_ms"]) for t in tombstones] == [
        ("a", T0 + HOUR),
        ("b", T0 + DAY),
        ("c", None),
    ]


@pytest.mark.parametrize(("age", "offsets"), [(DAY - 1, []), (DAY, [[0, 0]])])
def test_an_old_format_tombstone_goes_by_the_last_clean_segments_mtime(logs, age, offsets):
    segments = [[values(key, magic=1)] for key in "Abc"]
    lay_out(logs, *segments, [], cleaner_offset=2).segments[0].mtime = T0 - age
    assert removed(logs)[0] == offsets


def test_a_marker_goes_past_its_horizon_once_its_data_has_gone(logs):
    clean = [written_by(1, "a"), marker(1, delete_horizon=T0), marker(2, delete_horizon=T0), marker(3)]
    lay_out(logs, clean, [values("b")], [], cleaner_offset=4)
    assert removed(logs) == ([[2, 2]], {"markers": 1})


def test_a_full_key_map_ends_the_cleaning_early(logs, map_of_three):
    lay_out(logs, [values("aabcab")], [])
    assert cleaning(logs, *map_of_three)["removes"]["end_offset"] == 4
    assert removed(logs, *map_of_three) == ([[0, 0]], {"superseded": 1})


def test_the_segment_where_the_map_fills_still_loses_its_aborted_records(logs, map_of_three):
    aborted = [written_by(1, "x"), marker(1, commit=False)]
    first, second, _ = lay_out(logs, [values("abcd"), *aborted], aborted, []).segments
    first.aborted, second.aborted = (AbortedTxn(1, 4, 5, 6),), (AbortedTxn(1, 6, 7, 8),)
    assert removed(logs, *map_of_three) == ([[4, 4]], {"aborted": 1})


def test_what_retention_takes_first_is_not_the_cleanings_work(logs):
    old = batch_of(Record(b"a", timestamp=T0 - MINUTE), Record(b"z", None, T0 - MINUTE))
    config = {"cleanup.policy": "compact,delete", "retention.ms": HOUR, "min.cleanable.dirty.ratio": 0.9}
    lay_out(logs, [old], [values("aa")], [], config=config, cleaner_offset=2)
    assert removed(logs) == ([[2, 2]], {"superseded": 1})
    assert cleaning(logs)["removes"]["tombstone_count"] == 0


def test_too_many_runs_are_counted_but_not_listed(logs):
    records = [Record(key) for number in range(10_001) for key in (None, b"%d" % number)]
    lay_out(logs, [batch_of(*records)], [])
    assert removed(logs) == (None, {"keyless": 10_001})


def test_a_keys_old_values_leave_the_disk_after_the_cleaning_and_the_delete_delay(logs):
    lay_out(logs, [values("abA")], [])
    old, tombstone = cleaning(logs, "--key", "a")["key"]
    assert (old["offset"], old["removed_as"]) == (0, "superseded")
    assert old["removed_by_ms"] == T0 + 15 * SECOND + MINUTE
    assert (tombstone["tombstone"], tombstone["removed_by_ms"]) == (True, None)
    assert tombstone["removable_at_ms"] == T0 + DAY


@pytest.mark.parametrize(
    ("closed", "active", "ratio", "phrases"),
    [
        (
            "aa",
            "b",
            0,
            [
                "Without more writes, 1 of the 2 copies will be removed",
                "leaves the disk in",
                "stays, because it is the current value",
            ],
        ),
        (
            "a",
            "A",
            0,
            ["none will be removed", "needs a roll, then a cleaning", "needs two cleanings, 1d apart"],
        ),
        ("aa", "b", 1, ["none will be removed", "needs a cleaning, but none is coming"]),
        ("b", "b", 0, ["The key a is in no file of the 1 partition folder searched"]),
    ],
)
def test_the_table_tells_a_keys_fate(logs, closed, active, ratio, phrases):
    lay_out(logs, [values(closed)], [values(active)], config={"min.cleanable.dirty.ratio": ratio})
    text = " ".join(run("compaction", logs.write(), "--now", T0, "--key", "a").stdout.split())
    assert [phrase for phrase in phrases if phrase not in text] == []


@pytest.mark.parametrize(
    ("folder", "file"), [(None, "deleted"), (None, "cleaned"), ("delete", None), ("stray", None)]
)
def test_a_key_is_also_found_where_no_cleaning_comes(logs, folder, file):
    live = logs.partition("users", config={"cleanup.policy": "compact"})
    live.segment(batch(key=b"other"), base_offset=5)
    holder = logs.partition("users", state=folder) if folder else live
    leftover = holder.segment(batch(key=b"user-7"), base_offset=3, state=file)
    findings = ask("compaction", logs.write(), "--now", T0, "--key", "user-7")["findings"]
    assert [f["file"] for f in findings if f["code"] == "key-in-leftovers"] == [str(leftover.file())]


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.text("abcdAB-", min_size=1, max_size=6), st.sampled_from(["none", "gzip"])), max_size=5
    ),
    st.sampled_from([(), ("--key", "a")]),
    st.booleans(),
)
def test_the_readers_agree_on_a_cleaning(tmp_path_factory, map_of_three, written, options, is_small):
    """A dash is a record without a key."""
    logs = LogDir(tmp_path_factory.mktemp("logs"))
    kinds = {"-": Record(None, b"v")} | {key: values(key).records[0] for key in "abcdAB"}
    batches = [
        batch_of(*(Record(kinds[key].key, kinds[key].value) for key in keys), codec=codec)
        for keys, codec in written
    ]
    lay_out(logs, [values("ab"), *batches], [values("z")])
    arguments = *options, *(map_of_three if is_small else ())
    assert cleaning(logs, *arguments) == portably(cleaning, logs, *arguments)
