"""Builds, seeds and runs one fuzzer."""

import contextlib
import hashlib
import importlib.util
import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

import click

from fuzz import seeds
from fuzz.targets import HARNESSES

ROOT = Path(__file__).parent.parent.absolute()
SANITIZED = ROOT / "build/fuzz/sanitized"


def _compile_loops() -> Path:
    """Builds what has changed, as setup.py does but with the sanitizer. Returns the folder of the modules."""
    compiler = {
        "CC": "clang",
        "LDSHARED": "clang -shared",
        "CCC_OVERRIDE_OPTIONS": "# O1 +-gline-tables-only +-fsanitize=address,fuzzer-no-link",
    }
    command = [sys.executable, "setup.py", "-q", "build_ext", "-t", SANITIZED, "-b", SANITIZED]
    subprocess.run(command, cwd=ROOT, env=os.environ | compiler, check=True)
    folder = SANITIZED / "logparse/loops"
    for source in (ROOT / "logparse/loops").glob("*.py"):
        if "\nimport cython\n" in source.read_text() and not (folder / f"{source.stem}.abi3.so").exists():
            raise click.ClickException(f"{source.name} did not compile: clang and its sanitizers are needed")
    return folder


def _environment(name: str) -> dict[str, str]:
    atheris = importlib.util.find_spec("atheris")
    if not atheris or not atheris.origin:
        raise click.ClickException("atheris is missing: pip install -e '.[fuzz]'")
    environment = {"PYTHONPATH": str(ROOT), "PYTHONHASHSEED": "0"}
    if name == "parsers":
        return environment | {"SEGMENTS_PORTABLE": "1"}
    return environment | {
        "SEGMENTS_PORTABLE": "0",
        "FUZZ_LOOPS": str(_compile_loops()),
        "LD_PRELOAD": str(Path(atheris.origin).parent.parent / "asan_with_fuzzer.so"),
        "ASAN_OPTIONS": "detect_leaks=0",  # Python frees little at exit
        "PYTHONMALLOC": "malloc",  # its own allocator would hide overruns
    }


def _write_corpus(corpus: Path, inputs: Iterable[bytes]) -> None:
    corpus.mkdir(exist_ok=True)
    for data in inputs:
        (corpus / hashlib.sha1(data).hexdigest()).write_bytes(data)


@click.command()
@click.argument("name", type=click.Choice(list(HARNESSES)))
@click.option("--seconds", default=60, show_default=True, help="How long to run.")
@click.option("--runs", default=-1, help="Stop sooner, after this many inputs.")
@click.option("--seed", default=0, help="Of the mutations. By default a random one.")
@click.option("--work", type=Path, help="For the corpus and the findings. Default: build/fuzz/NAME.")
def main(name: str, seconds: int, runs: int, seed: int, work: Path | None) -> None:
    """Fuzz one harness. Exit status 1 if the work folder holds a finding."""
    work = (work or ROOT / "build/fuzz" / name).absolute()
    work.mkdir(parents=True, exist_ok=True)
    command, environment = [sys.executable, "-m", "fuzz.harness", name], _environment(name)
    with contextlib.chdir(work):
        _write_corpus(work / "corpus", HARNESSES[name].seeds())
    flags = {"max_total_time": seconds, "runs": runs, "seed": seed, "max_len": 2 * seeds.MAX_BYTES + 2}
    flags |= {"timeout": 60, "rss_limit_mb": 2048, "print_final_stats": 1}
    command += ["corpus", *(f"-{flag}={value}" for flag, value in flags.items())]
    status = subprocess.run(command, cwd=work, env=os.environ | environment).returncode
    findings = [path for kind in ("crash", "leak", "oom", "timeout") for path in work.glob(f"{kind}-*")]
    for path in findings:
        click.echo(f"finding: {path}")
    sys.exit(1 if status or findings else 0)


if __name__ == "__main__":
    main()
