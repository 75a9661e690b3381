"""`segments top`, against what the independent encoder was given."""

import json
import random
import re
from collections import Counter

import pytest

import logparse
from tests.support.cli import ask, run
from tests.support.cluster import Cluster
from tests.support.encoder import T0, Record, batch, batch_of, marker, offsets, transaction_state
from tests.support.logdir import DAY, HOUR, MINUTE, LogDir
from tests.support.portable import both_ways

NOW = "--now", T0
KIB = 1024


def topics(path, *options):
    return {row["topic"]: row for row in ask("top", path, *NOW, *options)["topics"]}


def screen(path, *options):
    result = run("top", path, *NOW, *options, env={"COLUMNS": "80"})
    assert result.exit_code == 0
    return result.stdout


def prose(path, *options):
    return " ".join(screen(path, *options).split())


def makeup_of(path):
    return [topic.makeup for topic in logparse.top(logparse.inspect(path, now=T0)).topics]


@pytest.mark.parametrize("codec", ["none", "gzip", "snappy", "lz4", "zstd"])
def test_every_figure_of_a_small_topic(logs, codec):
    headers = ("trace", b"x" * 20), ("id", None)
    old = batch(3, key=b"hot", value=b"{" * 40, headers=headers, timestamp=T0 - 2 * HOUR, producer_id=7)
    new = batch_of(
        Record(b"\xff", b"\0\0\0\0\x09abc", T0 - 5), Record(None, None, T0), producer_id=8, codec=codec
    )
    end = marker(7, timestamp=T0 - 2 * HOUR + 1)
    logs.partition("events", 0).segment(old, end)
    logs.partition("events", 1).segment(new)
    row = topics(logs.write())["events"]

    assert (row["size_bytes"], row["is_sampled"]) == (old.size + end.size + new.size, False)
    assert (row["records"], row["batches"], row["markers"]) == (5, 2, 1)
    assert (row["key_bytes"], row["value_bytes"], row["header_bytes"]) == (10, 128, 81)
    assert row["codecs"] == Counter({"none": old.size + end.size}) + Counter({codec: new.size})
    assert [tuple(p.values()) for p in row["partitions"]] == [(0, old.size + end.size), (1, new.size)]
    assert [tuple(p.values()) for p in row["producers"]] == [
        (7, old.size + end.size, T0 - 2 * HOUR, T0 - 2 * HOUR + 1, None),
        (8, new.size, T0 - 5, T0, None),
    ]
    assert [(k["key"], k["records"]) for k in row["keys"]] == [("hot", 3), ({"base64": "/w=="}, 1)]
    assert row["headers"] == [{"key": "trace", "bytes": 75}, {"key": "id", "bytes": 6}]
    formats = {(f["format"], f["schema_id"]): f["records"] for f in row["formats"]}
    assert formats == {("json", None): 3, ("schema", 9): 1, ("null", None): 1}
    assert row["record_sizes"] == {"p50": 70, "p90": 70, "p99": 70, "largest": 70}
    hour = T0 - T0 % HOUR
    assert [tuple(h.values()) for h in row["hours"]] == [
        (hour - 2 * HOUR, old.size + end.size),
        (hour, new.size),
    ]
    if codec == "none":
        parts = "key_bytes", "value_bytes", "header_bytes", "overhead_bytes"
        assert sum(row[part] for part in parts) == row["size_bytes"]
    both_ways(makeup_of, logs.path)


@pytest.mark.parametrize(("magic", "codec"), [(0, "none"), (1, "gzip")])
def test_old_formats_count_their_records(logs, magic, codec):
    logs.partition("old").segment(
        *[batch(1 if codec == "none" else 4, key=b"k", magic=magic, codec=codec)] * 3
    )
    row = topics(logs.write())["old"]
    assert row["records"] == row["keys"][0]["records"] == (3 if codec == "none" else 12)


