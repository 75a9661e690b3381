import bz2
import gzip
import io
import lzma
import random
import struct
import tarfile

import cramjam
import pytest

from logparse.sources.host import Host
from tests.support.cli import ask, run
from tests.support.encoder import T0, batch
from tests.support.logdir import LogDir

COMPRESSORS = {
    "plain": bytes,
    "gzip": gzip.compress,
    "gzip in pieces": lambda tar: gzip.compress(tar[:700]) + gzip.compress(tar[700:]),
    "bzip2": bz2.compress,
    "xz": lambda tar: lzma.compress(tar, preset=0),
    "zstd": lambda tar: bytes(cramjam.zstd.compress(tar)),
}
LOG = "orders-0/00000000000000000000.log"
RECORDS = [(0, "old"), (1, "old"), (2, "old"), (3, "new"), (4, "new")]


@pytest.fixture
def logs(tmp_path):
    """Stopped, so that there is no index padding to compress."""
    return LogDir(tmp_path / "logs", running=False, written_at=T0 + 123)


@pytest.fixture(params=["plain", "gzip"])
def save(request, tmp_path):
    """Writes a tar stream under a name that tells nothing."""

    def write(tar):
        (tmp_path / "attachment").write_bytes(COMPRESSORS[request.param](tar))
        return tmp_path / "attachment"

    return write


def tar_of(path, name="logs", layout=tarfile.PAX_FORMAT):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=layout) as archive:
        archive.add(path, name)
    return buffer.getvalue()


