"""A PATH or a link that yields nothing is reported, and printed commands act on what was inspected."""

import subprocess

import pytest

from logparse.advice import actions
from logparse.advice.shell import command_line
from tests.support.cli import ask, run
from tests.support.encoder import T0, batch


@pytest.mark.parametrize("command", ["ls", "predict", "dump", "verify"])
def test_what_yields_nothing_is_named(logs, orders, tmp_path, command):
    for name in ("empty", "volumes", "mount-point"):
        (tmp_path / name).mkdir()
    (tmp_path / "volumes/good").symlink_to(logs.path)
    (tmp_path / "volumes/broken").symlink_to(tmp_path / "absent")
    (tmp_path / "volumes/unmounted").symlink_to(tmp_path / "mount-point")
    answer = ask(command, logs.path, tmp_path / "empty", tmp_path / "volumes", "--now", T0)
    codes = "nothing-found", "not-a-file"
    assert {(f["file"], f["severity"]) for f in answer["findings"] if f["code"] in codes} == {
        (str(tmp_path / name), "warning") for name in ("empty", "volumes/broken", "volumes/unmounted")
    }


def test_find_follows_a_partition_that_is_a_link(tmp_path):
    (folder := tmp_path / "elsewhere").mkdir()
    (folder / "0.log.deleted").touch()
    (folder / "1.log").touch()
    (link := tmp_path / "t-0").symlink_to(folder)
    subprocess.run(command_line(actions.RemoveDeletedFiles(str(link))), shell=True, check=True)
    assert [file.name for file in folder.iterdir()] == ["1.log"]


def test_rm_removes_the_files_behind_a_link(logs, orders, tmp_path):
    logs.running = False
    doomed = logs.partition("old")
    doomed.segment(batch(value=b"v" * 100_000))
    logs.write()
    folder = doomed.path.rename(tmp_path / "elsewhere")
    (link := logs.path / f"old-0.{'0' * 32}-delete").symlink_to(folder)
    (logs.path / "__cluster_metadata-0").rename(tmp_path / "metadata")
    lines = run("plan", logs.path, "--free", "50KiB", "--stopped", "--all", env={"COLUMNS": "1000"}).stdout
    [command] = [line for line in lines.replace("\\\n", "").splitlines() if "&& rm -r" in line]
    subprocess.run(command, shell=True, check=True)
    assert (folder.exists(), link.is_symlink()) == (False, False)
