"""dist/segments answers as the installed command does, alone in an empty, read-only root.

`make test-standalone` runs these tests in a namespace of their own, in which they may mount folders.
"""

import bz2
import gzip
import json
import lzma
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import cramjam
import pytest

from logparse.cli import COMMANDS
from tests.support import FIXTURES, ROOT
from tests.support.encoder import batch, codecs_for, encode_log, seal
from tests.support.logdir import LogDir

INSTALLED = Path(sys.executable).with_name("segments")
NOW = json.loads((FIXTURES / "kafka-4.3-edges/truth.json").read_text())["snapshot_at_ms"]
ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL": "C.UTF-8"}
BROKER = ["edges", "--broker-config", "server.properties", "--now", NOW]
OPTIONS = {
    "ls": ["--deep", "--format", "json"],
    "predict": ["--timeline"],
    "plan": ["--free", "1KiB"],
    "compaction": ["--deep"],
    "report": ["--output", "-"],
}
WRITERS = {"export": ["--format", "jsonl"], "repair": ["--stopped"]}
TESTED_SEPARATELY = ("confirm", "dump", "restore", "top", "watch", *WRITERS)


@contextmanager
def mounted(folder, *options):
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["mount", *options, folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """The inputs. They have a volume of their own, so that its free space is the same for both programs."""
    base = tmp_path_factory.mktemp("standalone")
    with ExitStack() as mounts:
        data = mounts.enter_context(mounted(base / "data", "-t", "tmpfs", "none"))
        shutil.copy(FIXTURES / "kafka-4.3-edges/server.properties", data)
        for recording, folder in (("kafka-4.3-edges", data / "edges"), ("tutorial", data)):
            folder.mkdir(exist_ok=True)
            archive = FIXTURES / recording / "snapshot.tar.gz"
            subprocess.run(["tar", "--no-same-owner", "-xzf", archive, "-C", folder], check=True)
        root, data_inside = base / "root", base / "root" / data.relative_to("/")
        data_inside.mkdir(parents=True)
        (root / "spool").mkdir()
        (root / "proc").mkdir()
        (root / "usr/share").mkdir(parents=True)
        shutil.copy(ROOT / "dist/segments", root)
        mounts.enter_context(mounted(root, "--bind", "-o", "ro", root))
        mounts.enter_context(mounted(data_inside, "--bind", "-o", "ro", data))
        yield data


def temporary_folder(data):
    return mounted(data.with_name("root") / "spool", "-t", "tmpfs", "-o", "noexec", "none")


def enter(data, *args):
    return ["unshare", "--root", data.with_name("root"), "--wd", data, "/segments", *map(str, args)]


def alone(data, *args, **environment):
    return subprocess.run(enter(data, *args), env=ENVIRONMENT | environment, capture_output=True, text=True)


def steady_lines(text):
    clocks = ("kafka_segments_scan_duration_seconds ", "kafka_segments_last_success_timestamp_seconds ")
    return [line for line in text.splitlines() if not line.startswith(clocks)]


def same_answer(data, *args, **environment):
    command = [INSTALLED, *map(str, args)]
    outside_the_root = ENVIRONMENT | environment | {"TMPDIR": str(data.parent)}
    expected = subprocess.run(command, cwd=data, env=outside_the_root, capture_output=True, text=True)
    found = alone(data, *args, **environment)
    assert found.stderr == expected.stderr
    assert steady_lines(found.stdout) == steady_lines(expected.stdout)
    assert found.returncode == expected.returncode
    return found


def predict_from_capture(data, program):
    capture = subprocess.check_output(program, cwd=data, env=ENVIRONMENT)
    file = data.with_name("broker.capture")
    file.write_bytes(capture)
    return subprocess.check_output([INSTALLED, "predict", file, "--now", str(NOW), "--format", "csv"])


def write_log(data, name, log):
    (data / f"{name}-0").mkdir()
    (data / f"{name}-0/{0:020}.log").write_bytes(log)
    return f"{name}-0"


@pytest.mark.parametrize("command", [name for name in COMMANDS if name not in TESTED_SEPARATELY])
def test_every_command(data, command):
    if command == "capture":  # its output is not text, so the answers that it gives are compared
        arguments = ["capture", "edges", "--output", "-"]
        programs = (enter(data, *arguments), [INSTALLED, *arguments])
        found, expected = (predict_from_capture(data, program) for program in programs)
        assert found == expected
        return
    answer = same_answer(data, command, *BROKER, *OPTIONS.get(command, []))
    assert answer.returncode in (0, 1) and answer.stdout, "a command's required options belong in OPTIONS"


def test_top_differs_only_by_how_well_each_release_of_zstd_compresses(data):
    arguments = ["top", *map(str, BROKER), "--json"]
    expected = json.loads(subprocess.check_output([INSTALLED, *arguments], cwd=data, env=ENVIRONMENT))
    assert expected["topics"]
    for topic in expected["topics"]:
        topic["zstd_bytes"] = pytest.approx(topic["zstd_bytes"], rel=0.05)
    assert json.loads(alone(data, *arguments).stdout) == expected


@pytest.mark.parametrize("command", WRITERS)
def test_a_command_that_writes_records_writes_the_same(data, tmp_path, command):
    def records_in(folder):
        files = [*folder.glob("*/*.jsonl"), *folder.glob("*/*.log")]
        return {file.relative_to(folder): file.read_bytes() for file in files}

    arguments = [command, "edges", "--topic", "java-*", *WRITERS[command], "--output"]
    subprocess.run([INSTALLED, *arguments, tmp_path], cwd=data, env=ENVIRONMENT, check=True)
    with temporary_folder(data) as spool:
        found = alone(data, *arguments, "/spool/written")
        assert found.returncode == 0, found.stderr
        assert records_in(spool / "written") == records_in(tmp_path) != {}


def test_dump_reads_what_real_clients_compressed(data):
    rows = same_answer(data, "dump", "edges", "--format", "jsonl").stdout.splitlines()
    topics = {json.loads(row)["topic"] for row in rows}
    codecs = ("gzip", "snappy", "lz4", "zstd")
    assert topics >= {f"{client}-{codec}" for client in ("java", "rdkafka") for codec in codecs}


def test_a_named_time_zone_needs_the_database(data):
    predict = ["predict", "kafka-data", "--now", "2026-07-01T00:00:00Z", "--tz", "Asia/Tokyo"]
    refused = alone(data, *predict)
    assert refused.returncode == 2 and "no time zone database" in refused.stderr
    with mounted(data.with_name("root") / "usr/share", "--bind", "/usr/share"):
        assert "2026-07-01 09:00" in same_answer(data, *predict).stdout


def test_it_has_the_native_reader_and_the_portable_one(data):
    assert "native reader" in same_answer(data, "--version").stdout
    assert "portable reader" in same_answer(data, "--version", SEGMENTS_PORTABLE="1").stdout
    assert same_answer(data, "verify", "kafka-data", "--now", NOW, SEGMENTS_PORTABLE="1").returncode == 0
    assert same_answer(data, "dump", "edges", "--format", "jsonl", SEGMENTS_PORTABLE="1").stdout


@pytest.mark.parametrize(("path", "status"), [("absent", 0), ("server.properties", 1)])
def test_confirm(data, path, status):
    assert same_answer(data, "confirm", "--unused", path).returncode == status


def test_enough_partitions_for_forks_and_enough_bytes_for_a_map(data):
    logs = LogDir(data / "many", kraft=False)
    for number in range(300):
        logs.partition("orders", number).segment(batch(value=bytes(10 if number else 3 << 20)))
    logs.write()
    with mounted(data.with_name("root") / "proc", "--rbind", "/proc"):  # only there can it count its threads
        answer = same_answer(data, "ls", "many", "--deep", "--now", NOW, "--format", "json")
    assert len(json.loads(answer.stdout)["partitions"]) == 300


def test_watch_reads_a_folder_and_stops_on_an_interrupt(data):
    command = enter(data, "watch", "kafka-data", "--for", "1m")
    with subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as watch:
        assert watch.stdout.readline()
        watch.send_signal(signal.SIGINT)
        assert b"Traceback" not in watch.communicate()[1]
    assert watch.returncode in (0, 130)


@pytest.mark.parametrize("magic", [0, 1, 2])
def test_every_codec_and_the_limit_on_its_output(data, magic):
    value, codecs = "long " * 40_000, codecs_for(magic)[1:]
    batches = [
        batch(value=value.encode(), codec=codec, magic=magic, offset=offset)
        for offset, codec in enumerate(codecs)
    ]
    dump = ["dump", write_log(data, f"format{magic}", encode_log(batches)), "--format", "jsonl"]
    rows = same_answer(data, *dump).stdout.splitlines()
    assert [json.loads(row)["value"] for row in rows] == [value] * len(codecs)
    limited = same_answer(data, *dump, "--max-batch-bytes", "100KiB")
    assert not limited.stdout and "--max-batch-bytes" in limited.stderr


@pytest.mark.parametrize("codec", ["snappy", "lz4", "zstd"])
def test_compressed_data_that_is_cut_short_is_damage(data, codec):
    whole = batch(50, codec=codec)
    answer = alone(data, "dump", write_log(data, f"cut-{codec}", seal(whole, whole.encoded[21:-9])))
    assert answer.returncode == 1
    assert f"its {codec} data is damaged" in " ".join(answer.stderr.split())


def zstd_in_two_frames(tar):
    return b"".join(bytes(cramjam.zstd.compress(part)) for part in (tar[:5000], tar[5000:]))


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress, zstd_in_two_frames])
def test_a_compressed_archive_needs_only_a_temporary_folder(data, compress):
    name = f"{compress.__module__}.archive"
    (data / name).write_bytes(compress(gzip.decompress((FIXTURES / "tutorial/snapshot.tar.gz").read_bytes())))
    with temporary_folder(data):
        assert "payments" in same_answer(data, "dump", name, TMPDIR="/spool").stdout
    refused = alone(data, "dump", name)
    assert refused.returncode == 2
    assert "temporary" in refused.stderr and "Set TMPDIR" in refused.stderr


@pytest.mark.parametrize("encoding", ["utf-16", "gb18030"])
def test_settings_in_yaml_and_in_other_encodings(data, encoding):
    text = "# 这是代理的配置文件，请不要随意修改。\nservices:\n  kafka:\n    image: apache/kafka\n"  # noqa: RUF001
    text += "    environment:\n      KAFKA_LOG_RETENTION_MS: 123456\n"
    (data / f"{encoding}.yaml").write_text(text, encoding=encoding)
    options = ["--broker-config", f"{encoding}.yaml", "--now", NOW, "--format", "json"]
    assert "123456" in same_answer(data, "ls", "edges", *options).stdout


def test_the_licences_are_inside(data):
    assert "--licences" in alone(data, "--help").stdout
    text = alone(data, "--licences").stdout
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in text and "PYTHON SOFTWARE FOUNDATION LICENSE" in text
    for name in (
        "glibc",
        "gcc-12",
        "expat",
        "zlib",
        "bzip2",
        "xz-utils",
        "lz4",
        "libzstd",
        "snappy",
        "xxhash",
    ):
        assert f"Debian's source package {name} " in text
    assert all(f"\n{name} " in text for name in ("click", "crc32c", "Cython"))
