"""What an export holds: each record once, and an account of every offset."""

import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings

from tests.support import strategies
from tests.support.cli import run
from tests.support.encoder import T0, Record, batch, batch_of, marker, metadata
from tests.support.encoder.batches import seal
from tests.support.exports import export, gaps_of, offsets_in, rows_of
from tests.support.logdir import LogDir
from tests.support.registry import add_schemas_topic, avro, framed, record_schema, registered
from tests.support.rescue import in_transaction, numbered, plain, replica, spoil, written

both_formats = pytest.mark.parametrize("form", ["parquet", "jsonl"])


@both_formats
@settings(max_examples=12, phases=[Phase.generate])  # shrinking takes minutes
@given(batches=strategies.segments(min_size=1))
def test_the_files_hold_what_was_written(form, batches):
    batches = [each for each in batches if not each.transactional]
    with tempfile.TemporaryDirectory() as folder:
        logs = LogDir(Path(folder, "logs"))
        segment = logs.partition("t", config={"cleanup.policy": "compact"}).segment(base_offset=0)
        segment.batches += batches
        logs.partitions[0].cleaner_offset = segment.next_offset
        manifest = export(logs.write(), Path(folder, "out"), "--format", form)
        rows = rows_of(Path(folder, "out/t"))
    assert rows == [
        {
            "partition": 0,
            "offset": record.offset,
            "timestamp_ms": None if record.timestamp == -1 else record.timestamp,
            "key": record.key,
            "value": record.value,
            "headers": [{"key": name, "value": value} for name, value in record.headers],
        }
        for record in segment.records
    ]
    (partition,) = manifest["partitions"]
    unexported = sum(gap["offsets"] for gap in partition["gaps"])
    assert (partition["records"], len(rows) + unexported) == (len(rows), partition["end_offset"])


def test_json_lines_give_text_only_for_utf_8(logs, tmp_path):
    logs.partition("t").segment(batch(key=b"\xff", value="é".encode(), headers=(("h", b"\xfe"),)))
    export(logs.write(), tmp_path / "out", "--format", "jsonl")
    (file,) = (tmp_path / "out/t").iterdir()
    assert json.loads(file.read_text()) == {
        "partition": 0,
        "offset": 0,
        "timestamp_ms": T0,
        "key": None,
        "key_base64": "/w==",
        "value": "é",
        "value_base64": "w6k=",
        "headers": [{"key": "h", "value": None, "value_base64": "/g=="}],
    }


def test_three_damaged_replicas_give_each_record_once(tmp_path):
    copies = [replica(tmp_path / "in", number, numbered(*plain(4))) for number in (1, 2, 3)]
    root = written(*copies)
    for copy, offset in zip(copies, (5, 0, 5), strict=True):
        spoil(copy, offset)
    assert export(root, tmp_path / "all")["complete"]
    assert offsets_in(tmp_path / "all/t") == list(range(20))

    manifest = export(copies[0].log_dir, tmp_path / "one", exit_code=1)
    assert (manifest["complete"], gaps_of(manifest)) == (False, [(5, 9, "lost")])
    assert offsets_in(tmp_path / "one/t") == [*range(5), *range(10, 20)]


def test_a_batch_whose_crc_holds_and_whose_records_cannot_be_read_is_lost(logs, tmp_path):
    sound = batch(2, codec="gzip", offset=3)
    unreadable = seal(sound, sound.encoded[21:61] + b"not gzip")
    logs.partition("t").segment(batch(3), tail=unreadable + batch(offset=5).encoded)
    logs.partitions[0].high_watermark = 6
    assert gaps_of(export(logs.write(), tmp_path / "out", exit_code=1)) == [(3, 4, "lost")]
    assert offsets_in(tmp_path / "out/t") == [0, 1, 2, 5]


def test_only_committed_records_unless_asked(logs, tmp_path):
    logs.partition("t").segment(
        in_transaction(7), marker(7), in_transaction(7), marker(7, commit=False), in_transaction(8), batch()
    )
    causes = gaps_of(export(logs.write(), tmp_path / "committed", "--now", T0))
    assert causes == [(2, 2, "marker"), (3, 4, "aborted"), (5, 5, "marker"), (6, 8, "withheld")]
    assert offsets_in(tmp_path / "committed/t") == [0, 1]
    export(logs.path, tmp_path / "all", "--include-uncommitted")
    assert offsets_in(tmp_path / "all/t") == [0, 1, 6, 7, 8]


