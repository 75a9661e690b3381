"""Copies that lost something, and directories that only look like Kafka's."""

import pytest

from tests.support.cli import ask, run
from tests.support.encoder import NO_TIMESTAMP, T0, batch
from tests.support.logdir import DAY, MINUTE, set_mtime

LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n"
FOREIGN = [
    ("clicks-0/00000000000000000000.kafka", "kafka-0-7", "Kafka 0.7"),
    ("kafka/clicks/0_12/0-1-v1.log", "redpanda", "Redpanda"),
    ("clicks-0/00000000000000000000.log", "git-lfs-pointer", "Git LFS"),
]


def codes(answer):
    return {finding["code"] for finding in answer["findings"]}


@pytest.mark.parametrize("is_reset", [False, True])
def test_reset_mtimes_mark_only_the_answers_that_rest_on_them(logs, is_reset):
    for topic, timestamp in (("stamped", T0), ("unstamped", NO_TIMESTAMP)):
        logs.partition(topic, config={"retention.ms": MINUTE}).segment(batch(timestamp=timestamp))
    logs.write()
    for path in logs.path.rglob("*") if is_reset else ():
        set_mtime(path, T0 + DAY)
    answer = ask("predict", logs.path, "--now", T0)
    deletions = {deletion["topic"]: deletion for deletion in answer["deletions"]}
    assert ("mtimes-reset" in codes(answer)) == is_reset
    assert (deletions["stamped"]["reset_mtime"], deletions["unstamped"]["reset_mtime"]) == (False, is_reset)
    assert deletions["stamped"]["due_at_ms"] == T0 + MINUTE + 1


def test_an_old_copy_suggests_its_own_time(logs, orders):
    [finding] = [f for f in ask("predict", logs.path)["findings"] if f["code"] == "old-copy"]
    assert "--now capture" in finding["message"]
    assert ask("predict", logs.path, "--now", "capture")["now_ms"] == T0


@pytest.mark.parametrize("lost", ["*index", "*-checkpoint", "meta.properties", "partition.metadata"])
def test_a_copy_without_some_files_has_the_same_schedule(logs, orders, lost):
    for path in list(logs.path.rglob(lost)):
        path.unlink()
    deletions = ask("predict", logs.path, "--now", T0)["deletions"]
    assert [(d["base_offset"], d["due_at_ms"]) for d in deletions] == [(0, T0 + 60_001), (3, T0 + 60_001)]


def test_checkpoints_that_went_through_windows(logs):
    logs.partition("orders", high_watermark=2, log_start=1).segment(batch(), batch(), batch())
    for path in logs.write().glob("*-checkpoint"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    answer = ask("ls", logs.path, "--topic", "orders")
    assert [(p["log_start_offset"], p["high_watermark"]) for p in answer["partitions"]] == [(1, 2)]
    assert "bad-checkpoint" not in codes(answer)


@pytest.mark.parametrize(("name", "code", "words"), FOREIGN)
def test_look_alikes_are_named(logs, orders, tmp_path, name, code, words):
    file = tmp_path / "foreign" / name
    file.parent.mkdir(parents=True)
    file.write_text(LFS_POINTER)
    for path in (tmp_path / "foreign", file):
        result = run("ls", path)
        assert (result.exit_code, result.stdout) == (2, "")
        assert words in result.stderr
    beside = ask("ls", tmp_path)
    assert code in codes(beside)
    assert "orders" in {partition["topic"] for partition in beside["partitions"]}


def test_an_archive_that_is_a_git_lfs_pointer(tmp_path):
    (tmp_path / "logs.tar.gz").write_text(LFS_POINTER)
    result = run("ls", tmp_path / "logs.tar.gz")
    assert result.exit_code == 2
    assert "Git LFS" in result.stderr
