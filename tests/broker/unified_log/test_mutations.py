"""The differential test must fail when retention is given one of the mistakes that people commonly make."""

import importlib
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings

import logparse
from tests.broker.unified_log.cases import cases
from tests.broker.unified_log.differential import Mismatch, check
from tests.support import cli

#: A piece of logparse/rules/retention.py, and what it is replaced with.
MISTAKES = {
    "at-least-for-more-than": ("basis_ms + retention_ms + 1", "basis_ms + retention_ms"),
    "sparing-the-active-segment": (".size_bytes == 0", ".size_bytes >= 0"),
    "deleting-until-under-the-size-limit": (
        "passed - excess for passed in accumulate(sizes)",
        "passed - size + 1 - excess for passed, size in zip(accumulate(sizes), sizes)",
    ),
    "ignoring-the-high-watermark": ("end_offsets[count - 1] > high_watermark", "False"),
}
CASES = 200


def package_modules():
    return [name for name in sys.modules if name.partition(".")[0] == "logparse"]


@pytest.fixture
def mutate(tmp_path, monkeypatch):
    """`mutate(old, new)` runs the command from a copy of the package with that change in retention.py."""

    def load_copy(old, new):
        copy = shutil.copytree(
            Path(logparse.__file__).parent,
            tmp_path / "logparse",
            ignore=shutil.ignore_patterns("__pycache__"),
        )
        retention = copy / "rules" / "retention.py"
        source = retention.read_text()
        assert source.count(old) == 1, f"retention.py must hold {old!r} exactly once: update MISTAKES"
        retention.write_text(source.replace(old, new))
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setattr(cli, "main", importlib.import_module("logparse.cli").main)
        assert importlib.import_module("logparse.rules.retention").__file__ == str(retention)

    originals = {name: sys.modules.pop(name) for name in package_modules()}
    yield load_copy
    for name in package_modules():
        del sys.modules[name]
    sys.modules.update(originals)


def run_differential(kafka):
    """The same cases at every call, and no shrinking. Returns how many ran."""
    predictions = []

    @settings(max_examples=CASES, phases=[Phase.generate], derandomize=True, report_multiple_bugs=False)
    @given(cases())
    def holds(case):
        predictions.append(check(kafka, case))

    holds()
    return len(predictions)


@pytest.mark.parametrize("mistake", MISTAKES)
def test_the_mistake_is_caught(log_driver, mutate, mistake):
    mutate(*MISTAKES[mistake])

    with pytest.raises(Mismatch, match=r"^deletions at"):
        run_differential(log_driver)


def test_an_unchanged_copy_passes_the_same_cases(log_driver, mutate):
    mutate("def schedule(", "def schedule(")

    assert run_differential(log_driver) == CASES