def test_a_diverged_tail_gets_a_directory_of_its_own(tmp_path):
    ours = numbered(batch(2), batch(3, value=b"kept", leader_epoch=2))
    theirs = numbered(batch(2), batch(2, value=b"dropped"))
    leader = replica(tmp_path / "in", 1, ours, leader_epochs=[(0, 0), (2, 2)], isr=[1])
    root = written(leader, replica(tmp_path / "in", 2, theirs, isr=[1]))
    manifest = export(root, tmp_path / "out", "--include-diverged")
    assert [row["value"] for row in rows_of(tmp_path / "out/t")][2:] == [b"kept"] * 3
    tail = rows_of(tmp_path / "out/t@diverged-broker-2")
    assert [(row["offset"], row["value"]) for row in tail] == [(2, b"dropped"), (3, b"dropped")]
    assert [p["records"] for p in (*manifest["partitions"], *manifest["diverged_tails"])] == [5, 2]


def test_a_deleted_topic_is_rescued_and_incarnations_stay_apart(logs, tmp_path):
    old_id = metadata.id_for("old")
    logs.partition("t").segment(batch(1, value=b"new"))
    logs.partition("t", state="delete", topic_id=old_id).segment(batch(2, value=b"old"))
    logs.partition("gone", state="delete").segment(batch(3))
    logs.commit("billing", "t", 0, 1)
    assert [p["directory"] for p in export(logs.write(), tmp_path / "live")["partitions"]] == ["t"]
    manifest = export(logs.path, tmp_path / "all", "--include-deleted", exit_code=1)
    assert {p["directory"]: p["records"] for p in manifest["partitions"]} == {
        "gone": 3,
        "t": 1,
        f"t@{old_id}": 2,
    }
    assert "--include-deleted" in run("export", logs.path, "--topic", "gone", "-o", tmp_path / "none").stderr


@both_formats
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--from-offset", 1, "--to-offset", 2], [1, 2]),
        (["--since", T0 + 3], [3]),
        (["--key", "k1"], [1]),
        (["--grep", "v2"], [2]),
        (["--header", "n=3"], [3]),
        (["--header", "n", "--header", "n=2"], [2]),
        (["--key", "absent"], []),
    ],
)
def test_filters(logs, tmp_path, form, options, expected):
    records = (Record(b"k%d" % n, b"v%d" % n, T0 + n, (("n", b"%d" % n),), n) for n in range(4))
    logs.partition("t").segment(batch_of(*records, codec="lz4"))
    assert export(logs.write(), tmp_path / "out", "--format", form, *options)["complete"]
    assert offsets_in(tmp_path / "out/t") == expected


@both_formats
def test_all_files_of_a_topic_have_the_columns_of_all_its_schemas(logs, tmp_path, form):
    first, second = record_schema("Order", id="long"), record_schema("Order", id="long", share="double")
    add_schemas_topic(
        logs,
        registered(1, "t-value", first),
        registered(2, "t-value", second, version=2),
        registered(3, "t-key", "long"),
    )
    logs.partition("t").segment(
        batch(key=avro(3, "long", 7), value=avro(1, first, {"id": 1})), batch(value=framed(1, b""))
    )
    logs.partition("t", 1).segment(batch(value=avro(2, second, {"id": 2, "share": 0.5})))
    manifest = export(logs.write(), tmp_path / "out", "--format", form, "--topic", "t")
    assert [(row["decoded"], row["decoded_key"]) for row in rows_of(tmp_path / "out/t")] == [
        ({"id": 1, "share": None}, {"value": 7}),
        (None, None),
        ({"id": 2, "share": 0.5}, None),
    ]
    assert rows_of(tmp_path / "out/t")[1]["value"] == b"\0\0\0\0\1"
    assert [p["undecoded"] for p in manifest["partitions"]] == [1, 0]
    export(logs.path, tmp_path / "key", "--format", form, "--topic", "t", "--key", "7")
    assert offsets_in(tmp_path / "key/t") == [0]


def test_what_the_user_should_know_is_said(logs, tmp_path):
    logs.partition("orders").segment(batch(value=framed(9, b"data")))
    logs.metadata.append(metadata.partition(metadata.id_for("orders"), 1, replicas=[2]))
    logs.partition("configs").segment(batch(key=b"connector-db", value=b'{"properties": {"password": "x"}}'))
    codes = {finding["code"] for finding in export(logs.write(), tmp_path / "out", exit_code=1)["findings"]}
    assert {"not-decoded", "not-exported", "holds-secrets"} <= codes


def test_an_output_under_the_input_or_over_other_files_is_refused(orders, tmp_path):
    (tmp_path / "used").mkdir()
    (tmp_path / "used/notes").write_text("mine")
    for output, cause in ((orders.path / "out", "only ever read"), (tmp_path / "used", "is not empty")):
        result = run("export", orders.log_dir, "--output", output)
        assert (result.exit_code, cause in result.stderr) == (2, True)
    assert not (orders.path / "out").exists()
    assert [file.name for file in (tmp_path / "used").iterdir()] == ["notes"]
