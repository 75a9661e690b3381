"""Runs one of `HARNESSES` under atheris: `python -m fuzz.harness NAME [LIBFUZZER FLAGS]`."""

import os
import sys
import traceback
from pathlib import Path

import atheris


def main(name: str, *flags: str) -> None:
    if folder := os.environ.get("FUZZ_LOOPS"):
        from logparse import loops

        loops.__path__.insert(0, folder)
        from logparse.loops import frames

        assert frames.__file__.startswith(folder), "the loops were imported before those with the sanitizer"
    with atheris.instrument_imports(include=["logparse", "tarfile"]):
        from fuzz.targets import HARNESSES
    check = HARNESSES[name].check

    def check_and_go_on(data: bytes) -> None:
        """Keeps the first input that fails at each line, so that one fault does not hide the rest."""
        try:
            check(data)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            finding = Path(f"crash-{type(error).__name__}-{Path(frame.filename).stem}-{frame.lineno}")
            if not finding.exists():
                finding.write_bytes(data)
                traceback.print_exc()

    atheris.Setup([sys.argv[0], *flags], check_and_go_on)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
