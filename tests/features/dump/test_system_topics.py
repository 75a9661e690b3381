"""Internal topics are decoded, and the metadata log's secrets stay secret."""

import base64
import json
import shutil
import tarfile

import pytest

from tests.support import FIXTURES
from tests.support.cli import run
from tests.support.encoder import Record, batch, batch_of, encode_log, metadata, remote_log

PASSWORD = b"made-up-keystore-password"
FORMATS = [
    ["table", "--all"],
    ["jsonl"],
    ["json"],
    ["csv"],
    ["kafka", "--print-data-log"],
    ["kafka", "--cluster-metadata-decoder"],
]


@pytest.fixture(scope="module")
def scram_key():
    """As the real kafka-dump-log printed it."""
    with tarfile.open(FIXTURES / "kafka-4.3-edges/dump-modes.tar.gz") as tar:
        text = b"".join(
            tar.extractfile(m).read() for m in tar if m.isfile() and m.name.startswith("decoded/__cluster")
        )
    return base64.b64decode(text.split(b'"storedKey":"')[1].split(b'"')[0])


def shows(output, secret):
    """In clear, or inside base64 at any of its three alignments."""
    return secret in output or any(base64.b64encode(secret[skip : skip + 15]) in output for skip in range(3))


@pytest.mark.parametrize("form", FORMATS, ids=" ".join)
def test_secrets_are_redacted_in_every_format(unpacked, tmp_path, scram_key, form):
    [folder] = unpacked("kafka-4.3-edges").glob("*/__cluster_metadata-0")
    files = [*folder.glob("*.log"), *folder.glob("*.checkpoint"), folder.parent / "bootstrap.checkpoint"]
    renamed = [shutil.copy(file, tmp_path / f"copy{number}") for number, file in enumerate(files)]
    for paths in (files, renamed, [folder]):
        output = run("dump", *paths, "--format", *form).stdout_bytes
        assert b"[redacted]" in output
        assert not shows(output, PASSWORD)
        assert not shows(output, scram_key)
    assert shows(run("dump", folder, "--show-secrets", "--format", *form).stdout_bytes, PASSWORD)


def test_a_search_cannot_probe_a_secret(unpacked):
    search = "dump", unpacked("kafka-4.3-edges"), "--grep", "made-up-keystore", "--format", "jsonl"
    assert run(*search).rows == []
    assert run(*search, "--show-secrets").rows != []


def test_only_known_settings_are_shown(logs):
    logs.partition("t", config={"retention.ms": 5, "vendor.token": "hunter2", "vendor.token.ms": "hunter2"})
    rows = run("dump", logs.write(), "--format", "jsonl").rows
    settings = {
        r["decoded"]["value"]["name"]: r["decoded"]["value"]["value"]
        for r in rows
        if r["decoded"]["type_id"] == 4
    }
    assert settings == {"retention.ms": "5", "vendor.token": "[redacted]", "vendor.token.ms": "[redacted]"}
    assert "hunter2" not in json.dumps(rows)


def test_a_metadata_record_that_cannot_be_decoded_is_not_shown_raw(logs):
    logs.metadata.append(Record(None, b"\x01\x04\x09hunter2"))
    result = run("dump", logs.write(), "--format", "jsonl")
    assert "hunter2" not in result.stdout
    assert (
        result.rows[-1]["decode_error"] == "it is a CONFIG record of version 9, and the newest one known is 0"
    )


def test_commits_are_decoded(unpacked):
    rows = run("dump", unpacked("tutorial"), "--topic", "__consumer_offsets", "--format", "jsonl").rows
    commits = {
        r["decoded"]["key"]["group"]: r["decoded"]["value"]["offset"]
        for r in rows
        if r["decoded"]["type"] == "OffsetCommit"
    }
    assert commits == {"billing": 5, "g-earliest": 4, "g-latest": 4, "g-none": 4}


def test_rarer_topics_show_type_and_version(logs):
    logs.partition("__remote_log_metadata").segment(batch(value=remote_log.update("t", "first", 1).value))
    update = b"\0\0" + bytes(16) + b"\1\0"
    logs.partition("__share_group_state").segment(batch(key=b"\0\1\0\1g" + bytes(20), value=update))
    rows = run("dump", logs.write(), "--topic", "__[rs]*", "--format", "jsonl").rows
    assert [(row["decoded"]["type"], row["decoded"]["version"]) for row in rows] == [
        ("RemoteLogSegmentMetadataUpdate", 0),
        ("ShareUpdate", 0),
    ]


def test_damage_and_unknown_records_do_not_bare_a_secret(tmp_path):
    secret = batch_of(metadata.broker_config("ssl.key.password", "hunter2"), offset=1)
    data = bytearray(encode_log([batch(value=b"\x01\x63\x00from the future"), secret]))
    (tmp_path / "renamed").write_bytes(data)
    assert "[redacted]" in run("dump", tmp_path / "renamed").stdout
    data[-secret.size + 22] |= 0x20  # the control bit
    folder = tmp_path / "__cluster_metadata-0"
    folder.mkdir()
    (folder / f"{0:020}.log").write_bytes(data)
    output = run("dump", folder, "--include-damaged").stdout
    assert (output.count("\n"), "hunter2" in output) == (3, False)
