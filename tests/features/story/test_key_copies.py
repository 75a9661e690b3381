"""`compaction --key`: every copy of a key. The dates follow from Kafka's default intervals."""

import shutil

import pytest

from tests.support.cli import ask, run
from tests.support.encoder import T0, batch, metadata
from tests.support.logdir import DAY, HOUR, MINUTE, SECOND, LogDir, set_mtime
from tests.support.registry import add_schemas_topic, avro, registered
from tests.support.remote import remote_folder, upload_segment
from tests.support.rescue import numbered, replica, spoil, written

KEY = b"user-7"
COMPACT = {"cleanup.policy": "compact"}


def search(path, *options):
    return ask("compaction", path, "--now", T0, "--key", KEY.decode(), *options)


def screen(path, *options):
    result = run("compaction", path, "--now", T0, "--key", KEY.decode(), *options)
    return " ".join((result.stdout + result.stderr).split())


def fates(answer):
    return [(copy["offset"], copy["cause"], copy["removed_by_ms"]) for copy in answer["copies"]]


@pytest.mark.parametrize(
    ("options", "file_state", "cause", "after_ms"),
    [
        ({"config": {"retention.ms": HOUR}}, None, "retention", HOUR + 1 + 6 * MINUTE),
        ({"config": {"retention.ms": -1}}, None, "unlimited-retention", None),
        ({"config": {"retention.ms": -1}, "log_start": 1}, None, "unlimited-retention", None),
        ({"config": COMPACT}, None, "current-value", None),
        ({"config": {"file.delete.delay.ms": HOUR}}, "deleted", "deleted-file", HOUR),
        ({"config": COMPACT}, "cleaned", "cleaner-file", None),
        ({"config": COMPACT}, "swap", "cleaner-file", None),
        ({"state": "delete"}, None, "deleted-folder", MINUTE),
        ({"state": "stray"}, None, "stray-folder", None),
        ({"state": "future"}, None, "future-folder", None),
    ],
)
def test_a_copy_has_a_date_or_a_reason(logs, options, file_state, cause, after_ms):
    partition = logs.partition("users", **options)
    segment = partition.segment(batch(key=KEY, codec="zstd"), batch(key=b"other"), state=file_state)
    partition.segment(batch(key=b"other"))
    answer = search(logs.write())
    assert fates(answer) == [(0, cause, after_ms and T0 + after_ms)]
    assert (answer["copies"][0]["file"], answer["unseen"]) == (str(segment.file()), [])
    assert answer["gone_by_ms"] == (after_ms and T0 + after_ms)
    assert "is still on disk, as 1 record in 1 file" in screen(logs.path)


def test_the_sooner_of_the_cleaner_and_retention_counts(logs):
    partition = logs.partition("users", config={"cleanup.policy": "compact,delete", "retention.ms": HOUR})
    partition.segment(batch(key=KEY), batch(key=KEY, value=None))
    partition.segment(batch(key=b"other"))
    answer = search(logs.write())
    by_retention_ms = T0 + HOUR + 1 + 15 * SECOND + MINUTE  # here the cleaner's thread does the deleting
    assert fates(answer) == [(0, "cleaning", T0 + 15 * SECOND + MINUTE), (1, "retention", by_retention_ms)]
    assert [copy["kind"] for copy in answer["copies"]] == ["value", "tombstone"]
    assert answer["gone_by_ms"] == by_retention_ms


def test_a_replica_that_was_not_cleaned_still_has_the_key(tmp_path):
    batches = numbered(batch(key=KEY), batch(key=KEY, value=None), batch(key=b"other"))
    cleaned = replica(tmp_path, 1, batches[2:], config=COMPACT, running=True)
    root = written(cleaned, replica(tmp_path, 2, batches, config=COMPACT, running=True))
    answer = search(root)
    assert [(copy["broker_id"], copy["cause"]) for copy in answer["copies"]] == [
        (2, "needs-roll"),
        (2, "tombstone"),
    ]
    assert answer["unseen"] == ["Some replicas on broker 3 were not searched."]
    assert "does not show that it is gone. Some replicas on brokers 2 and 3" in screen(cleaned.log_dir)


