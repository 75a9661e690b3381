"""The four properties. Each function yields a sentence for every way in which its property does not hold."""

import inspect
import json
import traceback
from functools import partial
from types import SimpleNamespace

from tests import test_agreement
from tests.broker.drills.screen import alarms, describe, is_about
from tests.broker.drills.traffic import KEPT, MOVING, ORDERS
from tests.support.cli import run
from tests.support.statements import Statements

_DISK = "--disk-size", "1TiB"
CONDITIONS = {
    "summary": ("", _DISK),
    "groups": ("loss:1h lost expiry:1h partial", ()),
    "explain": ("held:1MiB leftovers:1GiB overdue", _DISK),
    "predict": ("loss:1h full:1h", _DISK),
    "replicas": ("behind diverged", ()),
}
_DELETION = "predict", "--topic", ORDERS, "--fail-on", "deletion:1h"
"""Other topics do lose segments within the hour."""


def silence(stage, lone_node, removed=()):
    """Healthy is silent: the first screen of one log dir with no option, and every `--fail-on` on them all.

    It is true, and no alarm, that the topics in `removed` have just been deleted or cut.
    """
    yield from quiet_screen([stage.log_dirs[lone_node], *_DISK], removed, moved_topics(stage))
    if stage.uses_zookeeper:
        log = "--broker-log", stage.brokers[lone_node].home / "server.log"
        yield from quiet_screen([stage.log_dirs[lone_node], *_DISK, *log], removed)
    questions = [[*_DELETION, *stage.inputs()]]
    for command, (own, options) in CONDITIONS.items():
        conditions = own.split() + ([] if removed else ["warning", "error"])
        flags = [word for condition in conditions for word in ("--fail-on", condition)]
        questions.append([command, *stage.inputs(), *options, *flags])
    for question in questions:
        result = run(*question, "--json")
        raised = _unexcused(result, removed)
        if result.exit_code or raised:
            yield f"{question[0]} exited with {result.exit_code}: {result.stderr.strip()} {describe(raised)}"


def moved_topics(stage):
    """Under ZooKeeper, one broker's files cannot tell a moved replica from a deleted topic. Its log can."""
    return [MOVING] if stage.uses_zookeeper else []


def quiet_screen(inputs, removed=(), moved=()):
    found = _unexcused(run("summary", *inputs, "--json"), removed)
    if raised := [f for f in found if f["code"] != "topic-deleted" or not any(is_about(f, t) for t in moved)]:
        yield f"the first screen of {inputs[0]} says {describe(raised)}"


def _unexcused(result, removed):
    findings = alarms(json.loads(result.stdout)["findings"]) if result.stdout else []
    return [
        finding
        for finding in findings
        if is_about(finding, MOVING) or not any(is_about(finding, topic) for topic in removed)
    ]


def candour(screen, *, failed=(), refused=(), lost=()):
    """Nothing is hidden: `screen` foretold the failed starts, and the topics' refusals and losses."""
    hidden = [
        *(f"broker {node} did not start" for node in failed if not screen.foretells_failed_start(node)),
        *(f"{topic} refused writes" for topic in refused if not screen.foretells_refusal(topic)),
        *(f"{topic} lost records" for topic in lost if not screen.foretells_loss(topic)),
    ]
    for outcome in hidden:
        start = screen.verification.get("will_start")
        yield f"{outcome}, after will_start={start} and only this: {describe(screen.alarms) or 'nothing'}"


def safety(lost, stated):
    """Advice is safe: of each topic's `lost` offsets, all were `stated`."""
    for topic, offsets in lost.items():
        if more := sorted(offsets - set(stated.get(topic, ()))):
            yield f"the advice cost {topic} {len(more)} offsets that it did not state, from {more[0]} on"


def _captures(said, deep):
    test_agreement.test_directories_and_their_captures(said, said.scratch, deep)


COMPARISONS = {
    **{
        name: test
        for name, test in vars(test_agreement).items()
        if name.startswith("test_") and list(inspect.signature(test).parameters) == ["said"]
    },
    "log starts": partial(test_agreement.test_the_bounds_of_each_log, field="log_start_offset"),
    "log ends": partial(test_agreement.test_the_bounds_of_each_log, field="log_end_offset"),
    "captures": partial(_captures, deep=False),
    "deep captures": partial(_captures, deep=True),
}


def agreement(folder, now_ms, states, injured, comparisons):
    """Commands agree about a snapshot: with the brokers' `states` about what exists, and with each other."""
    topics = {topic for topic, _ in states if topic.startswith(KEPT)}
    holders = {node for topic in topics for node in states[topic, 0].replicas}
    log_dirs = {node: folder / f"broker-{node}" for node in sorted(holders)}
    cluster = SimpleNamespace(path=folder, log_dirs=log_dirs, topics=topics, damaged_topics=set(injured))
    (scratch := folder.with_name(f"{folder.name}-output")).mkdir()
    said = Statements(cluster, scratch, now_ms)
    live = [row for row in said.json("ls")["partitions"] if row["state"] == "live"]
    listed = {(row["topic"], row["partition"], row["broker_id"]) for row in live}
    compared = {
        (row["topic"], row["partition"], copy["broker_id"])
        for row in said.json("replicas")["partitions"]
        for copy in row["copies"]
    }
    for (topic, number), state in states.items():
        for command, rows in ("ls", listed), ("replicas", compared):
            absent = [node for node in state.replicas if (topic, number, node) not in rows]
            if absent and topic not in injured:
                yield f"{command} leaves out {topic}-{number} on brokers {absent}"
    for name in comparisons:
        try:
            COMPARISONS[name](said)
        except (AssertionError, KeyError) as error:
            line = traceback.extract_tb(error.__traceback__)[-1].line
            yield f"{name} does not hold: {line} {' '.join(str(error).split())[:1500]}"
