"""Whether a broker is running, and what that changes."""

import fcntl
import shutil
import time
from dataclasses import replace

import pytest

from logparse.sources.host import Host
from logparse.sources.processes import ProcessTable
from tests.support.cli import ask, run
from tests.support.encoder import T0, batch, metadata
from tests.support.logdir import DAY, HOUR, MINUTE, SECOND, LogDir, set_mtime


def in_place(folder, **options):
    """As a broker leaves it now. No program can set a ctime, so this cannot be done for another time."""
    logs = LogDir(folder / "logs", written_at=time.time_ns() // 1_000_000, **options)
    orders = logs.partition("orders", config={"retention.ms": DAY})
    orders.segment(batch(3, timestamp=logs.written_at - HOUR, value=bytes(9000)))
    orders.segment(batch(3, timestamp=logs.written_at))
    logs.metadata = [replace(record, timestamp=logs.written_at) for record in logs.metadata]
    logs.write().touch()
    for name in {"meta.properties", ".lock"} & {file.name for file in logs.path.iterdir()}:
        set_mtime(logs.path / name, logs.written_at - DAY)
    return logs


def after(logs, silent_ms, **fields):
    return Host(now_ms=lambda: logs.written_at + silent_ms, **fields)


def told(*paths, host=None):
    """The first broker's state, and whether the first screen warns of it."""
    answer = ask("summary", *paths, "--disk-size", "1TiB", host=host)
    return answer["brokers"][0]["state"], any(f["code"] == "broker-silent" for f in answer["findings"])


def words(*args, **options):
    result = run(*args, **options)
    return " ".join((result.stdout + result.stderr).split())


@pytest.mark.parametrize("kraft", [True, False])
@pytest.mark.parametrize(
    ("silent_ms", "expected"),
    [(19 * SECOND, ("running", False)), (21 * SECOND, ("crashed", True)), (HOUR, ("old", False))],
)
def test_silence_on_its_own_disk_shows_a_crash_and_a_capture_keeps_that(tmp_path, kraft, silent_ms, expected):
    logs = in_place(tmp_path, kraft=kraft)
    host = after(logs, silent_ms)
    assert told(logs.path, host=host) == expected
    run("capture", logs.path, "--output", tmp_path / "saved", host=host)
    assert told(tmp_path / "saved", host=after(logs, DAY)) == expected


def test_a_crashed_broker_gets_the_advice_for_one_that_is_down(tmp_path):
    logs = in_place(tmp_path)
    assert "seems to be down" not in words("plan", logs.path, "--free", 1, host=after(logs, SECOND))
    assert "only after the broker starts" in words("plan", logs.path, "--free", 1, host=after(logs, MINUTE))


@pytest.mark.parametrize(("silent_ms", "is_by_hand"), [(SECOND, False), (MINUTE, True)])
def test_a_crash_on_a_full_disk_leads_to_the_plan_that_needs_no_broker(tmp_path, silent_ms, is_by_hand):
    logs = in_place(tmp_path)
    findings = ask("summary", logs.path, "--disk-size", "16KiB", host=after(logs, silent_ms))["findings"]
    (full,) = (finding for finding in findings if finding["code"] == "volume-filling")
    assert ("--stopped" in full["remedy"]["command"]) == is_by_hand


def test_a_clean_stop_is_no_crash(tmp_path):
    logs = in_place(tmp_path, running=False)
    assert told(logs.path, host=after(logs, MINUTE)) == ("stopped", False)


def test_a_broker_that_holds_its_lock_is_there_however_silent(tmp_path):
    logs = in_place(tmp_path)
    with (logs.path / ".lock").open("r+") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        assert told(logs.path, host=after(logs, MINUTE)) == ("running", False)
        assert told(logs.path, host=after(logs, 2 * MINUTE)) == ("stalled", True)


def test_a_long_recovery_is_neither_a_copy_nor_a_stopped_broker(tmp_path):
    logs = in_place(tmp_path)
    host = after(logs, HOUR)
    with (logs.path / ".lock").open("r+") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        assert told(logs.path, host=host) == ("stalled", True)
        assert "it is a copy or its broker is stopped" not in words("ls", logs.path, host=host)
        run("capture", logs.path, "--output", tmp_path / "saved", host=host)
    assert told(tmp_path / "saved") == ("stalled", True)
    assert "it is a copy or its broker is stopped" in words("ls", logs.path, host=host)


def test_a_controller_alone_runs_without_checkpoints(tmp_path):
    logs = in_place(tmp_path)
    shutil.rmtree(logs.path / "orders-0")
    for checkpoint in logs.path.glob("*-checkpoint"):
        checkpoint.unlink()
    with (logs.path / ".lock").open("r+") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        assert told(logs.path, host=after(logs, HOUR)) == ("running", False)
    assert told(logs.path, host=after(logs, HOUR)) == ("old", False)


@pytest.mark.parametrize(("silent_ms", "state"), [(59 * SECOND, "running"), (2 * MINUTE, "crashed")])
def test_a_broker_whose_partitions_have_left_writes_only_once_a_minute(tmp_path, silent_ms, state):
    logs = in_place(tmp_path, kraft=False)
    shutil.rmtree(logs.path / "orders-0")
    assert "orders 0" in (logs.path / "replication-offset-checkpoint").read_text()
    assert told(logs.path, host=after(logs, silent_ms))[0] == state


def test_a_process_counts_where_its_lock_does_not_show(tmp_path):
    logs, process = in_place(tmp_path), tmp_path / "proc/7"
    process.mkdir(parents=True)
    (process / "root").symlink_to("/")
    (tmp_path / "server.properties").write_text(f"log.dirs={logs.path}\n")
    (process / "cmdline").write_text(f"java\0kafka.Kafka\0{tmp_path}/server.properties\0")
    host = after(logs, MINUTE, processes=ProcessTable(str(process.parent)))
    assert told(logs.path, host=host) == ("running", False)


def test_a_later_write_outweighs_a_late_checkpoint(tmp_path):
    logs = in_place(tmp_path, kraft=False)
    set_mtime(logs.partitions[0].segments[-1].file(), logs.written_at + 55 * SECOND)
    assert told(logs.path, host=after(logs, MINUTE)) == ("running", False)


@pytest.mark.parametrize("kind", ["with times", "plain", "archive"])
def test_a_copy_says_that_it_cannot_tell(tmp_path, kind):
    logs, copy = in_place(tmp_path, kraft=False), tmp_path / "copy"
    if kind == "archive":
        copy = shutil.make_archive(str(copy), "tar", logs.path)
    else:
        set_mtime(logs.path, logs.written_at - MINUTE)
        shutil.copytree(logs.path, copy)
    for file in copy.rglob("*") if kind == "plain" else ():
        set_mtime(file, logs.written_at)
    host = after(logs, 2 * MINUTE)
    assert told(copy, host=host) == ("unknown", False)
    assert "do not show whether their broker still runs." in words("summary", copy, host=host)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [([True], ("fenced", True)), ([True, False], ("unknown", False)), ([], ("unknown", False))],
)
def test_the_metadata_of_a_peer_shows_that_a_copied_broker_is_gone(tmp_path, changes, expected):
    gone = LogDir(tmp_path / "all/1")
    gone.partition("orders").segment(batch(3))
    peer = LogDir(tmp_path / "all/2", broker_id=2, written_at=T0 + MINUTE)
    later = (metadata.broker_fencing(1, fenced=fenced) for fenced in changes)
    peer.metadata = [*gone.metadata, *(replace(record, timestamp=T0 + 9 * SECOND) for record in later)]
    paths = gone.write(), peer.write(), "--now", T0 + MINUTE
    assert told(*paths) == expected
    run("capture", *paths, "--output", tmp_path / "saved")
    assert told(tmp_path / "saved") == expected


