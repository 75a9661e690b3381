"""What the tests share: an encoder, a log dir builder, Hypothesis strategies and a way to run the command."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "fixtures"