def test_one_copy_counts_and_no_leftover(tmp_path):
    cluster = Cluster(tmp_path)
    copies = cluster.topic("events", [HOUR, MINUTE], partitions=2)
    cluster.brokers[1].partition("events", 0, state="delete").segment(batch(99))
    found = topics(cluster.write())
    assert found["events"]["size_bytes"] == 4 * copies[0].segments[0].size
    assert found["events"]["records"] == 40
    assert list(found) == ["events", offsets.TOPIC]


def test_a_range_of_times(logs):
    batches = [batch(2, timestamp=T0 - age * HOUR, value=b"v" * 3000) for age in range(9, -1, -1)]
    events = logs.partition("events")
    events.segment(*batches[:5])
    events.segment(*batches[5:])
    row = topics(logs.write(), "--since", "-6h", "--until", "-2h")["events"]
    assert (row["records"], row["size_bytes"], len(row["hours"])) == (10, 5 * batches[0].size, 5)
    assert run("top", logs.path, "--since", "-1h", "--until", "-2h").exit_code == 2


def test_groups_and_transactional_ids(logs):
    for number in range(30):
        logs.commit("chatty" if number % 10 else "calm", "events", 0, number)
    logs.partition("events").segment(batch(producer_id=5, transactional=True), marker(5))
    logs.partition(transaction_state.TOPIC).segment(
        batch_of(transaction_state.entry("pay-1", 5, "committed"))
    )
    found = topics(logs.write())
    assert found[offsets.TOPIC]["groups"] == [
        {"group": "chatty", "records": 27},
        {"group": "calm", "records": 3},
    ]
    assert found["events"]["producers"][0]["transactional_id"] == "pay-1"
    assert [share["format"] for share in found[offsets.TOPIC]["formats"]] == ["binary"]
    assert "chatty (90%)" in prose(logs.path)
    assert '"pay-1"' in prose(logs.path, "--topic", transaction_state.TOPIC)


def test_more_keys_than_the_sketch_holds(logs):
    chance = random.Random(1)
    keys = [b"once-%d" % n for n in range(30_000)] + [b"hot"] * 3000 + [b"warm" * 200] * 300
    chance.shuffle(keys)
    records = [Record(b"bulky", b"v" * 100_000), *(Record(key, b"") for key in keys)]
    logs.partition("events").segment(*(batch_of(*records[n : n + 500]) for n in range(0, len(records), 500)))
    row = topics(logs.write(), "--deep")["events"]
    slack = row["undercounts"]["key_records"]
    assert 0 < slack < 30
    hot, warm = row["keys"][:2]
    assert (hot["key"], warm["key"], warm["key_size"]) == ("hot", "warm" * 128, 800)
    assert 3000 - slack <= hot["records"] <= 3000
    assert 300 - slack <= warm["records"] <= 300
    assert "bulky" in [key["key"] for key in row["keys"]]
    assert "too many keys" in prose(logs.path, "--topic", "events")


@pytest.fixture(scope="module")
def skewed(tmp_path_factory):
    """One producer's batches are 40 times as large as the other's, and begin late in one partition."""
    logs, chance, sizes = LogDir(tmp_path_factory.mktemp("skewed")), random.Random(2), Counter()
    for index in range(3):
        partition = logs.partition("events", index)
        for hour in range(12):
            at_ms = T0 - (12 - hour) * HOUR
            small = batch(key=b"small", value=b"s" * 250, timestamp=at_ms, producer_id=1)
            large = batch(key=b"hot", value=chance.randbytes(12_000), timestamp=at_ms, producer_id=2)
            batches = [small] * 300 + [large] * (120 if index == 0 and hour >= 8 else 0)
            chance.shuffle(batches)
            partition.segment(*batches, mtime=at_ms)
            for each in batches:
                sizes[each.producer_id] += each.size
    logs.partition("tiny").segment(batch(7))
    return logs.write(), sizes


def assert_close(row, sizes, points):
    assert (row["is_sampled"], row["size_bytes"]) == (True, sizes.total())
    for producer in row["producers"]:
        assert abs(producer["size_bytes"] - sizes[producer["producer_id"]]) < points / 100 * sizes.total()
    assert row["records"] == pytest.approx(36 * 300 + 480, rel=0.15)


