"""`segments predict --timeline`."""

import pytest

from tests.support import FIXTURES
from tests.support.cli import run
from tests.support.encoder import T0, batch
from tests.support.logdir import DAY, HOUR, MINUTE

RECORDINGS = sorted(FIXTURES.glob("*/snapshot.tar.gz"))
YEAR_58000 = (58_000 - 1970) * 31_556_952_000 + DAY


def add(logs, topic, hours_ago, index=0, **options):
    """Segments of ten offsets, kept for ten hours."""
    partition = logs.partition(topic, index, **{"config": {"retention.ms": 10 * HOUR}, **options})
    for hours in hours_ago:
        stamp = YEAR_58000 if hours is None else T0 - hours * HOUR
        partition.segment(batch(10, timestamp=stamp), mtime=min(stamp, T0))
    return partition


def draw(logs, *args, columns=80):
    result = run("predict", logs.write(), "--timeline", "--now", T0, *args, env={"COLUMNS": str(columns)})
    assert result.exit_code == 0, result.stderr
    return result.stdout


def row(text, name):
    table = text[text.index("\nPARTITION") :]
    return next(line for line in table.splitlines() if line.startswith(f"{name} "))


def below(text, name, distance=1):
    lines = text.splitlines()
    return lines[lines.index(row(text, name)) + distance]


def zones(text, name):
    """Before the horizon, up to now, and in the future."""
    title, line = row(text, "PARTITION"), row(text, name)
    horizon, now = title.index("|"), title.rindex("|")
    return line[title.index("expired") : horizon], line[horizon + 1 : now], line[now + 1 : now + 4]


def test_leads_with_the_next_deletion(logs):
    add(logs, "events", [7, 1])
    assert draw(logs).startswith("Next deletion: retention.ms=10h deletes segment 0 of events-0")


def test_a_what_if_is_announced_and_drawn(logs):
    add(logs, "events", [7, 1])
    text = draw(logs, "--set", "retention.ms=2h")
    assert text.startswith("What if")
    assert "x" in zones(text, "events-0")[0]


def test_expired_segments_lie_before_the_horizon(logs):
    add(logs, "events", [12, 11, 5, 0])
    expired, retained, future = zones(draw(logs), "events-0")
    assert "x" in expired
    assert "x" not in retained
    assert retained.endswith(">")
    assert future == "   "


@pytest.mark.parametrize(("age_ms", "zone"), [(10 * HOUR, 1), (10 * HOUR + 1, 0)])
def test_the_horizon_divides_to_the_millisecond(logs, age_ms, zone):
    logs.partition("events", config={"retention.ms": 10 * HOUR}).segment(batch(timestamp=T0 - age_ms))
    drawn = zones(draw(logs), "events-0")
    assert [bool(part.strip()) for part in drawn] == [zone == 0, zone == 1, False]


def test_a_segment_ends_at_its_age(logs):
    add(logs, "events", [10, 5, 0])
    _, retained, _ = zones(draw(logs), "events-0")
    assert retained.index("]") == pytest.approx(len(retained) / 2, abs=1)


def test_a_stamp_in_year_58000_leaves_the_rest_in_place(logs):
    add(logs, "sound", [14, 12, 8, 6, 4, 2, 0])
    add(logs, "wild", [None, 14, 12, 8, 6, 4, 2, 0])
    text = draw(logs)
    expired, retained, future = zones(text, "wild-0")
    assert "#" in expired
    assert retained == zones(text, "sound-0")[1]
    assert retained.count("]") == 4
    assert future == "  !"
    assert "wild-0: offset 0 has the timestamp year 58,000" in text


def test_young_data_is_stretched(logs):
    add(logs, "events", [3, 2, 1, 0], config={"retention.ms": 365 * DAY})
    _, retained, _ = zones(draw(logs), "events-0")
    assert "//" in retained
    assert retained.count("]") == 2


