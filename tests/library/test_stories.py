"""The search for records, and how results print."""

import dataclasses
from collections.abc import Mapping, Sequence

import logparse
from tests.support.encoder import T0, batch
from tests.support.logdir import HOUR, MINUTE


def test_find_records_tells_each_story(logs, events, offsets_file, tmp_path):
    events.append(batch(key=b"k", value=b"to ada", headers=[("trace", b"7")], timestamp=T0 + 2 * MINUTE))
    inspection = logparse.inspect(logs.write(), now=T0 + 3 * MINUTE)
    (tmp_path / "schemas").mkdir()
    (tmp_path / "schemas/1.avsc").write_text('"string"')
    found = logparse.find_records(
        inspection,
        key="k",
        grep="ada",
        headers={"trace": "7"},
        since_ms=T0,
        until_ms=T0 + HOUR,
        offsets=offsets_file,
        schemas=tmp_path / "schemas",
    )
    [story] = found.stories
    assert (story.topic, story.partition, story.offset, story.key) == ("events", 0, 15, b"k")
    assert (story.timestamp_ms, story.producer_id, story.transaction) == (T0 + 2 * MINUTE, None, None)
    assert story.replaced_by is None
    assert [(each.group, each.status, each.at_ms) for each in story.groups] == [("saved", "unread", None)]
    [copy] = story.copies
    assert (copy.path, copy.state, copy.cause) == (str(events.segments[-1].file()), "live", "retention")
    assert copy.removed_by_ms == found.gone_by_ms == T0 + 2 * MINUTE + HOUR + 1 + 6 * MINUTE
    assert (found.unseen, found.deleted, found.findings) == ([], [], [])


def iter_results(value, seen):
    """Everything with fields that can be reached through fields."""
    if id(value) in seen:
        return
    seen[id(value)] = value
    if dataclasses.is_dataclass(value) or hasattr(value, "_fields"):
        yield value
        names = getattr(value, "_fields", None) or [field.name for field in dataclasses.fields(value)]
        parts = [getattr(value, name) for name in names if name != "config_file"]  # that is private
    elif isinstance(value, Mapping | Sequence) and not isinstance(value, str | bytes | range | memoryview):
        parts = list(value.values() if isinstance(value, Mapping) else value)
    else:
        parts = []
    for part in parts:
        yield from iter_results(part, seen)


def test_every_result_has_a_short_repr(tutorial, failover):
    questions = (
        "summary",
        "predict",
        "explain",
        "capacity",
        "groups",
        "compaction",
        "replicas",
        "history",
        "top",
    )
    results = [getattr(logparse, name)(each) for name in questions for each in (tutorial, failover)]
    results += tutorial, logparse.plan(tutorial, 1), logparse.find_records(tutorial, grep="amount")
    results += next(logparse.iter_messages(tutorial, [])), next(logparse.iter_batches(tutorial, []))
    reached = list(iter_results(results, {}))
    assert {"Position", "Kept", "Step", "Story"} <= {type(each).__name__ for each in reached}
    assert {type(each).__name__ for each in reached if len(repr(each)) > 200} == set()
    [position] = logparse.groups(tutorial, names="g-latest").positions
    assert repr(position).startswith(
        "Position(group='g-latest', topic='payments', partition=0, committed_offset=4,"
        " replica=<Partition 'payments-0'>"
    )