def test_a_sample_has_the_shares_of_the_whole(skewed):
    path, sizes = skewed
    found = topics(path, "--sample", "6MiB")
    assert_close(found["events"], sizes, 3)
    assert found["events"]["read_bytes"] <= 6 << 20
    assert (found["tiny"]["is_sampled"], found["tiny"]["records"]) == (False, 7)
    assert "A sample" in prose(path, "--sample", "1MiB")


@pytest.mark.parametrize("index", [None, b"\0\0\0\1\0\0\0\x07" * 9], ids=["missing", "wrong"])
def test_a_sample_needs_no_sound_index(logs, index):
    first, second = (batch(value=b"v" * 500, producer_id=number) for number in (1, 2))
    segment = logs.partition("events").segment(*[first] * 1500, *[second] * 500)
    logs.partition("events", 1).segment()
    path = logs.write()
    segment.file(".index").write_bytes(index) if index else segment.file(".index").unlink()
    answer = ask("top", path, *NOW, "--sample", "1MiB")
    shares = [p["size_bytes"] / segment.size for p in answer["topics"][0]["producers"]]
    assert shares == pytest.approx([0.75, 0.25], abs=0.1)
    assert "error" not in [finding["severity"] for finding in answer["findings"]]


def test_the_screen_names_the_culprit(skewed):
    path, _ = skewed
    text, lines = prose(path), screen(path).splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    for fact in ("events holds", "Producer 2 wrote 62%", 'Key "hot"', "number 0 holds 75%", "The rate rose"):
        assert fact in text
    assert "uncompressed, with 1.0 records a batch" in text
    assert topics(path)["events"]["rate_change"]["at_ms"] == T0 - 4 * HOUR


def test_a_new_producer_is_named_before_it_has_written_the_most(logs):
    steady = [batch(value=b"v" * 1000, timestamp=T0 - age * HOUR, producer_id=1) for age in range(100, 0, -1)]
    flood = [batch(value=b"v" * 9000, timestamp=T0 - age * HOUR, producer_id=2) for age in range(5, 0, -1)]
    logs.partition("events").segment(*sorted(steady + flood, key=lambda each: each.max_timestamp))
    text = prose(logs.write())
    assert "Producer 1 wrote 70%" in text
    assert "But producer 2 wrote 89% since the rate rose." in text


def test_the_report_charts_the_writes_from_the_segments(logs):
    events = logs.partition("events")
    for age, size in ((3, 1000), (2, 1000), (1, 50_000)):
        events.segment(batch(value=b"v" * size, timestamp=T0 - age * HOUR))
    page = run("report", logs.write(), *NOW, "-o", "-").stdout
    chart = page[page.index('class="writes"') :].partition("</svg>")[0]
    heights = [float(height) for height in re.findall(r'height="([\d.]+)%"', chart)]
    assert heights[10] == pytest.approx(2.14, abs=0.1)
    assert heights[-10] == pytest.approx(100, abs=0.1)


@pytest.mark.parametrize("codec", ["none", "gzip"])
def test_a_codec_may_be_the_topics_and_not_the_producers(logs, codec):
    logs.partition("events").segment(*(batch(value=b"v" * 200, codec=codec) for _ in range(50)))
    text = " ".join(screen(logs.write(), "--topic", "events").split())
    assert "Give its producers" in text
    assert ("own compression.type must be producer" in text) == (codec == "gzip")


def test_the_saving_is_that_of_real_zstd_batches(logs):
    chance = random.Random(3)
    values = (json.dumps({"user": chance.randrange(10**9), "page": "/cart" * 20}) for _ in range(5000))
    records = [Record(None, value.encode()) for value in values]
    logs.partition("events").segment(*map(batch_of, records))
    packed = sum(batch_of(*records[n : n + 1000], codec="zstd").size for n in range(0, 5000, 1000))
    assert topics(logs.write())["events"]["zstd_bytes"] == pytest.approx(packed, rel=0.15)


