"""Hostile input costs bounded memory and time, and what lies beside it is still read."""

import gzip
import json
import os
import struct
import zlib
from functools import cache

import cramjam
import pytest

from logparse.loops.memory import IS_COMPILED
from logparse.segment.scan import scan
from logparse.segment.walk import Walk
from logparse.sources.file_blob import FileBlob
from tests.support.capped import EVERY_COMMAND, run_capped
from tests.support.cli import ask, run
from tests.support.encoder import CODECS, T0, batch, compression, encode_log, seal
from tests.support.encoder.wire import i32, i64, sized, u32, uvarint, zigzag
from tests.support.logdir import LogDir

GIB, MIB = 1 << 30, 1 << 20
INT_MAX = 2**31 - 1
both_readers = pytest.mark.parametrize("portable", [False, True], ids=["native", "portable"])


def forged(payload, codec="none", count=1):
    """A batch at offset 1 whose CRC holds."""
    header = struct.pack(">hiqqqhii", CODECS[codec], 0, T0, T0, -1, -1, -1, count)
    return seal(batch(offset=1), header + payload)


def forged_wrapper(payload, codec):
    """The same in format 0."""
    checked = bytes([0, CODECS[codec]]) + i32(-1) + sized(payload, i32)
    return i64(1) + sized(u32(zlib.crc32(checked)) + checked, i32)


def record(*fields):
    return sized(b"\0\0\0" + b"".join(fields), zigzag)


