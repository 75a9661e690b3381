"""Run commands in a process of their own, with 1 GiB of address space and a cap on processor time."""

import json
import os
import pickle
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from .cli import run

MEMORY_BYTES = 1 << 30
CPU_SECONDS = 40

#: As an argument of `run_once`: a folder that does not exist yet, and is removed afterwards.
NEW_FOLDER = "<new folder>"
#: Each command, with what it needs besides a PATH to end by itself.
EVERY_COMMAND = {
    "ls": ["ls", "--deep"],
    "predict": ["predict"],
    "watch": ["watch", "--interval", "10ms", "--for", "20ms"],
    "explain": ["explain"],
    "groups": ["groups"],
    "plan": ["plan", "--free", "1GiB"],
    "compaction": ["compaction", "--deep"],
    "summary": ["summary"],
    "replicas": ["replicas", "--deep"],
    "history": ["history"],
    "top": ["top"],
    "dump": ["dump", "--format", "jsonl"],
    "verify": ["verify", "--format", "json"],
    "repair": ["repair", "-o", NEW_FOLDER],
    "capture": ["capture", "--deep", "-o", "-"],
    "report": ["report", "-o", "-"],
    "metrics": ["metrics"],
    "export": ["export", "--format", "jsonl", "-o", NEW_FOLDER],
}


def run_once(*arguments):
    with tempfile.TemporaryDirectory() as scratch:
        return run(*(f"{scratch}/output" if argument == NEW_FOLDER else argument for argument in arguments))


def run_capped(commands, *, portable=False):
    """From names to arguments; gives a `Result` for each name."""
    process = subprocess.run(
        [sys.executable, "-m", __name__, json.dumps(commands, default=str)],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"SEGMENTS_PORTABLE": str(int(portable))},
        capture_output=True,
        timeout=10 * CPU_SECONDS,  # for a wait that uses no processor
    )
    assert process.returncode == 0, f"status {process.returncode}\n{process.stderr.decode()}"
    results = pickle.loads(process.stdout)
    assert not [name for name, result in results.items() if "out of memory" in result.stderr]
    return results


def _main():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    results = {}
    for name, arguments in json.loads(sys.argv[1]).items():
        print(name, file=sys.stderr, flush=True)
        results[name] = run_once(*arguments)
    pickle.dump(results, sys.stdout.buffer)


if __name__ == "__main__":
    _main()