def test_commits_that_were_read_from_a_stopped_broker_are_not_called_unread(cluster):
    cluster.topic("orders", [HOUR])
    cluster.commit("billing", "orders", 5)
    cluster.metadata.append(metadata.partition_change(metadata.id_for("__consumer_offsets"), 0, isr=[2, 3]))
    cluster.brokers[1].running = False
    cluster.write()
    for command in ["summary"], ["groups"], ["plan", "--free", 1]:
        text = words(*command, cluster.brokers[1].path, "--now", T0)
        assert "other brokers may have newer commits" in text
        assert "0 of the" not in text and "0 of 1 " not in text
    assert ask("groups", cluster.brokers[1].path, "--now", T0)["coverage"] == {"seen": 0, "total": 1}


@pytest.mark.parametrize(
    ("kraft", "now_ms", "severity"), [(True, T0, "info"), (False, T0 + 40 * DAY, "warning")]
)
def test_the_time_of_a_plain_copy_does_not_pass_for_the_brokers(tmp_path, kraft, now_ms, severity):
    logs = LogDir(tmp_path / "logs", kraft=kraft, written_at=T0 + 40 * DAY)
    logs.partition("orders").segment(batch(timestamp=T0))
    archive = shutil.make_archive(str(tmp_path / "copy"), "tar", logs.write())
    for answer in ask("summary", archive), ask("summary", logs.path, "--now", "capture"):
        (reset,) = (finding for finding in answer["findings"] if finding["code"] == "mtimes-reset")
        assert (answer["now_ms"], reset["severity"]) == (now_ms, severity)


def test_an_assumed_number_of_offsets_partitions_is_not_stated_as_a_fact(tmp_path):
    logs = LogDir(tmp_path / "logs", kraft=False)
    logs.partition("orders").segment(batch())
    logs.commit("billing", "orders", 0, 1)
    assert "The number 50 is assumed" in " ".join(ask("summary", logs.write(), "--now", T0)["unseen"])
