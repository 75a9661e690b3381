"""Text that leaves the process without passing a screen."""

import pytest

from logparse.cli import progress
from logparse.output.rows import csv_cell


@pytest.mark.parametrize("space", ["", " ", "   ", " \t", "\xa0", "\u3000", "\ufeff", "\v"])
@pytest.mark.parametrize("formula", ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "=1"])
def test_a_formula_is_guarded_after_any_white_space(space, formula):
    assert csv_cell(space + formula) == f"'{space}{formula}"


@pytest.mark.parametrize("text", ["-1", " orders", "a=b", "a -b"])
def test_other_text_is_left_alone(text):
    assert csv_cell(text) == text


def test_progress_in_a_log_file_has_ordinary_spaces(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    with progress.stages(is_quiet=False) as stage:
        stage("Reading", 3 << 19)(1536)
    assert capsys.readouterr().err == "Reading: 1.5 KiB of 1.5 MiB\n"