def test_no_horizon_without_a_time_limit(logs):
    add(logs, "events", [900, 0], config={"retention.ms": -1})
    assert row(draw(logs), "events-0").count("|") == 1


def test_a_stuck_high_watermark_is_a_blocker(logs):
    add(logs, "events", [20, 17, 14, 12], high_watermark=15)
    text = draw(logs)
    assert "!" in zones(text, "events-0")[0]
    assert "the high watermark is stuck at 15" in text


def test_a_group_points_at_its_segment(logs):
    add(logs, "events", [9, 5, 0])
    logs.commit("billing", "events", 0, 20, timestamp=T0 - HOUR)
    text = draw(logs)
    assert below(text, "events-0").index("^") == row(text, "events-0").index("]")
    assert "billing loses data in 10h" in below(text, "events-0")


def test_the_worst_group_is_named_beside_its_own_caret(logs):
    add(logs, "events", [9, 5, 0], log_start=4)
    logs.commit("late", "events", 0, 1)
    logs.commit("prompt", "events", 0, 30)
    line = below(draw(logs), "events-0")
    assert "late has lost 3 (+1 more) ^" in line
    assert line.count("^") == 2
    assert "prompt is caught up" in below(draw(logs, "--all"), "events-0", 2)


def test_groups_from_an_offsets_file(logs, tmp_path):
    add(logs, "events", [9, 5, 0])
    listing = tmp_path / "groups.txt"
    listing.write_text("GROUP TOPIC PARTITION CURRENT-OFFSET LOG-END-OFFSET LAG\nfar events 0 12 30 18\n")
    assert "far loses data in 5h" in draw(logs, "--offsets", listing)


def test_an_estimate_is_marked(logs):
    events = logs.partition("events", config={"retention.bytes": 2000})
    for minutes in range(5, -1, -1):
        events.segment(batch(10, timestamp=T0 - minutes * MINUTE), mtime=T0 - minutes * MINUTE)
    text = draw(logs)
    assert row(text, "events-0").split()[-1].startswith("~")
    assert "~ estimate" in text


def test_worst_first_and_all_on_request(logs):
    for index in range(40):
        add(logs, "calm", [3, 0], index)
    add(logs, "soon", [9, 0])
    add(logs, "wild", [None, 20, 0])
    text = draw(logs)
    assert [below(text, "PARTITION", n).split()[0] for n in (1, 2, 3)] == ["wild-0", "soon-0", "calm-0"]
    assert f"… and {40 - text.count('calm-')} more partitions. Add --all to show them." in text
    assert draw(logs, "--all").count("\ncalm-") == 40


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda path: path.parent.name)
def test_a_recording_fits_one_screen(recording):
    result = run("predict", recording, "--timeline", env={"COLUMNS": "80"})
    lines = (result.stdout + result.stderr).splitlines()
    assert "|horizon" in result.stdout
    assert len(lines) < 24
    assert max(map(len, lines)) <= 80


@pytest.mark.parametrize("columns", [60, 80, 200])
def test_long_and_hostile_names_are_whole_and_on_a_line_of_their_own(logs, columns):
    topic = "t" * 200
    add(logs, topic, [12, 5, 0])
    logs.commit('\x1b[2J"a"\nb' + "g" * 200, topic, 0, 15)
    text = draw(logs, columns=columns)
    assert "\x1b" not in text
    too_wide = {line.strip() for line in text.splitlines() if len(line) > columns}
    assert too_wide == {f"{topic}-0", '\\x1b[2J"a"\\nb' + "g" * 200}


def test_empty_partitions_and_zero_retention(logs):
    logs.partition("empty")
    add(logs, "brief", [1, 0], config={"retention.ms": 0})
    logs.commit("idle", "empty", 0, 0)
    text = draw(logs)
    assert not "".join(zones(text, "empty-0")).strip()
    assert "x" in zones(text, "brief-0")[0]
    assert "idle is caught up" in text
