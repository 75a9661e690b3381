"""What every `Source` must do. To test a new one, add a way to make it to `SOURCES`."""

import os
import tarfile
import zipfile

import pytest

from logparse.buckets import store as object_store
from logparse.limits import DEFAULT_LIMITS
from logparse.logdir.discover import KafkaFileRoles
from logparse.sources.bucket import Bucket
from logparse.sources.host import Host
from logparse.sources.registry import SourceOptions, locate
from tests.support.archives import zip_of
from tests.support.buckets import memory_bucket, upload
from tests.support.cli import ask
from tests.support.encoder import T0, batch, encode_log, time_index
from tests.support.logdir import write_file

BATCHES = [batch(2, timestamp=T0), batch(1, offset=2, timestamp=T0 + 5)]
LOG = "orders-0/00000000000000000000.log"
TIME_INDEX = "orders-0/00000000000000000000.timeindex"
FILES = {
    "meta.properties": b"version=1\nnode.id=1\n",
    LOG: encode_log(BATCHES),
    TIME_INDEX: time_index(BATCHES, 0, interval=4096, closed=True),
    "orders-0/00000000000000000003.log": b"",
}


def as_directory(folder):
    return folder


def as_tar(mode):
    def pack(folder):
        with tarfile.open(folder.with_name("archive"), mode, format=tarfile.PAX_FORMAT) as archive:
            archive.add(folder, ".")
        return folder.with_name("archive")

    return pack


def as_zip(method):
    return lambda folder: zip_of(folder, folder.with_name("archive"), method)


def as_url(name, pack=None):
    def put(folder):
        store = object_store.connect("")
        if pack:
            store.put(name, pack(folder).read_bytes())
        else:
            upload(store, folder, name)
        return f"s3://backups/{name}".rstrip("/")

    return put


#: How to make the input from a directory, and the host that opens it.
SOURCES = {
    "directory": (as_directory, Host()),
    "tar": (as_tar("w"), Host()),
    "compressed tar": (as_tar("w:gz"), Host()),
    "compressed tar, larger than the spool": (as_tar("w:gz"), Host(spool_bytes=0)),
    "zip": (as_zip(zipfile.ZIP_STORED), Host()),
    "compressed zip": (as_zip(zipfile.ZIP_DEFLATED), Host()),
    "compressed zip, larger than the spool": (as_zip(zipfile.ZIP_DEFLATED), Host(spool_bytes=0)),
    "bucket": (as_url(""), Host()),
    "prefix in a bucket": (as_url("daily/logs"), Host()),
    "archive in a bucket": (as_url("daily/logs.tgz", as_tar("w:gz")), Host()),
}


@pytest.fixture(params=SOURCES)
def given(request, tmp_path, monkeypatch):
    """A PATH that holds `FILES`, and its host."""
    (tmp_path / "logs/orders-0").mkdir(parents=True)
    (tmp_path / "logs/empty").mkdir()
    for name, content in FILES.items():
        write_file(tmp_path / "logs" / name, content, T0 + 125)
    memory_bucket(monkeypatch)
    make, host = SOURCES[request.param]
    return str(make(tmp_path / "logs")), host


@pytest.fixture
def root(given):
    return given[0]


@pytest.fixture
def source(given):
    path, host = given
    return locate(path, SourceOptions(host, DEFAULT_LIMITS, KafkaFileRoles(lambda _: False))).source


def test_a_listing_tells_files_from_folders(source, root):
    listing = source.listing(root)
    empty = [] if isinstance(source, Bucket) else ["empty"]  # a bucket has only the folders of its objects
    assert (listing.files, sorted(listing.folders), listing.others) == (
        ["meta.properties"],
        [*empty, "orders-0"],
        [],
    )
    assert [source.listing(f"{root}/{name}") for name in empty] == [([], [], [])] * len(empty)
    assert list(source.findings) == []


@pytest.mark.parametrize("name", FILES)
def test_a_file_has_its_size_time_and_bytes(source, root, name):
    file = source.stat(f"{root}/{name}")
    assert (file.size_bytes, file.mtime_ms) == (len(FILES[name]), T0 + 125 if source.has_file_times() else 0)
    assert source.has_file_times() != isinstance(source, Bucket)
    with source.open(f"{root}/{name}") as blob:
        assert (blob.size, blob.inode) == (file.size_bytes, file.inode)
        assert blob.read(0, 1 << 20) == FILES[name]


def test_a_read_stays_inside_its_file(source, root):
    data = FILES[LOG]
    with source.open(f"{root}/{LOG}") as blob:
        assert blob.read(8, 4) == bytes(blob.map(8, 4)) == data[8:12]
        assert blob.read(len(data) - 3, 100) == bytes(blob.map(len(data) - 3, 100)) == data[-3:]
        assert blob.read(len(data), 1) == blob.read(len(data) + 600, 1) == b""
        blob.notice_truncation()
        assert blob.size == len(data)
        blob.size = 10
        assert blob.read(0, 100) == data[:10]


def test_two_open_files_do_not_disturb_each_other(source, root):
    with source.open(f"{root}/{LOG}") as log, source.open(f"{root}/meta.properties") as identity:
        assert (identity.read(0, 7), log.read(0, 20), identity.read(10, 4)) == (
            b"version",
            FILES[LOG][:20],
            b"node",
        )
        assert log.inode != identity.inode


def test_the_end_of_a_file(source, root):
    assert source.read_end(f"{root}/meta.properties", 2) == (20, b"1\n")
    assert source.read_end(f"{root}/meta.properties", 21) == (20, FILES["meta.properties"])


@pytest.mark.parametrize("method", ["stat", "open", "listing"])
def test_what_is_missing_raises_file_not_found(source, root, method):
    with pytest.raises(FileNotFoundError):
        getattr(source, method)(f"{root}/absent")


def test_existence_and_identity(source, root):
    assert [source.exists(f"{root}/{name}") for name in (LOG, "orders-0", "absent")] == [True, True, False]
    assert source.identity(f"{root}/empty") == source.identity(f"{root}/empty")
    assert source.identity(f"{root}/empty") != source.identity(f"{root}/orders-0")
    assert source.identity(f"{root}/empty") not in source.ancestors(f"{root}/empty")


def test_only_a_folder_that_a_shell_can_reach_has_a_local_path_and_a_volume(source, root):
    is_reachable = os.path.isdir(f"{root}/orders-0")
    assert source.local_path(f"{root}/orders-0") == (f"{root}/orders-0" if is_reachable else None)
    assert (source.volume(root) is not None) == is_reachable
    assert source.is_snapshot != is_reachable


def test_many_files_are_described_at_once(source, root):
    log, index, empty = (os.path.basename(path) for path in list(FILES)[1:])
    measured, ends = source.describe(f"{root}/orders-0", [log, "missing"], [index, "missing", empty], 4)
    assert [file and file[0] for file in measured] == [len(FILES[LOG]), None]
    assert ends == [(12, b"\0\0\0\2"), None, (0, b"")]
    assert source.describe(f"{root}/missing", [log], [index], 4) == ([None], [None])


def test_known_totals_are_right(source, root):
    totals = source.known_totals(f"{root}/{LOG}")
    assert totals is None or (totals.records, totals.next_offset) == (3, 3)


def test_a_command_reads_it(given):
    path, host = given
    [partition] = ask("ls", path, "--deep", host=host)["partitions"]
    assert [(s["base_offset"], s["records"]) for s in partition["segments"]] == [(0, 3), (3, 0)]
