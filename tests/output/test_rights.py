"""Who can read what a command has written."""

import os
import stat

import pytest

from tests.support.cli import run
from tests.support.encoder import batch


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def log_dir(logs):
    logs.partition("payslips").segment(batch(value=b"confidential"))
    return logs.write()


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("command", ["export", "export --format jsonl", "repair"])
@pytest.mark.parametrize("is_there_already", [False, True])
def test_records_are_for_the_owner_alone(log_dir, tmp_path, command, is_there_already):
    output = tmp_path / "out"
    if is_there_already:
        output.mkdir()
    assert run(*command.split(), log_dir, "--topic", "payslips", "--output", output).exit_code == 0
    assert mode_of(output) == (0o755 if is_there_already else 0o700)
    assert {(path.is_dir(), mode_of(path)) for path in output.glob("payslips*")} == {(True, 0o700)}
    assert set(map(mode_of, output.glob("payslips*/*"))) == {0o600}


@pytest.mark.parametrize("command", ["capture", "report", "metrics"])
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o444])
def test_a_replaced_file_keeps_its_mode(log_dir, tmp_path, command, mode):
    (output := tmp_path / "out").write_text("old")
    output.chmod(mode)
    assert run(command, log_dir, "--output", output).exit_code == 0
    assert mode_of(output) == mode and output.read_bytes() != b"old"


@pytest.mark.parametrize(("command", "mode"), [("capture", 0o640), ("report", 0o640), ("metrics", 0o644)])
def test_a_new_file_follows_the_umask_unless_an_exporter_must_read_it(log_dir, tmp_path, command, mode):
    os.umask(0o027)
    run(command, log_dir, "--output", tmp_path / "out")
    assert mode_of(tmp_path / "out") == mode


def test_the_rights_of_a_group_do_not_pass_to_another(log_dir, tmp_path, monkeypatch):
    def stat_with_another_group(path, **options):
        fields = list(real_stat(path, **options))
        fields[stat.ST_GID] += 1
        return os.stat_result(fields) if str(path) == str(output) else real_stat(path, **options)

    def refuse(*_):
        raise PermissionError

    (output := tmp_path / "out").write_text("old")
    output.chmod(0o660)
    real_stat = os.stat
    monkeypatch.setattr(os, "stat", stat_with_another_group)
    monkeypatch.setattr(os, "chown", refuse)
    run("metrics", log_dir, "--output", output)
    assert mode_of(output) == 0o600
