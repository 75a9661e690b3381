"""`segments report`, as markup. tests/tools/test_report_in_browser.py runs it."""

import json
from html.parser import HTMLParser

import pytest

from tests.support import FIXTURES
from tests.support.cli import run
from tests.support.encoder import T0, batch
from tests.support.logdir import DAY, HOUR, MINUTE, LogDir

RECORDINGS = sorted(FIXTURES.glob("*/snapshot.tar.gz"))


class Page(HTMLParser):
    """`texts` are by the id of the section or script that they are in."""

    def __init__(self, source):
        super().__init__()
        self.source, self.elements, self.texts, self._part = source, [], {}, None
        self.feed(source)
        self.lanes = {lane["name"]: lane for lane in json.loads(self.texts["data"])["lanes"]}

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))
        if tag in ("section", "script", "main", "footer"):
            self._part = dict(attrs).get("id", tag)

    def handle_data(self, data):
        self.texts[self._part] = self.texts.get(self._part, "") + data.replace("\xa0", " ") + " "

    def find(self, tag, css_class=None):
        return [a for name, a in self.elements if name == tag and css_class in (None, a.get("class"))]


def report(*args, now=T0):
    result = run("report", *args, "--now", now, "-o", "-")
    assert result.exit_code == 0, result.stderr
    return Page(result.stdout)


def add(logs, topic, minutes_ago, **options):
    partition = logs.partition(topic, **{"config": {"retention.ms": HOUR}, **options})
    for minutes in minutes_ago:
        partition.segment(batch(10, timestamp=T0 - minutes * MINUTE), mtime=min(T0, T0 - minutes * MINUTE))
    return partition


def test_leads_with_the_verdicts(logs, tmp_path):
    add(logs, "events", [40, 10], log_start=4)
    add(logs, "wild", [-600, 200, 10])
    logs.commit("billing", "events", 0, 1)
    result = run("report", logs.write(), "--now", T0, "-o", tmp_path / "report.html")
    texts = Page((tmp_path / "report.html").read_text("utf-8")).texts
    assert (result.exit_code, result.stdout) == (0, "")
    assert "Next deletion: retention.ms=1h deletes segment 0 of events-0" in texts["main"]
    assert "has expired but cannot be deleted, in wild-0" in texts["main"]
    assert "billing has lost 3 offsets" in texts["main"]
    assert "billing events-0 1 3 16 20m lost unread data goes in 20m" in texts["groups"]
    assert "expired but held" in texts["disk"]
    assert "--reset-offsets" in texts["commands"]
    assert "2023-11-14 22:13:20 UTC (--now)" in texts["assumptions"]


def test_a_timeline_has_each_segment_in_its_zone(logs):
    add(logs, "calm", [10])
    add(logs, "wild", [300, -(10**10), 200, 30, 10])
    page = report(logs.write())
    assert list(page.lanes) == ["wild-0", "calm-0"]
    assert [(bar[0], int(bar[2]), bar[4], bar[5]) for bar in page.lanes["wild-0"]["bars"]] == [
        ("due", 0, "0", "9"),
        ("blocker", 2, "10", "19"),
        ("held", 0, "20", "29"),
        ("closed", 1, "30", "39"),
        ("active", 1, "40", "49"),
    ]


def test_crowded_segments_are_drawn_together(logs):
    events = logs.partition("events", config={"retention.ms": HOUR})
    for seconds in range(3000, 0, -5):
        events.segment(batch(timestamp=T0 - seconds * 1000))
    bars = report(logs.write()).lanes["events-0"]["bars"]
    assert len(bars) < 70
    assert sum(bar[3] for bar in bars) == 600
    assert sum(bar[6] for bar in bars) == sum(segment.size for segment in events.segments)


def test_the_projection_labels_its_estimate(logs):
    size = add(logs, "busy", [3, 2, 1, 0], config={"retention.ms": -1}).segments[0].size
    used = sum(512 * path.stat().st_blocks for path in logs.write().rglob("*") if path.is_file())
    page = report(logs.path, "--disk-size", used + size * (5 * 24 * 60 + 30))
    assert "At the recent write rate, logs will be full in 5d" in page.texts["main"]
    assert "Estimate, at the recent write rate" in page.texts["projection"]
    [line] = page.find("line", "capacity")
    [dot] = [circle for circle in page.find("circle") if "event" not in circle["class"]]
    points = [tuple(map(float, p.split(","))) for p in page.find("polyline", "estimate")[0]["points"].split()]
    crossing = next(x for x, y in points if y <= float(line["y1"]))
    assert crossing == pytest.approx(float(dot["cx"]), abs=10)


def test_an_idle_broker_has_no_estimate(logs):
    size = add(logs, "idle", [50, 30]).segments[0].size
    page = report(logs.write())
    sizes = [probe["data-tip"].split(": ")[-1] for probe in page.find("rect", "probe")]
    assert list(dict.fromkeys(sizes)) == [f"{2 * size}\xa0B", f"{size}\xa0B", "0\xa0B"]
    assert not page.find("polyline", "estimate")


