"""Inputs are read once, views read nothing, and an answer says when the files cannot give it."""

import os

import pytest

from logparse.answers import Answers
from logparse.broker.load import Loader
from logparse.broker.request import Request
from logparse.features.compaction import text as compaction_text
from logparse.features.explain import rows as explain_rows
from logparse.features.explain import text as explain_text
from logparse.features.groups import text as groups_text
from logparse.features.ls import text as ls_text
from logparse.features.plan import text as plan_text
from logparse.features.plan.goals import PlanOptions
from logparse.features.predict import text as predict_text
from logparse.features.timeline.text import draw_timeline
from logparse.logdir.evidence import NotAvailable
from logparse.output.phrases import Phrases
from logparse.output.screen import Screen
from logparse.sources.host import Host
from logparse.sources.local import LocalDisk
from tests.support import FIXTURES
from tests.support.cli import run
from tests.support.encoder import T0


class CountingDisk(LocalDisk):
    uses = 0

    def __getattribute__(self, name):
        if name in ("listing", "stat", "open", "read_end", "describe", "volume"):
            self.uses += 1
        return super().__getattribute__(name)


def test_offsets_from_a_pipe_serve_both_the_timeline_and_the_condition():
    reading, writing = os.pipe()
    os.write(writing, (FIXTURES / "tutorial/kafka-consumer-groups.txt").read_bytes())
    os.close(writing)
    options = "--timeline", "--fail-on", "loss:1h", "--offsets", f"/dev/fd/{reading}"
    result = run("predict", FIXTURES / "tutorial/snapshot.tar.gz", *options)
    os.close(reading)
    assert result.exit_code == 1, result.stderr
    assert "has lost 6" in result.stdout


@pytest.mark.parametrize("topics", [(), ("events",)])
def test_views_read_nothing(unpacked, topics):
    disk = CountingDisk()
    request = Request([str(unpacked("tutorial"))], topics, now="capture", host=Host(disk=disk))
    answers = Answers(inspection := Loader(request).load())
    forecast, estimates, groups, lanes = answers.forecast, answers.estimates, answers.groups, answers.lanes
    explanation, advice, cleanings, plans = (
        answers.explanation,
        answers.disk_advice,
        answers.cleanings,
        answers.plans(PlanOptions(1 << 30)),
    )
    capacity, next_rolls = answers.capacity, answers.next_rolls
    uses, say = disk.uses, Phrases(inspection, wants_detail=True, show_all=True)

    views = [
        ls_text.draw(say, by_segment=True, order="name"),
        ls_text.draw(say, by_segment=False, order="size"),
        predict_text.draw(say, forecast, estimates, next_rolls),
        draw_timeline(say, forecast, estimates, lanes, groups),
        explain_text.draw(say, explanation, advice, capacity),
        groups_text.draw(say, groups, answers.group_advice, "risk", by_partition=True),
        groups_text.draw(say, groups, answers.group_advice, "lag", by_partition=False),
        compaction_text.draw(say, cleanings, {}),
        plan_text.draw(say, plans),
    ]
    assert all(Screen(80, show_all=True).render(view) for view in views)
    assert list(explain_rows.body(explanation, advice)["partitions"])
    assert uses > 0
    assert disk.uses == uses


@pytest.mark.parametrize(
    ("question", "exit_code"),
    [
        (["predict", "--timeline"], 0),
        (["explain"], 0),
        (["plan", "--free", "1GiB"], 0),
        (["explain", "--offset", 1], 2),
        (["dump"], 2),
        (["verify"], 2),
    ],
)
def test_only_a_question_about_records_needs_a_source_that_has_them(logs, orders, question, exit_code):
    disk = LocalDisk()
    disk.has_payloads = False
    result = run(*question, logs.path, "--now", T0, host=Host(disk=disk))
    assert (result.exit_code, "needs records" in result.stderr) == (exit_code, exit_code == 2)


def test_a_failed_read_is_not_a_missing_timestamp(logs, orders):
    [partition] = Loader(Request([str(logs.path)], ["orders"])).load().partitions
    first, second = partition.segments
    orders.segments[1].file().unlink()
    assert partition.evidence.first_timestamp_ms(first) == T0
    assert isinstance(partition.evidence.first_timestamp_ms(second), NotAvailable)