def member(name, data=b"", layout=tarfile.PAX_FORMAT, **fields):
    info = tarfile.TarInfo(name)
    for field, value in {"size": len(data), "mtime": T0 // 1000, **fields}.items():
        setattr(info, field, value)
    return info.tobuf(layout) + data + bytes(-len(data) % 512)


def sparse_member(name, data, size, extents=None):
    """In version 0.1 of GNU's format. The recordings have the older one."""
    headers = {"GNU.sparse.size": str(size), "GNU.sparse.map": extents or f"0,{len(data)}"}
    return member(name, data, pax_headers=headers)


def ended(*members):
    return b"".join(members) + bytes(1024)


def dumped(path, *options, host=None):
    rows = run("dump", path, "--format", "jsonl", *options, host=host).rows
    return [(row["offset"], row["value"]) for row in rows]


def codes(path, *options):
    return [finding["code"] for finding in ask("ls", path, *options)["findings"]]


@pytest.mark.parametrize("save", COMPRESSORS, indirect=True)
def test_each_compression_is_known_by_its_content(logs, orders, save):
    path = save(tar_of(logs.path))
    answer = ask("predict", path)
    assert (answer["now_ms"], answer["next"]["due_at_ms"], answer["findings"]) == (T0 + 123, T0 + 60_001, [])
    assert dumped(path, "--topic", "orders") == RECORDS


@pytest.mark.parametrize("layout", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_long_names(logs, orders, save, layout):
    assert (
        dumped(save(tar_of(logs.path, "./" + "folder/" * 12 + "logs", layout)), "--topic=orders") == RECORDS
    )


@pytest.mark.parametrize(
    ("inside", "name", "count"),
    [("", ".", 5), ("orders-0", "orders-0", 5), ("orders-0", ".", 5), (LOG, LOG[9:], 3)],
    ids=["a log dir's content", "a partition", "a partition's content", "one file"],
)
def test_an_archive_of_each_form_of_path(logs, orders, save, inside, name, count):
    rows = run("dump", save(tar_of(logs.path / inside, name)), "--format", "jsonl").rows
    assert [(r["offset"], r["value"]) for r in rows if r["topic"] != "__cluster_metadata"] == RECORDS[:count]


def test_a_preallocated_log_stored_sparsely(save):
    data = batch(2).encoded
    [partition] = ask("ls", save(ended(sparse_member(LOG, data, 1 << 20))), "--deep")["partitions"]
    assert [(s["size_bytes"], s["records"]) for s in partition["segments"]] == [(len(data), 2)]


def test_hard_links_and_members_that_were_appended_again(save):
    link = member(LOG.replace("orders", "copy"), type=tarfile.LNKTYPE, linkname=LOG)
    path = save(ended(member(LOG, batch(value=b"1").encoded), link, member(LOG, batch(value=b"2").encoded)))
    assert (dumped(path, "--topic=copy"), dumped(path, "--topic=orders")) == ([(0, "1")], [(0, "2")])


@pytest.mark.parametrize("save", COMPRESSORS, indirect=True)
def test_a_download_that_was_cut_gives_what_came_before(save):
    noise = member("noise", random.Random(0).randbytes(1_100_000))  # more than one block of bzip2
    path = save(ended(member(LOG, batch().encoded), noise))
    path.write_bytes(path.read_bytes()[:-20_000])
    assert "bad-archive" in codes(path)
    assert dumped(path) == [(0, "value")]
    assert run("verify", path).exit_code == 1


def test_a_cut_between_members_is_noticed(save):
    assert "bad-archive" in codes(save(member(LOG, batch().encoded)))


def test_damage_that_only_gzips_checksum_shows(tmp_path):
    tar = ended(member(LOG, batch().encoded), member("notes", b"right"), bytes(20_000))
    (tmp_path / "logs.tgz").write_bytes(gzip.compress(tar, 0).replace(b"right", b"wrong"))
    assert "bad-archive" in codes(tmp_path / "logs.tgz")


def test_a_compressed_file_that_is_no_tar(tmp_path):
    (tmp_path / "server.log.gz").write_bytes(gzip.compress(b"INFO started\n" * 99))
    result = run("ls", tmp_path / "server.log.gz")
    assert result.exit_code == 2
    assert "is not a readable tar archive" in result.stderr


@pytest.mark.parametrize("save", ["gzip"], indirect=True)
def test_logs_beyond_the_spool_give_the_same_answers(logs, orders, save):
    logs.commit("billing", "orders", 0, 4)
    host = Host(spool_bytes=0)
    path = save(tar_of(logs.write()))
    [partition] = ask("ls", path, "--deep", "--topic", "orders", host=host)["partitions"]
    assert [(s["records"], s["crc_ok"]) for s in partition["segments"]] == [(3, True), (2, True)]
    assert [deletion["due_at_ms"] for deletion in ask("predict", path, host=host)["deletions"]] == [
        T0 + 60_001
    ] * 2
    assert [position["lag"] for position in ask("groups", path, host=host)["positions"]] == [1]
    assert ask("verify", path, host=host)["will_start"] is True
    assert dumped(path, "--topic", "orders", host=host) == RECORDS


@pytest.mark.parametrize(("save", "exit_code"), [("plain", 0), ("gzip", 2)], indirect=["save"])
def test_only_a_compressed_archive_needs_temporary_space(logs, orders, save, exit_code, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(logs.path / "absent"))
    result = run("ls", save(tar_of(logs.path)))
    monkeypatch.undo()
    assert (result.exit_code, "TMPDIR" in result.stderr) == (exit_code, exit_code == 2)


def test_names_that_lead_outside_are_never_written(save, tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    data = batch().encoded
    link = member("link", type=tarfile.SYMTYPE, linkname=str(tmp_path))
    path = save(ended(member(f"../{LOG}", data), link, member("link/a", data), member(f"/kafka/{LOG}", data)))
    answer = ask("ls", path)
    assert [partition["path"] for partition in answer["partitions"]] == [f"{path}/kafka/orders-0"]
    assert {f["severity"] for f in answer["findings"] if f["code"] == "bad-member-name"} == {
        "warning",
        "info",
    }
    assert sorted(found.name for found in tmp_path.rglob("*")) == ["attachment", "work"]


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.FIFOTYPE, tarfile.CHRTYPE, tarfile.LNKTYPE])
def test_special_members_lead_to_nothing_on_this_machine(orders, save, kind):
    special = member(LOG, type=kind, linkname=str(orders.segments[0].file()))
    path = save(ended(special, member(LOG.replace("0.log", "3.log"), orders.segments[1].batches[0].encoded)))
    assert "not-a-file" in codes(path)
    assert dumped(path) == RECORDS[3:]


@pytest.mark.parametrize(
    "absurd",
    [
        member("a", size=-512, layout=tarfile.GNU_FORMAT),
        member("a", size=2**70, layout=tarfile.GNU_FORMAT),
        member("a", mtime=2**80, layout=tarfile.GNU_FORMAT),
        member("a", size=2**32, type=tarfile.XHDTYPE, layout=tarfile.USTAR_FORMAT),
        sparse_member(LOG.replace("orders", "holes"), b"x", 2**50),
        sparse_member(LOG.replace("orders", "holes"), b"x", 99, "50,-9"),
    ],
    ids=["negative size", "huge size", "huge time", "huge header", "huge hole", "negative extent"],
)
def test_absurd_members(save, absurd):
    path = save(ended(member(LOG, batch().encoded), absurd))
    assert "bad-archive" in codes(path, "--deep")
    assert dumped(path) == [(0, "value")]


def test_the_limit_on_members(save):
    path = save(ended(*(member(LOG.replace("-0", f"-{n}"), batch().encoded) for n in range(3))))
    for limit, expected in ((2, True), (3, False)):
        answer = ask("ls", path, "--max-archive-members", limit)
        assert len(answer["partitions"]) == limit
        assert any("--max-archive-members" in f["message"] for f in answer["findings"]) == expected


def test_the_limit_on_depth_is_not_reported_for_every_member(save):
    deep = [member("a/" * 17 + LOG.replace("-0", f"-{n}"), batch().encoded) for n in range(100)]
    path = save(ended(member(LOG, batch().encoded), *deep))
    assert 0 < codes(path).count("too-deep") <= 20
    assert len(ask("ls", path, "--max-depth", 18)["partitions"]) == 101


@pytest.mark.parametrize("magic", [b"\x50\x2a\x4d\x18", b"\x5e\x2a\x4d\x18"])
def test_zstd_frames_between_skippable_frames_as_pzstd_writes_them(tmp_path, magic):
    data = ended(member(LOG, batch(3).encoded))
    frames = [bytes(cramjam.zstd.compress(part)) for part in (data[:700], data[700:])]
    path = tmp_path / "logs.tar.zst"
    path.write_bytes(b"".join(magic + struct.pack("<II", 4, len(frame)) + frame for frame in frames))
    assert [row["offset"] for row in run("dump", path, "--format", "jsonl").rows] == [0, 1, 2]