def lz4_bomb():
    frame = compression.compress("lz4", bytes(compression.LZ4_BLOCK))
    return frame[:7] + frame[7:-4] * (4 * GIB // compression.LZ4_BLOCK) + frame[-4:]


@cache
def bombs():
    """4 GiB each. Snappy cannot pack so tightly: one only claims as much, and one holds 256 MiB."""
    gzipped = gzip.compress(bytes(4 * MIB)) * 1024
    return {
        "gzip": forged(gzipped, "gzip"),
        "zstd": forged(bytes(cramjam.zstd.compress(bytes(4 * MIB))) * 1024, "zstd"),
        "lz4": forged(lz4_bomb(), "lz4"),
        "snappy": forged(compression.compress("snappy", bytes(MIB)) * 256, "snappy"),
        "snappy-claim": forged(uvarint(4 * GIB - 1) + b"\0x", "snappy"),
        "gzip-v0": forged_wrapper(gzipped, "gzip"),
        "lz4-v0": forged_wrapper(lz4_bomb(), "lz4"),
    }


ABSURD = {
    "batch-length": i64(1) + i32(INT_MAX) + batch().encoded[12:],
    "negative-length": i64(1) + i32(-12) + batch().encoded[12:],
    "record-count": forged(b"", count=INT_MAX),
    "record-length": forged(zigzag(2**62)),
    "key-length": forged(record(zigzag(INT_MAX))),
    "header-count": forged(record(zigzag(-1), zigzag(-1), zigzag(INT_MAX))),
    "endless-varint": forged(b"\xff" * 100_000),
    "empty-gzip-members": forged(gzip.compress(b"") * 100_000, "gzip"),
}


def write_between_sound_batches(logs, entries):
    for topic, entry in entries.items():
        partition = logs.partition(topic, config={"cleanup.policy": "compact,delete"})
        partition.segment(batch(key=b"k"), tail=entry + batch(key=b"k", offset=2).encoded)
        partition.segment(batch(key=b"k"), base_offset=3)
    return logs.write()


def run_every_command(path, portable, *options):
    results = run_capped(
        {name: [*args, path, *options] for name, args in EVERY_COMMAND.items()}, portable=portable
    )
    assert {name: result.stderr for name, result in results.items() if result.exit_code > 1} == {}
    return results


def dumped(result, topic):
    return [row["offset"] for row in result.rows if row["topic"] == topic]


def findings(result, place):
    return [f for f in json.loads(result.stdout)["findings"] if place in (f["file"] or "")]


def test_decompression_bombs(logs):
    results = run_capped({"dump": [*EVERY_COMMAND["dump"], write_between_sound_batches(logs, bombs())]})
    assert [topic for topic in bombs() if dumped(results["dump"], topic) != [0, 2, 3]] == []
    assert results["dump"].exit_code == 1
    assert "--max-batch-bytes" in results["dump"].stderr


@both_readers
def test_every_command_stops_a_bomb_at_the_limit(logs, portable):
    """A low one, since each bomb takes the time to fill it."""
    results = run_every_command(
        write_between_sound_batches(logs, bombs()), portable, "--max-batch-bytes=5MiB"
    )
    assert [topic for topic in bombs() if dumped(results["dump"], topic) != [0, 2, 3]] == []


def test_bombs_in_many_threads_at_once(logs):
    bomb = forged_wrapper(gzip.compress(bytes(4 * MIB)) * 64, "gzip")
    path = write_between_sound_batches(logs, {f"t{n}": bomb for n in range(8)})
    results = run_capped({"verify": [*EVERY_COMMAND["verify"], path, "--jobs", 8]})
    assert [f["code"] for f in findings(results["verify"], ".log")].count("batch-over-limit") == 8


@both_readers
def test_absurd_lengths_and_counts(logs, portable):
    results = run_every_command(write_between_sound_batches(logs, ABSURD), portable)
    assert (results["dump"].exit_code, results["verify"].exit_code) == (1, 1)
    assert [topic for topic in ABSURD if dumped(results["dump"], topic) != [0, 2, 3]] == []


SMALL_FILES = [
    "meta.properties",
    "replication-offset-checkpoint",
    "orders-0/leader-epoch-checkpoint",
    "orders-0/00000000000000000000.index",
    "orders-0/00000000000000000000.timeindex",
    "orders-0/00000000000000000000.txnindex",
    "orders-0/00000000000000000001.snapshot",
]


@both_readers
def test_a_small_file_that_has_grown_to_a_gigabyte(tmp_path, portable):
    """Each has a log dir of its own. They share a process, because starting one takes longest."""
    commands = {}
    for number, name in enumerate(SMALL_FILES):
        logs = LogDir(tmp_path / str(number))
        orders = logs.partition("orders")
        orders.segment(batch())
        orders.segment(batch())
        with open(logs.write() / name, "ab") as file:
            file.truncate(GIB - 40)
            file.write(b"\1" * 24)
        commands |= {f"{command} {name}": [*args, logs.path] for command, args in EVERY_COMMAND.items()}
    results = run_capped(commands, portable=portable)
    assert {name: result.stderr for name, result in results.items() if result.exit_code > 1} == {}
    assert [name for name in SMALL_FILES if dumped(results[f"dump {name}"], "orders") != [0, 1]] == []


@both_readers
def test_fifos_devices_and_link_loops(logs, portable):
    orders = logs.partition("orders")
    orders.segment(batch())
    orders.segment(batch())
    logs.write()
    fifos = [
        orders.path / f"{7:020}.log",
        orders.segments[0].file(".timeindex"),
        logs.path / "meta.properties",
    ]
    links = {
        orders.path / f"{8:020}.log": "/dev/zero",
        orders.path / f"{9:020}.log": f"{9:020}.log",
        orders.path / "leader-epoch-checkpoint": "/dev/zero",
        logs.path / "loop-0": "loop-0",
    }
    for path in (*fifos, *links):
        path.unlink(missing_ok=True)
    for path in fifos:
        os.mkfifo(path)
    for path, target in {**links, orders.path / "up": "..", logs.path / "here": "."}.items():
        path.symlink_to(target)
    results = run_every_command(logs.path, portable)
    assert dumped(results["dump"], "orders") == [0, 1]
    ignored = {f["file"] for f in findings(results["verify"], "") if f["code"] == "not-a-file"}
    assert ignored == set(map(str, [*fifos, *links]))


def test_a_fifo_or_a_device_in_the_place_of_an_argument(logs, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    commands = {"fifo": ["ls", tmp_path / "fifo"], "device": ["dump", "/dev/zero"]}
    results = run_capped(commands | {"config": ["ls", logs.write(), "--broker-config", "/dev/zero"]})
    assert {result.exit_code for result in results.values()} == {2}
    assert "FIFO" in results["fifo"].stderr


def test_very_long_lines_in_text_files(logs, tmp_path):
    """A pattern that takes quadratic time on such a line would be ended by the cap."""
    logs.partition("orders")
    starts = "GROUP TOPIC PARTITION CURRENT-OFFSET LAG\na", "a=b", "KAFKA_A=b", "Topic: a"
    lines = [*(start + " " * 250_000 + "z" for start in starts), "\r" * 250_000 + "z"]
    (tmp_path / "long").write_text("\n".join(lines))
    options = "--broker-config", "--topic-config", "--offsets"
    results = run_capped({o: ["groups", logs.write(), o, tmp_path / "long"] for o in options})
    assert "line 1: found no broker setting" in results["--broker-config"].stderr
    assert "line 1: found no topic" in results["--topic-config"].stderr
    assert results["--offsets"].exit_code == 0


@pytest.mark.parametrize(
    ("flag", "large", "allowed"),
    [
        ("--max-batch-bytes", batch(value=bytes(900)), 1000),
        ("--max-batch-bytes", batch(value=bytes(900), codec="zstd"), 1000),
        ("--max-batch-records", batch(10), 10),
        ("--max-batch-records", batch(10, magic=1, codec="gzip"), 10),
        ("--max-batch-headers", batch(2, headers=[("a", b"b")] * 5), 10),
    ],
)
def test_each_limit_on_a_batch_has_a_flag(logs, flag, large, allowed):
    segment = logs.partition("orders").segment(batch(), large, batch())
    logs.write()
    refused, read = (
        run("dump", segment.file(), "--format=jsonl", flag, n) for n in (allowed * 9 // 10, allowed)
    )
    assert (refused.exit_code, dumped(refused, "orders")) == (1, [0, segment.next_offset - 1])
    assert flag in refused.stderr
    assert (read.exit_code, dumped(read, "orders")) == (0, list(range(segment.next_offset)))


def test_the_limit_on_depth_has_a_flag(logs, tmp_path):
    logs.partition("orders").segment(batch())
    deep = logs.partition("deep")
    logs.write()
    (below := tmp_path.joinpath(*"a" * 16)).mkdir(parents=True)
    deep.path.rename(below / "deep-0")
    shallow = ask("ls", tmp_path)
    assert {partition["topic"] for partition in shallow["partitions"]} == {"orders", "__cluster_metadata"}
    assert any("--max-depth" in finding["message"] for finding in shallow["findings"])
    assert "deep" in {
        partition["topic"] for partition in ask("ls", tmp_path, "--max-depth", 17)["partitions"]
    }


@pytest.mark.parametrize("was_mapped", [False, True], ids=["before the map", "under the map"])
def test_a_file_that_is_truncated_during_the_scan(tmp_path, monkeypatch, was_mapped):
    """Touching a mapped page beyond the new end raises SIGBUS, which must not end the process."""
    batches = [batch(value=bytes(10_000), offset=offset) for offset in range(200)]
    (path := tmp_path / "log").write_bytes(encode_log(batches))
    original = FileBlob.map

    def map_and_truncate(blob, position, length):
        view = original(blob, position, length)
        os.truncate(path, 90 * batches[0].size)
        return view

    monkeypatch.setattr(FileBlob, "map", map_and_truncate)
    with FileBlob.open(str(path)) as blob:
        if not (was_mapped and IS_COMPILED):  # the portable reader maps nothing
            os.truncate(path, 90 * batches[0].size)
        totals = scan(Walk(blob))
    assert (totals.batches, totals.next_offset, list(totals.damage)) == (90, 90, [])


def claim(offset, size):
    """2 KiB that start with a plausible header. Small claims are simply read, so the files must be large."""
    return (i64(offset) + i32(size - 12) + batch().encoded[12:61]).ljust(2048, b"\xff")


def claims(count):
    """Each claims the rest of the damage."""
    return b"".join(claim(0, 2048 * (count - n)) for n in range(count))


def claims_between_sound_batches(count):
    step = 2048 + batch().size
    return b"".join(claim(n, step * (count - n)) + batch(offset=n).encoded for n in range(count))


def claims_that_end_inside_a_batch(count):
    step = 2048 + batch().size
    return b"".join(claim(n, step * (count - n) - 1) + batch(offset=n).encoded for n in range(count))


@pytest.mark.parametrize("damage", [claims, claims_between_sound_batches, claims_that_end_inside_a_batch])
def test_resynchronising_takes_linear_work(tmp_path, monkeypatch, damage):
    original, reads = FileBlob.read, []
    monkeypatch.setattr(FileBlob, "read", lambda *args: reads.append(len(data := original(*args))) or data)
    work = []
    for count in (200, 800):
        (path := tmp_path / str(count)).write_bytes(damage(count) + batch(offset=count).encoded)
        reads.clear()
        with FileBlob.open(str(path)) as blob:
            assert scan(Walk(blob)).next_offset == count + 1
        work.append((len(reads), sum(reads)))
    (few_calls, few_bytes), (calls, size) = work
    assert calls < 6 * few_calls
    assert size < 6 * few_bytes
