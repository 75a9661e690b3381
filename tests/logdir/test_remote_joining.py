"""Remote and local segments read as one log."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.cli import ask, run
from tests.support.encoder import batch, marker, metadata
from tests.support.logdir import LogDir
from tests.support.remote import remote_folder, upload_segment

TIERED = {"remote.storage.enable": "true"}


def pairs(first, end, value=b"value", epoch=0):
    """Batches of two records."""
    return [batch(2, offset=offset, value=value, leader_epoch=epoch) for offset in range(first, end, 2)]


def in_transaction(offset):
    return batch(offset=offset, producer_id=7, producer_epoch=0, transactional=True)


def dumped(*args, exit_code=0):
    answer = ask("dump", *args, "--topic", "orders", exit_code=exit_code)
    return [(row["offset"], row["value"]) for row in answer["records"]], answer["findings"]


def values(first, end, value="value"):
    return [(offset, value) for offset in range(first, end)]


def local_log(root, first, *sizes, **options):
    logs = LogDir(root / "logs")
    partition = logs.partition("orders", config=TIERED, **{"log_start": 0} | options)
    for number, size in enumerate(sizes):
        partition.segment(*[batch(2)] * (size // 2), base_offset=None if number else first)
    return logs.write()


SPANS = st.tuples(st.integers(0, 12), st.integers(1, 6)).map(lambda s: (2 * s[0], 2 * (s[0] + s[1])))


@settings(max_examples=settings.default.max_examples // 4)
@given(uploads=st.lists(SPANS, min_size=1, max_size=5), local=SPANS, active_size=st.sampled_from([0, 2]))
def test_however_they_overlap_each_offset_comes_once(tmp_path_factory, uploads, local, active_size):
    root = tmp_path_factory.mktemp("tiered")
    for span in uploads:
        upload_segment(remote_folder(root), pairs(*span))
    local_log(root, local[0], local[1] - local[0], active_size)
    held = sorted(
        {offset for span in [*uploads, (local[0], local[1] + active_size)] for offset in range(*span)}
    )
    answer = run("dump", root, "--topic", "orders", "--format", "jsonl")
    assert [row["offset"] for row in answer.rows] == held
    has_gap = len(held) < held[-1] + 1 - held[0]
    assert ("are missing" in " ".join(answer.stderr.split()), answer.exit_code) == (has_gap, has_gap)


def test_records_below_the_log_start_come_only_on_request(tmp_path):
    upload_segment(remote_folder(tmp_path), pairs(0, 10))
    local_log(tmp_path, 10, 2, log_start=4)
    assert dumped(tmp_path)[0] == values(4, 12)
    assert dumped(tmp_path, "--include-deleted")[0] == values(0, 12)


def test_what_an_unclean_election_replaced_is_left_out_and_named(tmp_path):
    folder = remote_folder(tmp_path)
    upload_segment(folder, pairs(0, 8, b"old"))
    replaced = upload_segment(folder, pairs(8, 20, b"old"))
    upload_segment(folder, pairs(4, 6, b"old") + pairs(6, 10, b"new", epoch=1), [(0, 0), (1, 6)])
    records, findings = dumped(tmp_path)
    assert records == values(0, 6, "old") + values(6, 10, "new")
    assert [(f["code"], f["message"].split(",")[0]) for f in findings] == [
        ("remote-diverged", "left out its offsets 6 to 7"),
        ("remote-diverged", "left out its offsets 8 to 19"),
    ]
    assert dumped(findings[1]["file"]) == (values(8, 20, "old"), [])
    assert findings[1]["file"] == str(replaced)


def test_the_local_log_decides_which_leader_has_won(tmp_path):
    """The first leader came back, in epoch 2, after another had uploaded in epoch 1."""
    folder = remote_folder(tmp_path)
    upload_segment(folder, pairs(0, 8))
    upload_segment(folder, pairs(4, 8, b"lost", epoch=1), [(0, 0), (1, 4)])
    local_log(tmp_path, 8, 2, leader_epochs=[(0, 0), (2, 10)])
    assert dumped(tmp_path)[0] == values(0, 10)


def test_an_old_copy_is_continued_by_a_later_leaders_uploads_only_if_they_agree(tmp_path):
    for name, second_epoch, expected in (
        ("agrees", 6, values(0, 6) + values(6, 8, "new")),
        ("not", 2, values(0, 4)),
    ):
        later = pairs(0, second_epoch) + pairs(second_epoch, 8, b"new", epoch=1)
        upload_segment(remote_folder(tmp_path / name), later, [(0, 0), (1, second_epoch)])
        local_log(tmp_path / name, 0, 4, high_watermark=2 if name == "agrees" else 4)
        assert dumped(tmp_path / name)[0] == expected


def test_an_earlier_topic_of_the_same_name_is_no_part_of_the_log(tmp_path):
    upload_segment(remote_folder(tmp_path, topic_id=metadata.id_for("earlier")), pairs(0, 4, b"earlier"))
    local_log(tmp_path, 4, 2)
    rows = ask("dump", tmp_path, "--topic", "orders", "--broker", 1)["records"]
    assert [row["offset"] for row in rows] == [4, 5]


def test_fetched_files_that_only_seem_to_overlap_are_not_dropped_in_silence(tmp_path):
    (tmp_path / "orders").mkdir()
    logs = [
        upload_segment(tmp_path / "orders", pairs(*span), None)
        for span in ((0, 6), (4, 8), (6, 10, b"other"))
    ]
    records, [finding] = dumped(tmp_path)
    assert records == values(0, 6) + values(6, 10, "other")
    assert (finding["code"], finding["file"]) == ("remote-diverged", str(logs[1]))
    assert dumped(*logs[:2])[0] == values(0, 6) + values(4, 8)  # a named file is dumped whole


def test_a_transaction_is_followed_across_named_files(tmp_path):
    (tmp_path / "orders").mkdir()
    first = upload_segment(tmp_path / "orders", [batch(), in_transaction(1)], None)
    second = upload_segment(tmp_path / "orders", [marker(7, offset=2), batch(offset=3)], None)
    assert [offset for offset, _ in dumped(first, second, "--committed")[0]] == [0, 1, 3]


def test_a_marker_beyond_a_missing_segment_decides_nothing(tmp_path):
    folder = remote_folder(tmp_path)
    upload_segment(folder, [batch(), in_transaction(1)])
    upload_segment(folder, [in_transaction(3), marker(7, offset=4)])  # offset 2 may have been an abort
    records, findings = dumped(tmp_path, "--committed", exit_code=1)
    assert [offset for offset, _ in records] == [0, 3]
    assert {finding["code"] for finding in findings} == {"outcome-unknown", "segment-gap"}
