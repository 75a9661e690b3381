"""The file system under a log dir counts only if it is the broker's own."""

import os
import shutil

import pytest

from logparse.sources.host import Host
from logparse.sources.local import LocalDisk
from tests.support.cli import ask, run
from tests.support.encoder import T0
from tests.support.logdir import DAY, set_mtime


def disk(free_gib):
    status = os.statvfs_result((1 << 30, 1 << 30, 100, free_gib, free_gib, 0, 0, 0, 0, 255))
    return Host(disk=LocalDisk(statvfs=lambda _: status))


@pytest.fixture
def original(logs, orders):
    """A broker has just replaced a checkpoint."""
    set_mtime(logs.path / "meta.properties", T0 - DAY)
    checkpoint = logs.path / "replication-offset-checkpoint"
    shutil.copyfile(checkpoint, f"{checkpoint}.tmp")
    os.replace(f"{checkpoint}.tmp", checkpoint)
    return logs.path


@pytest.fixture
def copy(logs, orders):
    set_mtime(logs.path / "meta.properties", T0 - DAY)
    return shutil.copytree(logs.path, logs.path.with_name("copy"))


def free_bytes(path, host, *options):
    """By each command that shows a volume."""
    answers = (ask(command, path, *options, host=host) for command in ("summary", "predict", "explain"))
    return [[volume["free_bytes"] for volume in answer["volumes"]] for answer in answers]


def test_the_brokers_own_volume_is_measured(original):
    assert free_bytes(original, disk(1)) == [[1 << 30]] * 3


@pytest.mark.parametrize("was_added_to", [False, True])
def test_a_copy_that_kept_its_times_has_no_volume(copy, was_added_to):
    if was_added_to:
        (copy / "notes.txt").touch()
    assert free_bytes(copy, disk(1)) == [[]] * 3
    result = run("plan", copy, "--free", "20%", host=disk(1))
    assert (result.exit_code, "--disk-size" in result.stderr) == (2, True)


def test_nor_has_its_capture(copy, tmp_path):
    assert run("capture", copy, "--output", tmp_path / "saved", host=disk(1)).exit_code == 0
    assert free_bytes(tmp_path / "saved", disk(1)) == [[]] * 3


def test_a_log_dir_that_the_configuration_names_is_no_copy(copy, tmp_path):
    (tmp_path / "server.properties").write_text(f"log.dirs={copy}\n")
    assert free_bytes(copy, disk(1), "--broker-config", tmp_path / "server.properties") == [[1 << 30]] * 3


def test_a_volume_without_any_room_is_never_dismissed(copy):
    assert free_bytes(copy, disk(0)) == [[0]] * 3
