"""A scan leaves the page cache as it found it."""

import ctypes
import gc
import mmap
import os
import sys
import tarfile

import pytest

from tests.support.cli import run
from tests.support.encoder import batch

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="pages are released only on Linux"),
]


def cached(path):
    size = path.stat().st_size
    pages = (ctypes.c_ubyte * -(-size // mmap.PAGESIZE))()
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY) as mapping:
        address = ctypes.addressof(ctypes.c_char.from_buffer(mapping))
        assert ctypes.CDLL(None).mincore(ctypes.c_void_p(address), ctypes.c_size_t(size), pages) == 0
    return {number for number, page in enumerate(pages) if page & 1}


def cache_only(path, pages):
    with path.open("rb", buffering=0) as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        if cached(path):
            pytest.skip("this file system keeps its files in memory")
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_RANDOM)
        for page in pages:
            os.pread(file.fileno(), 1, page * mmap.PAGESIZE)


@pytest.fixture
def segments(logs):
    partition = logs.partition("t")
    written = [partition.segment(*[batch(value=b"v" * 20_000)] * 100) for _ in range(2)]
    logs.write()
    return [segment.file() for segment in written]


@pytest.mark.parametrize("command", ["verify", "ls --deep", "dump --format jsonl", "dump --offset 150"])
def test_only_the_pages_that_were_cached_before_stay(logs, segments, command):
    before = {*range(8, 16), 25}
    for file in segments:
        cache_only(file, before)
    assert run(*command.split(), logs.path).exit_code == 0
    assert [cached(file) for file in segments] == [before, before]


def test_an_archive_is_released_too(logs, segments, tmp_path):
    with tarfile.open(path := tmp_path / "logs.tar", "w") as archive:
        archive.add(logs.path, "logs")
    cache_only(path, {20})
    assert run("verify", path).exit_code == 0
    gc.collect()  # the archive is closed when nothing refers to it any more
    assert cached(path) == {20}
