"""The capture is a stored format: every release opens those of the earlier ones, and refuses a broken one."""

import dataclasses
import hashlib
import json
import typing
import zipfile

import pytest

from logparse.capture import format as saved
from logparse.capture.encoding import SavedFinding
from logparse.findings.model import Finding
from logparse.logdir.evidence import RecordMark
from tests.support import FIXTURES
from tests.support.captures import take
from tests.support.cli import ask, run
from tests.support.comparison import listing_mismatches, schedule_mismatches

STORED = FIXTURES / "captures-1"
EDGES = STORED / "kafka-4.3-edges.capture"


def test_the_stored_capture_answers_as_its_broker_behaved():
    truth = json.loads((FIXTURES / "kafka-4.3-edges/truth.json").read_text())
    assert listing_mismatches(truth, ask("ls", EDGES)) == []
    assert schedule_mismatches(truth, ask("predict", EDGES)) == []
    assert ask("verify", EDGES)["will_start"] is True
    assert {position["group"] for position in ask("groups", EDGES)["positions"]} == {
        g["group"] for g in truth["groups"]
    }


def test_the_stored_captures_of_a_cluster_show_its_failover():
    captures = sorted(STORED.glob("failover-*.capture"))
    partitions = {p["topic"]: p for p in ask("replicas", *captures)["partitions"]}
    assert (partitions["orders"]["diverges_at_offset"], partitions["payments"]["status"]) == (10, "behind")
    events = {(event["kind"], event["topic"]) for event in ask("history", *captures)["events"]}
    assert {("unclean-election", "orders"), ("topic-deleted", "drafts"), ("config", "clicks")} <= events


def iter_fields(kind, seen):
    kind = SavedFinding if kind is Finding else kind
    for argument in typing.get_args(kind):
        yield from iter_fields(argument, seen)
    if (dataclasses.is_dataclass(kind) or hasattr(kind, "_fields")) and kind not in seen:
        seen.add(kind)
        fields = typing.get_type_hints(kind)
        yield f"{kind.__name__}: {' '.join(fields)}"
        for field in fields.values():
            yield from iter_fields(field, seen)


def test_the_format_holds_only_the_listed_fields():
    """A new field must be harmless to hand out, and needs a default so that older captures still open."""
    fields = iter_fields(tuple[saved.Overview, saved.SavedPartition, RecordMark], set())
    assert sorted(fields) == (STORED / "fields.txt").read_text().splitlines()


def test_standard_input():
    assert run("predict", "-", "--json", stdin=EDGES.read_bytes()).stdout.count('"due_at_ms"') > 10


def refusal(capture):
    result = run("ls", capture)
    assert (result.exit_code, result.stdout) == (2, "")
    assert str(capture) in result.stderr
    return result.stderr


@pytest.fixture
def capture(orders, tmp_path):
    return take(orders.log_dir, tmp_path / "orders.capture")


def test_a_cut_or_changed_byte_is_refused(capture):
    whole = capture.read_bytes()
    for position in range(0, len(whole), 41):
        capture.write_bytes(whole[:position] + bytes([whole[position] ^ 1]) + whole[position + 1 :])
        refusal(capture)
        capture.write_bytes(whole[: position + 60][:-1])
        assert "cut short" in refusal(capture) or position > len(whole) - 130


def repack(capture, changes, *, with_checksum):
    with zipfile.ZipFile(capture) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(capture, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = bytes(64)
        for name, content in members.items():
            archive.writestr(name, changes.get(name.partition("/")[2], content))
    if with_checksum:
        content = capture.read_bytes()[:-64]
        capture.write_bytes(content + hashlib.sha256(content).hexdigest().encode())


@pytest.mark.parametrize(
    ("changes", "with_checksum", "cause"),
    [
        ({"version.json": '{"version": 2}'}, False, "version 2, and this release reads only up to version 1"),
        ({"partitions.jsonl": ""}, False, "damaged or altered"),
        ({"partitions.jsonl": '{"topic": 1}'}, True, "does not follow the format"),
        ({"overview.json": "[" * 100_000}, True, "overview.json is damaged"),
    ],
)
def test_an_edited_capture_is_refused(capture, changes, with_checksum, cause):
    repack(capture, changes, with_checksum=with_checksum)
    assert cause in refusal(capture)


def test_a_member_that_expands_beyond_the_limit_is_refused(capture):
    repack(capture, {"partitions.jsonl": " " * 4_000_000}, with_checksum=True)
    result = run("ls", capture, "--max-batch-bytes", "1MiB")
    assert result.exit_code == 2
    assert "over the limit" in result.stderr