def test_what_could_not_be_read_rules_out_an_all_clear(logs):
    partition = logs.partition("users")
    partition.segment(batch(key=b"other"), batch(key=KEY, codec="gzip"))
    partition.segment(batch(key=b"other"))
    logs.write()
    spoil(partition, 1, 61, bytes(8))
    (partition.path / "old.log.bak").write_bytes(batch(key=KEY).encoded)
    assert search(logs.path)["unseen"] == [
        "Damaged or incomplete batches in 1 file may hold a match.",
        "Some files are not named like segments, and were not searched.",
    ]
    assert "was not found in 1 partition folder, but that does not show that it is gone" in screen(logs.path)


def test_a_key_in_a_damaged_batch_is_listed(logs):
    partition = logs.partition("users", config=COMPACT)
    partition.segment(batch(key=KEY), batch(key=b"other"))
    logs.write()
    spoil(partition, 0, -2)
    assert fates(search(logs.path)) == [(0, "damaged-batch", None)]


@pytest.mark.parametrize("policy", ["compact", "compact,delete"])
def test_damage_in_the_way_of_the_cleaner_leaves_no_date(logs, policy):
    partition = logs.partition("users", config={"cleanup.policy": policy})
    partition.segment(batch(key=KEY), batch(key=b"other", codec="gzip"), batch(key=KEY))
    partition.segment(batch(key=b"other"))
    logs.write()
    spoil(partition, 1, 61, bytes(8))
    answer = search(logs.path)
    assert fates(answer)[0] == (0, "damaged-log", None)
    assert fates(answer)[1][2] is None


def test_a_cleaner_that_seems_dead_gives_no_date(logs):
    partition = logs.partition("users", config=COMPACT)
    partition.segment(batch(2, key=KEY), mtime=T0 - DAY)
    partition.segment(batch(key=b"other"), mtime=T0 - DAY)
    logs.metadata = []
    logs.write()
    for name in (".lock", "cleaner-offset-checkpoint"):
        set_mtime(logs.path / name, T0 - DAY)
    settings = logs.path.parent / "topics.txt"
    settings.write_text(
        "Topic: users\tPartitionCount: 1\tReplicationFactor: 1\tConfigs: cleanup.policy=compact\n"
    )
    answer = search(logs.path, "--topic-config", settings)
    assert answer["partitions"][0]["cause"] == "cleaner-seems-dead"
    assert fates(answer) == [(0, "cleaner-stuck", None), (1, "current-value", None)]


@pytest.mark.parametrize(("segment_bytes", "youngest_ms"), [(1 << 30, T0), (1 << 20, T0 - 50 * MINUTE)])
def test_a_segment_that_the_cleaner_joins_with_a_newer_one_expires_later(logs, segment_bytes, youngest_ms):
    config = {"cleanup.policy": "compact,delete", "retention.ms": HOUR, "segment.bytes": segment_bytes}
    partition = logs.partition("users", config=config)
    partition.segment(batch(key=KEY, value=bytes(600_000), timestamp=T0 - 50 * MINUTE))
    partition.segment(batch(key=b"other", value=bytes(600_000)))
    partition.segment(batch(key=b"other"))
    assert fates(search(logs.write())) == [(0, "retention", youngest_ms + HOUR + 1 + 15 * SECOND + MINUTE)]


@pytest.mark.parametrize(
    ("limit", "cause", "removed_by_ms"),
    [(200, "retention", T0 + 7 * DAY + 1 + 15 * SECOND + MINUTE), (50, "cleaning-first", None)],
)
def test_a_cleaning_comes_before_the_size_is_checked(logs, limit, cause, removed_by_ms):
    partition = logs.partition("users", config={"cleanup.policy": "compact,delete", "retention.bytes": limit})
    partition.segment(batch(key=KEY), batch(50, key=b"other"))
    partition.segment(batch(50, key=b"other"))
    partition.segment(batch(key=b"other"))
    assert fates(search(logs.write())) == [(0, cause, removed_by_ms)]


def test_no_cleaning_compares_two_records_below_the_log_start(logs):
    partition = logs.partition("users", config=COMPACT, log_start=2)
    partition.segment(batch(key=KEY), batch(key=KEY, value=None), batch(key=b"other"))
    partition.segment(batch(key=b"other"))
    assert fates(search(logs.write()))[0] == (0, "behind-cleaner", None)


def test_nothing_leaves_a_log_dir_that_its_broker_has_given_up(tmp_path):
    failed = LogDir(tmp_path / "failed", kraft=False, written_at=T0 - DAY)
    failed.partition("users", state="delete").segment(batch(key=KEY))
    working = LogDir(tmp_path / "working", kraft=False)
    working.partition("other").segment(batch())
    assert fates(search(failed.write(), working.write())) == [(0, "unused-log-dir", None)]


