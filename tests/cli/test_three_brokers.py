"""The screens of 250 partitions on three brokers, at 80 columns: what repeats is folded, and nothing else."""

import re

import pytest

from tests.support.cli import ask, run
from tests.support.encoder import T0, batch, metadata
from tests.support.logdir import DAY, HOUR, MINUTE, LogDir

BUSIEST = "eu-west.checkout.clickstream.version-2"
#: The bytes that each topic gets in a minute, and its retention.
WRITTEN = {
    BUSIEST: (60_000, HOUR),
    "audit": (600, 365 * DAY),
    **{f"topic-{number}": (1200 + 60 * number, DAY) for number in range(8)},
}
DISK = "--disk-size", "100MiB"


def write_brokers(folder, wide, change=lambda logs: None):
    for broker_id in (1, 2, 3):
        logs = LogDir(folder / f"b{broker_id}", broker_id=broker_id)
        for topic, (size, retention_ms) in WRITTEN.items():
            partition = logs.partition(topic, config={"retention.ms": retention_ms, "segment.bytes": 1 << 20})
            for at_ms in range(T0 - 3 * MINUTE, T0 + 1, MINUTE):
                partition.segment(batch(timestamp=at_ms, value=b"." * (size - 70)), mtime=at_ms)
        for index in range(wide):
            logs.partition("wide", index).segment(batch(timestamp=T0 - HOUR), mtime=T0 - HOUR)
        change(logs)
        logs.metadata += (
            metadata.partition(p.topic_id, p.index, replicas=[1, 2, 3]) for p in logs.partitions
        )
        logs.write()
    return folder


def more_on_the_second(logs):
    value = bytes(1 << 20 if logs.broker_id == 2 else 1)
    logs.partition("archive").segment(batch(timestamp=T0 - HOUR, value=value), mtime=T0 - HOUR)


def blocked(logs):
    partition = logs.partition("stuck", config={"retention.ms": HOUR})
    for stamp in (T0 + 400 * DAY, T0 - DAY, T0 - DAY, T0):
        partition.segment(batch(timestamp=stamp), mtime=min(stamp, T0))


@pytest.fixture(scope="module")
def equal(tmp_path_factory):
    return write_brokers(tmp_path_factory.mktemp("equal"), wide=240)


@pytest.fixture(scope="module")
def unequal(tmp_path_factory):
    return write_brokers(tmp_path_factory.mktemp("unequal"), wide=2, change=more_on_the_second)


def screen(folder, command, *args, **options):
    result = run(*command.split(), folder, "--now", T0, *args, env={"COLUMNS": "80"}, **options)
    assert result.stdout
    return (result.stdout + result.stderr).replace(str(folder), "PATH")


@pytest.mark.parametrize(
    ("command", "most_lines"),
    [
        ("explain", 40),
        ("explain --disk-size 100MiB", 40),
        ("explain --disk-size 4MiB", 40),
        ("explain --topic audit", 30),
        ("predict --set audit:retention.ms=1d --disk-size 100MiB", 26),
        ("plan --free 1KiB", 40),
        ("ls --topic audit", 24),
        ("ls --topic wide", 240 + 20),
    ],
)
def test_a_screen_fits(equal, command, most_lines):
    lines = screen(equal, command).splitlines()
    assert len(lines) <= most_lines
    assert [line for line in lines if len(line) > 80 and not line.endswith("\\")] == []  # a command's word


def test_the_lists_give_way_to_a_command(tmp_path):
    text = screen(write_brokers(tmp_path, wide=2, change=blocked), "explain", *DISK)
    assert len(text.splitlines()) <= 40
    assert "\nstuck-0@1,2,3: " in text
    assert "is too small" in text
    assert "To free" in text


def test_explain_fits_with_brokers_that_differ_and_shows_the_difference(unequal):
    text = screen(unequal, "explain", *DISK)
    assert len(text.splitlines()) <= 40
    assert re.search(r"^CLASS +EACH OF 1,3 +BROKER 2$", text, re.MULTILINE)
    assert re.search(r"^live +\d+ KiB +1\.\d MiB$", text, re.MULTILINE)


