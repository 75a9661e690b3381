"""Where the bytes are, and why they stay."""

import shutil
from types import SimpleNamespace

import pytest

from logparse.sources.host import Host
from tests.support.cli import ask, run
from tests.support.disks import BrokersDisk
from tests.support.encoder import T0, Record, batch, batch_of
from tests.support.logdir import DAY, HOUR, MINUTE, set_mtime

OLD = batch(5, timestamp=T0 - 30 * DAY)
NEW = batch(5)
SIZE = NEW.size


def explain(logs, *args, now=T0, host=None):
    return ask("explain", logs.write(), "--now", now, *args, host=host)


def screen(logs, *args, host=None):
    return " ".join(run("explain", logs.write(), "--now", T0, *args, host=host).stdout.split())


def fill(logs, *batches, **options):
    partition = logs.partition("t", **options)
    for each in batches:
        partition.segment(each)
    return partition


def codes(answer):
    return [finding["code"] for finding in answer["findings"]]


def test_every_byte_is_in_one_class(logs):
    partition = logs.partition("t")
    partition.segment(OLD, state="deleted", indexes=())
    for each in (OLD, NEW, OLD):
        partition.segment(each)
    partition.segment(NEW, preallocate=SIZE + 1000)
    compacted = logs.partition("c", config={"cleanup.policy": "compact"})
    compacted.segment(NEW)
    compacted.segment()
    for state in ("delete", "stray"):
        logs.partition("t", state=state).segment(NEW, indexes=())
    logs.write()
    (logs.path / "notes" / "deep").mkdir(parents=True)
    (logs.path / "notes" / "deep" / "a.txt").write_bytes(bytes(70))
    (partition.path / "core.123").write_bytes(bytes(7))

    answer = ask("explain", logs.path, "--now", T0)
    files = [file.stat() for file in logs.path.rglob("*") if file.is_file()]
    assert sum(answer["bytes"].values()) == sum(status.st_size for status in files)
    assert sum(answer["allocated_bytes"].values()) == sum(512 * status.st_blocks for status in files)
    expected = {"deleted": SIZE, "due": SIZE, "held": SIZE, "live": 2 * SIZE, "awaiting-compaction": SIZE}
    expected |= {"preallocation": 1000, "foreign": 77}
    assert {kind: answer["bytes"][kind] for kind in expected} == expected
    assert [row["state"] for row in answer["leftovers"]] == ["delete", "stray"]


@pytest.mark.parametrize(
    ("batches", "options", "cause", "held"),
    [
        ([NEW], {}, "not-yet-due", 0),
        ([OLD, NEW], {}, "due", 0),
        ([NEW, OLD, OLD, NEW], {}, "newer-segment-first", 2),
        ([batch(5, timestamp=T0 + DAY), OLD], {}, "future-timestamp", 1),
        ([OLD], {"config": {"retention.ms": -1}}, "unlimited-retention", 0),
        ([OLD], {"config": {"retention.ms": 2**63 - 1}}, "unlimited-retention", 0),
        ([OLD, OLD], {"config": {"cleanup.policy": "compact"}}, "compact-only", 0),
        ([], {}, "empty", 0),
    ],
)
def test_causes(logs, batches, options, cause, held):
    fill(logs, *batches, **options)
    [row] = explain(logs)["partitions"]
    assert (row["cause"], row["held_bytes"]) == (cause, held * SIZE)


def test_a_stuck_high_watermark(logs):
    for segment in fill(logs, OLD, OLD, OLD, high_watermark=7).segments:
        segment.mtime = T0 - HOUR
    [row] = explain(logs)["partitions"]
    assert (row["cause"], row["held_bytes"], row["blocker"]["base_offset"], row["blocker"]["offset"]) == (
        "high-watermark",
        2 * SIZE,
        5,
        7,
    )


def test_a_future_timestamp_comes_with_its_record_and_the_way_past_it(logs, known_defaults):
    stamps = [T0 - 30 * DAY, T0 * 1000, T0 - 30 * DAY]
    culprit = batch_of(*(Record(timestamp=stamp) for stamp in stamps), producer_id=42, producer_epoch=0)
    fill(logs, culprit, OLD, OLD, NEW)
    answer = explain(logs)
    [row] = answer["partitions"]
    assert row["blocker"] == {"base_offset": 0, "offset": 1, "timestamp_ms": T0 * 1000, "producer_id": 42}
    assert row["delete_records"] == {
        "version": 1,
        "partitions": [{"topic": "t", "partition": 0, "offset": 3}],
    }
    assert row["delete_records_frees_bytes"] == culprit.size + 2 * SIZE
    assert run("explain", logs.path, "--now", T0, *known_defaults, "--fail-on", "held").exit_code == 1
    assert run("explain", logs.path, "--now", T0, "--fail-on", "held:1GiB").exit_code == 0