def test_says_what_it_assumed_and_did_not_see(tmp_path):
    logs = LogDir(tmp_path, kraft=False)
    add(logs, "events", [10])
    logs.commit("billing", "events", 0, 10)
    texts = report(logs.write()).texts
    assert "a loss is still possible" in texts["main"]
    assert (
        "1 of 50 partitions of __consumer_offsets were read, so groups on the others are not shown"
        in texts["assumptions"]
    )
    assert "Some retention settings are assumed. Give --topic-config." in texts["assumptions"]
    assert "partial-coverage" in texts["findings"]


def test_a_what_if_and_an_old_copy_are_announced(logs):
    add(logs, "events", [10])
    assert "What if: retention.ms=1m." in report(logs.write(), "--set", "retention.ms=1m").texts["main"]
    assert "--now capture" in report(logs.path, now=T0 + DAY).texts["main"]


def test_groups_from_an_offsets_file(logs, tmp_path):
    add(logs, "events", [40, 10])
    listing = tmp_path / "groups.txt"
    listing.write_text("GROUP TOPIC PARTITION CURRENT-OFFSET LOG-END-OFFSET LAG\nfar events 0 12 20 8\n")
    texts = report(logs.write(), "--offsets", listing).texts
    assert "far events-0 12 0 8 50m at risk unread data goes in 50m" in texts["groups"]


def test_long_tables_say_what_they_leave_out(logs):
    add(logs, "events", [10] * 520)
    assert "… and 20 more (3.5 KiB)" in report(logs.write()).texts["deletions"]
    assert report(logs.path, "--all").texts["deletions"].count("events-0") == 520


def test_a_common_finding_does_not_hide_a_rare_one(logs):
    for number in range(5):
        add(logs, f"t{number}", [10], config={"delete.retention.ms": 5})
    add(logs, "users", [10], config={"cleanup.policy": "compact", "retention.ms": 5})
    codes = [word for word in report(logs.write()).texts["findings"].split() if word.endswith("-ignored")]
    assert codes[:3] == ["delete-retention-ignored", "retention-ignored", "delete-retention-ignored"]


def test_each_broker_has_its_own_figures(tmp_path):
    for broker_id in (1, 2):
        add(logs := LogDir(tmp_path / str(broker_id), broker_id=broker_id), "events", [10])
        logs.partition(f"only-on-{broker_id}").segment(batch(1000 * broker_id))
        logs.write()
    page = report(tmp_path)
    assert "events-0@1,2" in page.lanes
    assert len(page.find("svg", "chart")) == len(page.find("svg", "share whole")) == 2


def test_holds_no_payloads(logs):
    for topic, policy in (("events", "delete"), ("users", "compact")):
        partition = logs.partition(topic, config={"cleanup.policy": policy})
        for stamp in (T0 + 400 * DAY, T0 - 30 * DAY, T0):
            partition.segment(
                batch(timestamp=stamp, key=b"SECRET", value=b"SECRET", headers=[("SECRET", b"SECRET")])
            )
    logs.commit("billing", "events", 0, 0, metadata="SECRET")
    source = report(logs.write(), "--deep").source
    assert "users-0" in source
    assert "SECRET" not in source


@pytest.mark.parametrize(
    "name", ["<script>alert(1)<", "<!--<script>", "\"'><img src=x>", "=1+1", "a\nb&amp;"]
)
def test_names_stay_text(tmp_path, name):
    def page_for(name, folder):
        logs = LogDir(tmp_path / folder / name)
        add(logs, "events", [40, 10], log_start=4)
        stray = add(logs, "copy", [10], state="stray")
        logs.commit(f"{name}</script>", "events", 0, 1)
        logs.write()
        stray.path.rename(logs.path / name)
        return report(logs.path)

    page, shown = page_for(name, "hostile"), name.replace("\n", "\\n")
    assert {tag for tag, _ in page.elements} == {tag for tag, _ in page_for("mild", "mild").elements}
    assert len(page.find("script")) == 2
    assert f"{shown}</script> has lost 3 offsets" in page.texts["main"]
    assert f" {shown} " in page.texts["disk"]
    assert page.lanes["events-0"]["groups"] == [f"{shown}</script>"]


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda path: path.parent.name)
def test_a_recording_refers_to_nothing_outside(recording):
    page = report(recording, now="capture")
    ids = {f"#{attributes.get('id')}" for _, attributes in page.elements}
    assert page.lanes
    assert {attributes["href"] for _, attributes in page.elements if "href" in attributes} <= ids
    assert not [text for text in ("src=", "url(", "@import", "://") if text in page.source]
    assert page.find("meta")[1]["content"].startswith("default-src 'none';")


def test_a_cluster_shows_its_replicas_and_its_history():
    page = report(*sorted(FIXTURES.glob("failover/*.tar.gz")), now="capture")
    for text in (
        "· 5 partitions ·",
        "diverged at 10",
        "@2 drops 8",
        "Topic drafts was deleted.",
        "--from-offset",
    ):
        assert text in page.source, text
    assert len(page.find("circle", "event held")) == 3