@pytest.mark.parametrize(
    ("stored", "is_suspect"),
    [
        (b'"user-7"', True),
        (b'{"id":"user-7"}', True),
        (b"user-7" + T0.to_bytes(8), True),  # a window of Kafka Streams
        ((7).to_bytes(8), True),
        ("usér-8".encode(), False),
    ],
)
def test_keys_in_another_form_rule_out_an_all_clear(logs, stored, is_suspect):
    logs.partition("users").segment(batch(key=stored))
    assert ["in another form" in sentence for sentence in search(logs.write())["unseen"]] == [
        True
    ] * is_suspect


def test_what_lies_beside_the_path_rules_out_an_all_clear(logs):
    partition = logs.partition("users")
    partition.segment(batch(key=KEY))
    active = partition.segment(batch(key=b"other"))
    logs.write()
    for path in (active.file(), partition.path):
        assert search(path)["unseen"] == ["PATH names only a part of a log dir. The rest was not searched."]
    assert search(logs.path, "--topic", "users")["unseen"] == []


@pytest.mark.parametrize("name", ["users-0.bak", "users-0/old"])
def test_a_folder_that_someone_has_put_aside_rules_out_an_all_clear(logs, tmp_path, name):
    partition = logs.partition("users")
    partition.segment(batch(key=b"other"))
    logs.write()
    shutil.copytree(partition.path, tmp_path / "copy").rename(logs.path / name)
    [sentence] = search(logs.path, "--topic", "users")["unseen"]
    assert sentence.endswith(f"were not searched: {logs.path / name}.")


def test_a_broker_that_is_no_replica_may_have_a_leftover(logs):
    logs.partition("users").segment(batch(key=b"other"))
    logs.metadata += [metadata.topic("far"), metadata.partition(metadata.id_for("far"), 0, replicas=[2])]
    assert search(logs.write(), "--topic", "users")["unseen"] == [
        "Leftover folders on broker 2 were not searched."
    ]


def test_the_remote_segments_of_a_deleted_topic_rule_out_an_all_clear(logs, tmp_path):
    logs.partition("other").segment(batch(key=b"other"))
    upload_segment(remote_folder(tmp_path / "bucket"), [batch(key=KEY)])
    assert search(logs.write(), tmp_path / "bucket")["unseen"] == [
        "The remote segments of orders were not searched. Use `segments dump`."
    ]


def test_a_deleted_topic_may_be_on_other_brokers_too(tmp_path):
    logs = LogDir(tmp_path, kraft=False)
    logs.partition("users", state="delete").segment(batch(key=b"other"))
    assert search(logs.write())["unseen"] == ["These files do not show which other brokers hold replicas."]


@pytest.mark.parametrize("has_schemas", [True, False])
def test_a_key_that_names_a_schema_is_found_or_else_missed_aloud(logs, has_schemas):
    partition = logs.partition("users", config=COMPACT)
    partition.segment(batch(2, key=avro(1, "string", KEY.decode())))
    partition.segment(batch(key=b"other"))
    if has_schemas:
        add_schemas_topic(logs, registered(1, "users-key", "string"))
    answer = search(logs.write(), "--topic", "users")
    assert [copy["cause"] for copy in answer["copies"]] == ["cleaning", "current-value"] * has_schemas
    assert any("name a schema" in sentence for sentence in answer["unseen"]) != has_schemas


@pytest.mark.parametrize("form", ["table", "json", "jsonl", "csv"])
def test_no_value_is_ever_shown(logs, form):
    secret = b'{"properties":{"connection.password":"hunter2"}}'
    partition = logs.partition("connect-configs", config=COMPACT)
    partition.segment(batch(key=b"connector-db", value=secret, headers=[("token", b"hunter2")]))
    result = run("compaction", logs.write(), "--now", T0, "--key", "connector-db", "--format", form, "--all")
    assert "connect-configs" in result.stdout
    assert "hunter2" not in result.stdout + result.stderr


def test_a_binary_key_is_given_in_hexadecimal(logs):
    logs.partition("users", config=COMPACT).segment(batch(key=(4711).to_bytes(8)))
    options = "compaction", logs.write(), "--now", T0, "--key-hex"
    assert fates(ask(*options, "0000000000001267")) == [(0, "current-value", None)]
    assert "The key 0x0000000000001267 is still on disk" in run(*options, "0000000000001267").stdout
    absent = ask(*options, "0000000000001268")
    assert (absent["copies"], absent["unseen"]) == ([], [])