@pytest.mark.parametrize(
    ("stamp", "unit"), [(T0 // 1000, "seconds"), (T0 * 1000, "microseconds"), (T0 * 10**6, "nanoseconds")]
)
def test_timestamps_in_the_wrong_unit(logs, stamp, unit):
    fill(logs, batch(timestamp=stamp))
    [message] = [f["message"] for f in explain(logs)["findings"] if f["code"] == "timestamp-unit"]
    assert f"looks like {unit}" in message


def test_data_that_expired_on_arrival(logs):
    segment = fill(logs, OLD).segments[0]
    assert codes(explain(logs)) == ["expired-on-arrival"]
    segment.mtime = T0 - 30 * DAY
    assert "expired-on-arrival" not in codes(explain(logs))


@pytest.mark.parametrize(
    ("config", "code"),
    [
        ({"cleanup.policy": "compact", "retention.ms": HOUR}, "retention-ignored"),
        ({"delete.retention.ms": HOUR}, "delete-retention-ignored"),
        ({"retention.bytes": 1 << 30}, "size-limit-per-partition"),
    ],
)
def test_settings_that_do_not_do_what_people_think(logs, config, code):
    fill(logs, NEW, config=config)
    assert codes(explain(logs)) == [code]


def test_the_real_ceiling_of_retention_bytes(logs):
    for index in range(3):
        logs.partition("t", index, config={"retention.bytes": 10 << 30}).segment(NEW)
    assert "the 3 partitions here can reach 33.0 GiB" in explain(logs)["findings"][0]["message"]


def test_overdue_is_said_only_of_a_running_broker(logs):
    fill(logs, OLD).segments[0].mtime = T0 - 30 * DAY
    logs.written_at = T0 + HOUR  # an hour after the metadata's last change
    logs.write()
    (logs.path / ".lock").unlink()
    assert "overdue" not in codes(ask("explain", logs.path, "--now", T0 + DAY))
    metadata_log = logs.path / "__cluster_metadata-0" / f"{0:020}.log"
    set_mtime(metadata_log, T0)
    assert "overdue" in codes(ask("explain", logs.path, "--now", T0 + HOUR))


def test_the_thirteen_day_old_message(logs):
    partition = logs.partition("t")
    partition.segment(batch(timestamp=T0 - 13 * DAY), batch(timestamp=T0 - 6 * DAY))
    partition.segment(batch(timestamp=T0 - 5 * DAY))
    [story] = explain(logs, "--offset", 0)["records"]
    assert (story["expires_at_ms"], story["due_at_ms"]) == (T0 - 6 * DAY + 1, T0 + DAY + 1)
    assert story["worst_case_ms"] == 14 * DAY + 5 * MINUTE
    [active] = explain(logs, "--time", T0 - 6 * DAY + 1)["records"]
    assert (active["offset"], active["rolls_after_ms"]) == (2, T0 + 2 * DAY)


@pytest.mark.parametrize(
    ("offset", "state"),
    [
        (4, "gone"),
        (5, "deleted"),
        (10, "below-log-start"),
        (12, "live"),
        (16, "missing"),
        (23, "not-written"),
    ],
)
def test_where_an_offset_is(logs, offset, state):
    partition = logs.partition("t", log_start=12)
    partition.segment(NEW, base_offset=5, state="deleted")
    partition.segment(NEW, batch(5, offset=3))
    assert explain(logs, "--offset", offset)["records"][0]["state"] == state
    assert f"Offset {offset} " in run("explain", logs.path, "--offset", offset).stdout


def test_no_way_past_a_blocker_is_offered_while_the_cleaner_is_off(logs):
    fill(logs, batch(5, timestamp=T0 + DAY), OLD, NEW, config={"cleanup.policy": "compact,delete"})
    assert explain(logs, "--set", "log.cleaner.enable=false")["partitions"][0]["delete_records"] is None


def test_an_offset_that_is_only_remote(logs):
    logs.partition("t", config={"remote.storage.enable": "true"}, log_start=0).segment(NEW, base_offset=100)
    assert explain(logs, "--offset", 20)["records"][0]["state"] == "remote"


def test_an_assumed_retention_is_said_to_be_one(logs):
    fill(logs, OLD, NEW)
    for command in (["explain"], ["plan", "--free", 1]):
        verdict = run(*command, logs.write(), "--now", T0).stdout.split("\n\n")[0]
        assert "assumed. Give --broker-config" in " ".join(verdict.split())


def test_what_is_overdue_is_not_promised(logs):
    for segment in fill(logs, OLD, OLD, NEW).segments:
        segment.mtime = T0 - 30 * DAY
    logs.written_at = T0 + HOUR
    set_mtime(logs.write() / "__cluster_metadata-0" / f"{0:020}.log", T0)
    (logs.path / ".lock").unlink()
    assert "overdue" in codes(ask("predict", logs.path, "--now", T0 + HOUR))
    steps = ask("plan", logs.path, "--now", T0 + HOUR, "--free", 1)["steps"]
    assert [(step["kind"], step["offset"]) for step in steps] == [("no-group", 5)]


def test_foreign_files_are_named(logs):
    fill(logs, NEW)
    (logs.write() / "heap.hprof").write_bytes(b"x" * 5000)
    assert [(row["path"], row["bytes"]) for row in explain(logs)["foreign"]] == [
        (f"{logs.path}/heap.hprof", 5000)
    ]


@pytest.mark.parametrize(("limit", "cause"), [(2 * SIZE, "high-watermark"), (2 * SIZE + 1, "not-yet-due")])
def test_a_stuck_high_watermark_also_blocks_a_deletion_by_size(logs, limit, cause):
    for segment in fill(logs, NEW, NEW, NEW, config={"retention.bytes": limit}, high_watermark=2).segments:
        segment.mtime = T0 - HOUR
    assert explain(logs)["partitions"][0]["cause"] == cause
    assert ("retention is blocked in t-0" in screen(logs)) == (cause == "high-watermark")


def test_a_future_timestamp_in_the_active_segment_has_no_way_past_it_yet(logs):
    fill(logs, batch(5, timestamp=T0 + DAY))
    assert explain(logs)["partitions"][0]["delete_records"] is None
    assert "only after it has rolled" in screen(logs)


def test_under_compaction_a_records_age_has_no_bound(logs):
    fill(logs, NEW, NEW, config={"cleanup.policy": "compact,delete"})
    assert explain(logs, "--offset", 0)["records"][0]["worst_case_ms"] is None
    assert "Compaction can make that date earlier or later" in screen(logs, "--offset", 0)


@pytest.mark.parametrize(
    ("free", "other", "said"),
    [
        (500, 1000, []),
        (10, 0, ["full, with 40.0 KiB free"]),
        (10, 1024, ["99% full", "4.0 MiB of the used space"]),
    ],
)
def test_a_full_volume_is_held_against_the_log_dir(logs, free, other, said):
    """In blocks of 4 KiB, of which five are kept for root."""
    fill(logs, batch(value=bytes(1 << 20)))
    own = sum(512 * file.stat().st_blocks for file in logs.write().rglob("*") if file.is_file())
    used = -(-own // 4096) + other
    status = SimpleNamespace(
        f_frsize=4096, f_blocks=used + free + 5, f_bfree=free + 5, f_bavail=free, f_flag=0
    )
    host = Host(disk=BrokersDisk(statvfs=lambda _: status))

    assert explain(logs, host=host)["volumes"] == [
        {
            "log_dirs": [str(logs.path)],
            "used_bytes": 4096 * used,
            "free_bytes": 4096 * free,
            "elsewhere_bytes": 4096 * used - own,
        }
    ]
    text = screen(logs, host=host)
    assert all(phrase in text for phrase in said)
    assert ("The volume of" in text, "lsof" in text) == (bool(said), len(said) == 2)
    assert explain(logs, "--topic", "t", host=host)["volumes"] == []


def tiered(logs, *batches, config=None, **options):
    """Offsets 0 to 99 are only remote."""
    config = {"remote.storage.enable": "true"} | (config or {})
    partition = logs.partition("t", config=config, log_start=0, **options)
    partition.segment(*batches, base_offset=100)
    return partition


def test_a_tiered_topic_is_explained_by_its_local_limits(logs):
    tiered(logs, NEW, config={"local.retention.ms": HOUR, "local.retention.bytes": 2048})
    assert "no segment is older than local.retention.ms=1h" in screen(logs)
    assert "at least local.retention.bytes=2.0 KiB" in screen(logs)
    assert "tiered, 1h, 2.0 KiB" in run("ls", logs.path, "--set", "cleanup.policy=delete").stdout


def test_data_that_is_only_remote_is_not_called_absent(logs):
    tiered(logs)
    assert "all data is in remote storage" in screen(logs)
    assert explain(logs, "--time", T0)["records"][0]["state"] == "remote"
    assert "offsets 4 to 99, which are only in remote" in run("dump", logs.path, "--from-offset", 4).stderr
    assert "remote" not in run("dump", logs.path, "--from-offset", 100).stderr


def test_an_open_transaction_is_named_where_it_holds_up_an_upload(logs):
    tiered(logs, batch(timestamp=T0 - 30 * DAY, producer_id=7, producer_epoch=0, transactional=True))
    assert "Uploads stop at the open transaction at offset 100" in screen(logs)


def test_a_stuck_upload_is_given_no_lower_limit(logs):
    partition = tiered(logs, OLD, config={"segment.bytes": SIZE})
    partition.segment(NEW)
    for segment in partition.segments:
        segment.mtime = T0 - 30 * DAY
    logs.written_at = T0 + HOUR
    logs.write()
    for name in (".lock", f"__cluster_metadata-0/{0:020}.log"):
        set_mtime(logs.path / name, T0)
    answer = ask("plan", logs.path, "--now", T0 + HOUR, "--free", 1)
    assert (codes(answer), answer["steps"]) == (["overdue", "remote-unseen"], [])


def test_without_trouble_the_largest_partition_comes_first(logs):
    logs.partition("small", config={"cleanup.policy": "compact"}).segment(batch())
    fill(logs, NEW, NEW)
    assert [row["topic"] for row in explain(logs)["partitions"]] == ["t", "small"]


def test_the_way_past_a_blocker_says_how_far_the_log_start_moves(logs):
    fill(logs, batch(5, timestamp=T0 + DAY), OLD, OLD, NEW)
    assert '"offset":5}' in screen(logs)
    assert "It deletes offsets 0 to 14 (15 offsets)" in screen(logs)


def test_a_copy_made_by_hand_is_no_stray(logs):
    partition = fill(logs, NEW)
    logs.write()
    shutil.copytree(partition.path, f"{partition.path}.bak")
    answer = explain(logs)
    assert (answer["bytes"]["stray-dirs"], [entry["path"] for entry in answer["foreign"]]) == (
        0,
        [f"{partition.path}.bak"],
    )


def test_a_record_of_a_deleted_topic_is_found_in_its_folder(logs):
    logs.partition("t", state="delete").segment(NEW)
    assert "Offset 3 is in a -delete folder" in screen(logs, "--offset", 3)
    assert "No partition here holds that record" in screen(logs, "--offset", 5)
    assert "Add --include-deleted to search" in run("dump", logs.path, "--topic", "t").stderr


@pytest.mark.parametrize("oddity", [None, "link", "folder"])
def test_indexes_and_snapshots_are_told_from_their_lookalikes(logs, oddity):
    partition = logs.partition("t")
    partition.segment(NEW, indexes=())
    logs.metadata = []
    logs.write()
    own = sum(file.stat().st_size for file in logs.path.rglob("*") if file.is_file()) - SIZE
    sizes = {".index": 1, ".timeindex": 2, ".txnindex": 4, ".snapshot": 8, ".index.bak": 16, "0.index": 32}
    for suffix, size in sizes.items():
        (partition.path / f"{7:020}{suffix}").write_bytes(bytes(size))
    if oddity == "link":
        (partition.path / f"{9:020}.index").symlink_to(f"{7:020}.index")
    elif oddity == "folder":
        (partition.path / f"{9:020}.index").mkdir()
    found = ask("explain", logs.path, "--now", T0)["bytes"]
    assert (found["indexes"], found["metadata"], found["foreign"]) == (7 + (oddity == "link"), own + 8, 48)


@pytest.mark.parametrize(
    ("first_offset", "asked", "are_gone"), [(500, T0 - DAY, True), (0, T0 - DAY, False), (500, T0 + 1, False)]
)
def test_a_time_before_the_oldest_record_says_that_earlier_ones_are_gone(logs, first_offset, asked, are_gone):
    logs.partition("t").segment(batch(timestamp=T0), batch(timestamp=T0 + 1), base_offset=first_offset)
    assert [row["earlier_are_gone"] for row in explain(logs, "--time", asked)["records"]] == [are_gone]
    assert ("may be gone" in screen(logs, "--time", asked)) == are_gone


def test_a_full_index_rolls_the_segment_before_its_size_does(logs):
    """The time index has 9 slots, and every batch but the first adds an entry."""
    config = {"segment.index.bytes": 120, "index.interval.bytes": 0}
    batches = [batch(value=bytes(954), timestamp=T0 + number) for number in range(4)]
    logs.partition("t", config=config).segment(*batches, index_interval=0)
    assert {each.size for each in batches} == {1024}
    assert "when 8.0 KiB more is written" in screen(logs)