def test_the_topic_that_writes_most_comes_first_and_once(equal):
    table = screen(equal, "explain", *DISK).partition("\nTOPIC ")[2].partition("…")[0]
    assert table.splitlines()[1].startswith(BUSIEST)
    assert table.count(BUSIEST) == 1


def test_a_folded_topic_gets_the_retention_that_fits_every_broker(unequal):
    """Broker 2 has 1 MiB less room, which is 29 hours of `audit`."""
    args = "--set", "audit:retention.ms=1d", "--disk-size", "40MiB"
    longest = re.compile(r"^audit +@?(\d) .* (\w+)$", re.MULTILINE)
    by_broker = dict(longest.findall(screen(unequal, "predict", *args, "--all")))
    assert by_broker["1"] == by_broker["3"] != by_broker["2"]
    assert [value for _, value in longest.findall(screen(unequal, "predict", *args))] == [by_broker["2"]]


def test_the_worst_volume_is_described_and_the_others_are_counted(unequal):
    text = " ".join(screen(unequal, "explain", *DISK).split())
    assert text.count("The volume of") == 1
    assert "The volume of b2 on broker 2 (100 MiB) is too small" in text
    assert "Other volumes: 2 too small." in text


@pytest.mark.parametrize(("args", "piped"), [(["--all"], False), ([], True)])
def test_all_and_a_pipe_keep_every_broker(unequal, args, piped):
    text = screen(unequal, "explain", *DISK, *args, piped=piped)
    assert re.findall(r"(?m)^Broker (\d):", text) == ["1", "2", "3"]
    assert sorted(re.findall(r"(?m)^audit +(\d) ", text)) == ["1", "2", "3"]
    assert text.count("The volume of") == 3


def test_json_keeps_every_broker(unequal):
    topics = ask("explain", unequal, "--now", T0)["capacity"]["topics"]
    assert sorted(row["broker_id"] for row in topics if row["topic"] == "audit") == [1, 2, 3]


def test_equal_copies_are_described_once(unequal):
    assert re.findall(r"(?m)^audit-0@\S+:", screen(unequal, "explain --topic audit")) == ["audit-0@1,2,3:"]
    listing = screen(unequal, "ls --topic audit")
    assert (listing.count("audit-0@1,2,3"), listing.count("SEGMENT"), listing.count("SETTING")) == (1, 1, 1)
    assert screen(unequal, "plan --free 1KiB").startswith("Each of brokers 1, 2 and 3: ")


def test_a_copy_that_differs_keeps_its_own_segments_and_settings(tmp_path):
    def change(logs):
        is_odd = logs.broker_id == 3
        logs.partition("odd", config={"retention.ms": DAY if is_odd else HOUR}).segment(batch(3 + is_odd))

    text = screen(write_brokers(tmp_path, wide=0, change=change), "ls --topic odd")
    assert re.findall(r"(?m)^odd-0@([\d,]*\d)", text) == ["1,2", "3"]
    assert re.findall(r"(?m)^On (.*):$", text) == ["brokers 1 and 2", "broker 3"]


@pytest.mark.parametrize(
    ("args", "panels"),
    [([], ["Each of brokers 1 and 3", "Broker 2"]), (["--all"], ["Broker 1", "Broker 2", "Broker 3"])],
)
def test_equal_brokers_share_a_panel_and_a_chart_in_the_report(unequal, tmp_path, args, panels):
    page = tmp_path / "report.html"
    assert run("report", unequal, "--now", T0, *DISK, *args, "--output", page).exit_code == 0
    assert re.findall(r"<h3>([^<:]*rokers? \d[^<:]*): ", page.read_text()) == panels
    assert page.read_text().count("<figure>") == len(panels)


def test_a_small_leftover_on_one_broker_is_not_folded_away(tmp_path):
    folder = write_brokers(tmp_path / "brokers", wide=100)
    (folder / "b3/heap.hprof").write_text("small")
    run("report", folder, "--now", T0, "--output", tmp_path / "report.html")
    panels = re.findall(r"<h3>([^<:]*rokers? \d[^<:]*): ", (tmp_path / "report.html").read_text())
    assert panels == ["Each of brokers 1 and 2", "Broker 3"]
