"""A live broker may shrink a file while it is read. That never kills the command, and never passes unsaid."""

import os
import signal
import subprocess
import sys

import pytest

from logparse.features.dump.file_reader import FileReader
from logparse.loops.memory import IS_COMPILED
from tests.support import ROOT
from tests.support.cli import run
from tests.support.encoder import batch, encode_log

needs_maps = pytest.mark.skipif(not IS_COMPILED, reason="uncompiled, nothing is mapped")
BATCHES = [batch(value=b"v" * 50_000, offset=offset) for offset in range(80)]

# The file is cut after it is mapped. With several jobs, that is when four pieces wait for their threads.
SCAN = """
import os, sys
from logparse.segment import pieces, scan, walk
from logparse.sources.file_blob import FileBlob

path, jobs, size = sys.argv[1], *map(int, sys.argv[2:])
scan._SPLIT_BYTES, pieces.PIECE_BYTES, whole_map, all_pieces = 0, 600_000, FileBlob.map, pieces.iter_pieces

def map_and_cut(*arguments):
    data = whole_map(*arguments)
    os.truncate(path, size)
    return data

def pieces_and_cut(*arguments):
    found = list(all_pieces(*arguments))
    assert len(found) >= 4
    os.truncate(path, size)
    return found

if jobs == 1:
    FileBlob.map = map_and_cut
pieces.iter_pieces = pieces_and_cut
totals = scan.scan(walk.Walk(FileBlob.open(path)), jobs=jobs)
print(totals.next_offset, *(damage.code.value for damage in totals.damage))
"""
STRAY_READ = """
import mmap, os, sys
from logparse.loops.memory import guarded

data = mmap.mmap(os.open(sys.argv[1], os.O_RDONLY), 0, access=mmap.ACCESS_READ)
os.truncate(sys.argv[1], 0)
with guarded(memoryview(data)):
    print(data[9000], flush=True)
data[900_000]
"""


def run_script(folder, script, *arguments):
    (folder / "log").write_bytes(encode_log(BATCHES))
    command = [sys.executable, "-c", script, folder / "log", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)


@needs_maps
@pytest.mark.parametrize(
    ("jobs", "size", "expected"),
    [
        (1, 30 * BATCHES[0].size, "30"),
        (1, 30 * BATCHES[0].size + 9000, "30 torn-tail"),
        (4, 9 * BATCHES[0].size, "9"),
    ],
)
def test_a_scan_ends_where_the_mapped_file_now_does(tmp_path, jobs, size, expected):
    process = run_script(tmp_path, SCAN, jobs, size)
    assert (process.returncode, process.stdout.strip()) == (0, expected), process.stderr


@needs_maps
def test_a_bus_error_outside_the_guard_is_not_hidden(tmp_path):
    process = run_script(tmp_path, STRAY_READ)
    assert (process.returncode, process.stdout) == (-signal.SIGBUS, "0\n")


@pytest.mark.parametrize("jobs", [1, 3])
def test_dump_says_that_the_active_segment_shrank(logs, monkeypatch, jobs):
    file = logs.partition("orders").segment(*(batch(value=b"v" * 50_000) for _ in range(80))).file()
    logs.write()
    chunks_of = FileReader.__iter__

    def cut_once_open(reader):
        os.truncate(file, 60 * BATCHES[0].size)
        return chunks_of(reader)

    monkeypatch.setattr(FileReader, "__iter__", cut_once_open)
    result = run("dump", logs.path, "--topic=orders", "--format=jsonl", "--jobs", jobs)
    assert (result.exit_code, [row["offset"] for row in result.rows]) == (1, list(range(60)))
    assert "it shrank while it was read, so offsets 60 to 79 are missing" in " ".join(result.stderr.split())