def test_damage_is_reported_and_the_rest_counted(logs):
    events = logs.partition("events")
    segment = events.segment(batch(2), batch(3), batch(4))
    events.segment(batch(1))
    path = logs.write()
    data = bytearray(segment.file().read_bytes())
    data[batch(2).size + 70] ^= 1
    segment.file().write_bytes(data)
    answer = ask("top", path, *NOW)
    assert answer["topics"][0]["records"] == 7
    assert [finding["code"] for finding in answer["findings"]] == ["bad-crc"]


def test_a_forgotten_topic_is_one_that_no_group_reads(tmp_path):
    cluster = Cluster(tmp_path, [1])
    for name, age_ms in (("forgotten", 30 * DAY), ("read", 30 * DAY), ("written", HOUR)):
        cluster.topic(name, [age_ms], config={"retention.ms": -1})
    cluster.commit("reader", "read", 10)
    found = topics(cluster.write())
    assert found["forgotten"]["readers"] == {"groups": [], "last_commit_ms": None, "is_read": False}
    assert found["read"]["readers"] == {"groups": ["reader"], "last_commit_ms": T0, "is_read": True}
    assert (found["written"]["is_quiet"], found["written"]["readers"]) == (False, None)


def full_cluster(tmp_path, **config):
    cluster = Cluster(tmp_path, [1])
    cluster.topic("events", [age * HOUR for age in range(20, 0, -1)], partitions=2, config=config)
    cluster.commit("slow", "events", 0)
    return cluster, cluster.disk_size(0.99)


def test_a_size_limit_that_fits_states_its_loss(tmp_path):
    cluster, disk_bytes = full_cluster(tmp_path)
    row = topics(cluster.path, "--disk-size", disk_bytes)["events"]
    limit, advice = row["retention_bytes"], row["advice"]
    segment_bytes = row["size_bytes"] // 40
    lost = (20 * segment_bytes - limit) // segment_bytes
    assert 0.5 * disk_bytes < 2 * (limit + segment_bytes) < 0.9 * disk_bytes
    assert f"It deletes {2 * 10 * lost} offsets" in advice["loss"]["summary"]
    assert advice["loss"]["victims"] == [{"group": "slow", "offsets": 10 * lost}]
    assert "| segments confirm --id" in advice["command"]
    assert f"retention.bytes={limit}" in advice["command"]
    assert topics(cluster.path, "--disk-size", 3 * disk_bytes)["events"]["advice"] is None
    narrowed = topics(cluster.path, "--disk-size", disk_bytes, "--topic", "events")
    assert narrowed["events"]["advice"] is None  # the growth of the other topics is not known


def test_no_size_limit_for_a_compacted_topic(tmp_path):
    cluster, disk_bytes = full_cluster(tmp_path, **{"cleanup.policy": "compact,delete"})
    assert topics(cluster.path, "--disk-size", disk_bytes)["events"]["advice"] is None


def test_keys_stay_out_of_what_is_shared(logs, tmp_path_factory):
    secret = b'{"properties":{"password":"hunter2"}}'
    logs.partition("events").segment(batch(9, key=b"connector-ann", value=secret, headers=[("x-ann", b"1")]))
    path, capture = logs.write(), tmp_path_factory.mktemp("out") / "capture.zip"
    shown = screen(path, "--all") + json.dumps(topics(path))
    assert "connector-ann" in shown
    assert "hunter2" not in shown
    for command in (["report", "-o", "-"], ["metrics"]):
        assert "-ann" not in run(*command, path, *NOW).stdout
    run("capture", path, "-o", capture)
    refusal = run("top", capture)
    assert refusal.exit_code == 2
    assert "a capture holds none" in refusal.stderr


def test_a_key_cannot_drive_the_terminal(logs):
    logs.partition("events").segment(batch(9, key=b"\x1b[2J", headers=[("\x1b]0;", b"1")]))
    assert "\x1b" not in screen(logs.write(), "--all")
