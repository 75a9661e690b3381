"""Buckets, against a real S3 server on loopback."""

import io
import json
import os
import random
import re
import subprocess

import pyarrow.parquet
import pytest

from tests.support import FIXTURES
from tests.support.buckets import upload
from tests.support.cli import ask, run
from tests.support.encoder import batch
from tests.support.logdir import LogDir
from tests.support.process import COMMAND
from tests.support.remote import LAYOUTS, WITH_KEY, keys_of, served, unpack
from tests.tools.s3_server import Relay, S3Server

LARGE_RECORDS = 2400


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = S3Server(tmp_path_factory.mktemp("s3"))
    try:
        server.start()
        yield server
    finally:
        server.kill()


@pytest.fixture(autouse=True)
def only_the_test_server(server, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in server.environment().items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="module")
def large_log_dir(tmp_path_factory):
    """One partition of 24 MB, in two closed segments."""
    logs, values = LogDir(tmp_path_factory.mktemp("large"), running=False), random.Random(1)
    partition = logs.partition("large")
    for _ in range(2):
        partition.segment(
            *(batch(value=values.randbytes(5000).hex().encode()) for _ in range(LARGE_RECORDS // 2))
        )
    partition.segment()
    return logs.write()


@pytest.fixture
def large(server, large_log_dir):
    if not server.store.list("large").collect():
        upload(server.store, large_log_dir, "large")
    return "s3://kafka/large"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_tiered_bucket_and_a_backup_give_what_the_broker_served(server, layout, tmp_path):
    upload(server.store, unpack(layout, tmp_path), layout)
    args = "--topic", "web-orders", "--committed", "--format", "jsonl"
    result = run("dump", f"s3://kafka/{layout}", *WITH_KEY, *args, env=server.environment("reader"))
    assert (keys_of(result), result.stderr, result.exit_code) == (served(layout, "read_committed"), "", 0)


def test_archives_and_captures_are_read_as_objects(server):
    archive = FIXTURES / "tutorial/snapshot.tar.gz"
    server.store.put("copies/broker 1 (50%).tgz", archive.read_bytes())
    assert run("capture", archive, "--output", "s3://kafka/copies/broker.capture").exit_code == 0

    def schedule(path):
        answer = ask("predict", path)
        return answer["now_ms"], [(row["topic"], row["due_at_ms"]) for row in answer["deletions"]]

    assert schedule("s3://kafka/copies/broker 1 (50%).tgz") == schedule(archive)
    assert schedule("s3://kafka/copies/broker.capture") == schedule(archive)


def test_a_listing_of_several_pages_is_read_whole_or_not_at_all(server, tmp_path):
    logs = LogDir(tmp_path, running=False)
    partition = logs.partition("many")
    for _ in range(350):
        partition.segment(batch())
    upload(server.store, logs.write(), "many")
    with Relay(server.port) as relay:
        result = run(
            "ls",
            "s3://kafka/many",
            "--topic",
            "many",
            "--format",
            "csv",
            env=server.environment(port=relay.port),
        )
    assert len(result.stdout.splitlines()) == 1 + 350
    assert b"continuation-token=" in relay.requests

    with Relay(server.port, dies_after=100_000) as relay:
        result = run("ls", "s3://kafka/many", env=server.environment(port=relay.port))
    assert (result.stdout, result.exit_code) == ("", 2)
    assert result.stderr.startswith("segments: cannot list s3://kafka/many: ")


@pytest.mark.parametrize("question", [["predict"], ["dump", "--topic", "large", "--offset", 1800]])
def test_a_small_question_fetches_little(server, large, question):
    with Relay(server.port) as relay:
        result = run(*question, large, env=server.environment(port=relay.port))
    assert (result.exit_code, "large-0" in result.stdout) == (0, True)
    assert relay.answered_bytes < 1 << 20


@pytest.mark.parametrize(
    ("user", "secret", "code"),
    [("admin", "wrong", "SignatureDoesNotMatch"), ("stranger", None, "InvalidAccessKeyId")],
)
def test_wrong_keys_are_named(server, large, user, secret, code):
    result = run("dump", large, env=server.environment(user, secret=secret))
    cause = f"access is denied: the store answered 403 Forbidden ({code})"
    assert result[:3] == ("", f"segments: {large} cannot be read: {cause}\n", 2)


def test_each_object_that_may_be_listed_but_not_read_is_an_error(server, large):
    result = run("dump", large, "--json", env=server.environment("lister"))
    answer = json.loads(result.stdout)
    assert (answer["records"], result.exit_code) == ([], 1)
    denied = [f["file"] for f in answer["findings"] if f["message"].endswith("403 Forbidden (AccessDenied)")]
    assert {f"{large}/large-0/{base:020d}.log" for base in (0, LARGE_RECORDS // 2)} <= set(denied)


def test_a_missing_bucket_and_an_endpoint_without_a_scheme_are_named(server):
    assert run("ls", "s3://absent/logs").stderr == (
        "segments: cannot list s3://absent/logs: the store answered 404 Not Found (NoSuchBucket)\n"
    )
    result = run("ls", "s3://kafka", env={"AWS_ENDPOINT_URL": f"127.0.0.1:{server.port}"})
    assert "AWS_ENDPOINT_URL is no URL" in result.stderr


@pytest.mark.parametrize("command", ["dump", "verify"])
def test_a_connection_that_breaks_inside_a_segment_is_no_damage_and_no_answer(server, large, command):
    with Relay(server.port, dies_after=3_000_000) as relay:
        result = run(command, large, "--topic", "large", env=server.environment(port=relay.port))
    assert result.exit_code == 2
    assert result.stderr.startswith("segments: cannot read s3://kafka/large/large-0/0000")
    assert result.stderr.count("\n") == 1


def exported(server, prefix):
    """The manifest, and the offset and key of each record."""
    files = {
        meta["path"]: bytes(server.store.get(meta["path"]).bytes())
        for meta in server.store.list(prefix).collect()
    }
    manifest = json.loads(files.pop(f"{prefix}/manifest.json"))
    rows = [
        row for data in files.values() for row in pyarrow.parquet.read_table(io.BytesIO(data)).to_pylist()
    ]
    return manifest, sorted((row["offset"], row["key"] and row["key"].decode()) for row in rows)


def test_export_reads_a_tiered_bucket_and_writes_to_a_bucket(server, tmp_path):
    layout = "aiven-compressed-encrypted"
    upload(server.store, unpack(layout, tmp_path), "source")
    command = "export", "s3://kafka/source", *WITH_KEY, "--output"
    assert "s3://kafka/source is only ever read" in run(*command, "s3://kafka/source/out").stderr
    denied = run(*command, "s3://kafka/out", env=server.environment("reader"))
    assert denied.stderr.startswith("segments: cannot write s3://kafka/out/unfinished.json: access is denied")
    assert run(*command, "s3://kafka/out").exit_code == 0
    manifest, records = exported(server, "out")
    assert (manifest["complete"], records) == (True, served(layout, "read_committed"))


def test_an_export_whose_store_goes_away_has_no_manifest_and_resumes(server, large):
    """The relay dies in the second reading of the logs, which is the one that writes files."""
    with Relay(server.port, dies_after=30_000_000) as relay:
        broken = run("export", large, "-o", "s3://kafka/resumed", env=server.environment(port=relay.port))
    assert broken.exit_code == 2
    assert re.fullmatch(r"segments: cannot (read|write) s3://kafka/\S+: .*\n", broken.stderr)
    left = [meta["path"] for meta in server.store.list("resumed").collect()]
    assert "resumed/unfinished.json" in left and "resumed/manifest.json" not in left
    assert run("export", large, "-o", "s3://kafka/resumed").exit_code == 0
    manifest, records = exported(server, "resumed")
    assert (manifest["complete"], records) == (True, [(offset, None) for offset in range(LARGE_RECORDS)])


def test_a_server_that_is_killed_during_a_dump_gives_an_error_after_whole_lines(server, large):
    command = [*COMMAND, "dump", large, "--topic", "large", "--format", "jsonl", "--jobs", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as dump:
        lines = [dump.stdout.readline()]  # the full pipe now holds the dump back
        server.kill()
        lines += dump.stdout
        errors = dump.stderr.read()
    server.start()
    assert (dump.returncode, len(lines) < LARGE_RECORDS, lines[-1].endswith("}\n")) == (2, True, True)
    assert errors.startswith("segments: cannot read s3://kafka/large/large-0/0000")
    assert f"http://127.0.0.1:{server.port} does not answer" in errors
