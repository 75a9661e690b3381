"""What holds for every screen: names are whole, and a pipe gets everything."""

import os
import pty
import re
import subprocess
from contextlib import suppress

import pytest

from logparse.output.blocks import Column, Table, figures, names
from logparse.output.screen import Screen
from tests.support import FIXTURES
from tests.support.cli import run
from tests.support.encoder import T0, batch
from tests.support.logdir import HOUR, MINUTE
from tests.support.product import SEGMENTS, output_of

TOPICS = [f"eu-west.checkout.payment-{kind}.version-2.avro-compacted" for kind in ("request", "response")]
GROUP = "eu-west.checkout.fraud-detection.streams-application.blue"
QUESTIONS = ["ls", "predict", "predict --timeline", "explain", "groups", "plan --free 1GiB", "compaction"]


def test_a_long_name_gets_a_line_to_itself():
    screen = Screen(width=30)
    rows = [["short", 1, "ok"], ["a-name-that-is-far-too-long", 20, "bad"]]
    text = screen.render([Table([names("TOPIC"), *figures("SIZE"), Column("STATE")], rows)])
    assert text.splitlines() == [
        "TOPIC              SIZE  STATE",
        "short                 1  ok",
        "a-name-that-is-far-too-long",
        "                     20  bad",
    ]


@pytest.mark.parametrize(
    ("options", "row"),
    [
        ({"width": 34}, "billing        2  payment-requests"),
        ({"width": 33}, "billing        2"),
        ({"width": 15}, "billing"),
        ({"width": 15, "show_all": True}, "billing        2  payment-requests"),
    ],
)
def test_optional_columns_give_way_to_names(options, row):
    screen = Screen(**options)
    columns = [
        names("GROUP"),
        Column("MEMBERS", "figure", is_optional=True),
        Column("TOPICS", is_optional=True),
    ]
    text = screen.render([Table(columns, [["billing", 2, "payment-requests"]])])
    assert text.splitlines()[1:] == [row]


def test_in_a_pipe_a_row_is_one_line():
    screen = Screen(width=30, show_all=True)
    text = screen.render([Table([names("TOPIC"), *figures("SIZE")], [["a-name-that-is-far-too-long", 20]])])
    assert text.splitlines()[1:] == ["a-name-that-is-far-too-long    20"]


@pytest.mark.parametrize("question", [*QUESTIONS, "groups --partition 0"])
def test_names_are_whole_on_a_narrow_terminal(logs, question):
    for topic in TOPICS:
        partition = logs.partition(topic, config={"retention.ms": HOUR, "cleanup.policy": "compact,delete"})
        for _ in range(3):
            partition.segment(batch(5, timestamp=T0 - MINUTE))
        logs.commit(f"{GROUP}.{len(topic)}", topic, 0, 1)
    text = run(*question.split(), logs.write(), "--now", T0, env={"COLUMNS": "70"}).stdout
    assert TOPICS[0] in text
    assert text.count("eu-west.") == sum(map(text.count, [*TOPICS, GROUP]))
    assert [line for line in text.splitlines() if "…" in line[1:]] == []


@pytest.mark.parametrize("question", [*QUESTIONS, "history", "replicas", "verify", "dump --topic payloads"])
def test_nothing_is_cut_in_a_pipe(unpacked, question):
    result = run(*question.split(), unpacked("kafka-4.3-edges"), "--now", "capture", piped=True)
    assert result.stdout
    assert "…" not in result.stdout + result.stderr


def test_a_sentence_names_everything_in_a_pipe(cluster):
    topics = [f"topic-{number}" for number in range(6)]
    for topic in topics:
        for copy in cluster.topic(topic, [HOUR], leader=-1):
            copy.log_start = 4
        cluster.commit(f"reader-of-{topic}", topic, 1)
    cluster.write()
    for command in ("groups", "replicas", "history"):
        piped, shown = (run(command, cluster.path, "--now", T0, piped=piped) for piped in (True, False))
        assert re.search(r"\w\sand\s\d\smore", shown.stdout)
        assert not re.search(r"\d\s+more", piped.stdout)


def test_a_real_terminal_gets_one_screen_and_a_real_pipe_gets_every_row():
    archive = FIXTURES / "kafka-4.3-edges/snapshot.tar.gz"
    reader, terminal = pty.openpty()
    shown = b""
    with subprocess.Popen([SEGMENTS, "predict", archive], stdout=terminal, stderr=terminal):
        os.close(terminal)
        with suppress(OSError):  # Linux reports the end of a terminal's output as an error
            while block := os.read(reader, 4096):
                shown += block
    os.close(reader)
    assert "… and" in shown.decode()
    assert len(shown.splitlines()) <= 24 < 100 < len(output_of("predict", archive).splitlines())
