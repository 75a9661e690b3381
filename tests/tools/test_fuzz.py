"""A short seeded run of each fuzzer. Needs clang, its sanitizers' runtime, and the `fuzz` extra."""

import re
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("name", "runs", "least_coverage"),
    [("loops", 3000, 1000), ("avro", 1500, 80), ("parsers", 4000, 150)],
)
def test_the_fuzzer_finds_nothing(tmp_path, name, runs, least_coverage):
    options = f"--runs={runs}", "--seconds=600", "--seed=1", f"--work={tmp_path}"
    process = subprocess.run(
        [sys.executable, "-m", "fuzz", name, *options],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        errors="replace",
    )
    trouble = [line for line in process.stderr.splitlines() if not line.startswith("#")]
    assert process.returncode == 0, "\n".join([process.stdout, *trouble[-100:]])
    covered = re.search(rf"#{runs}\s+DONE\s+cov: (\d+)", process.stderr)
    assert covered and int(covered[1]) > least_coverage, "it did not get far into the code"
