"""`segments plan`."""

from collections import Counter
from collections.abc import Iterator

from logparse.analysis.plan import Plan, Plans, Step
from logparse.analysis.whatif import Victim
from logparse.broker.model import Inspection
from logparse.render import words
from logparse.render.data import Row, about
from logparse.render.screen import Column, Screen, figures, names
from logparse.render.whatif import losses
from logparse.units import counted

_WHAT = {
    "deleted": ".deleted files",
    "delete-dir": "-delete folder",
    "stray-dir": "-stray folder",
    "due": "already due",
    "uploaded": "local copies",
    "read": "read by all groups",
    "no-group": "no known reader",
    "unread": "unread data",
}


def step_row(step: Step) -> Row:
    return {
        **about(step.partition),
        "kind": step.kind,
        "bytes": step.size_bytes,
        "allocated_bytes": step.allocated_bytes,
        "offset": step.offset,
        "victims": [victim._asdict() for victim in step.victims],
        "command": step.command and " ".join(step.command),
    }


def step_rows(answer: Plans) -> Iterator[Row]:
    return (step_row(step) for plan in answer.plans for step in plan.steps)


def body(answer: Plans) -> Row:
    plans = [
        {
            "broker_id": plan.broker.id,
            "wanted_bytes": plan.wanted_bytes,
            "freed_bytes": plan.freed_bytes,
            "reached": plan.is_reached,
        }
        for plan in answer.plans
    ]
    reached = all(plan.is_reached for plan in answer.plans)
    return {
        "reached": reached,
        "coverage": answer.coverage._asdict(),
        "plans": plans,
        "steps": step_rows(answer),
    }


def _verdict(plan: Plan, answer: Plans) -> str:
    wanted, freed = words.size(plan.wanted_bytes), words.size(plan.freed_bytes)
    if not plan.is_reached:
        rest = "active segments, compacted or internal topics, indexes and metadata"
        text = f"{wanted} cannot be reached: at most {freed} can go. The rest is {rest}."
    else:
        text = f"{wanted} can be reached: {counted(len(plan.steps), 'step')} will free {freed}."
    hurt = Counter[str]()
    for step in plan.steps:
        hurt.update(dict(step.victims))
    if hurt:
        return f"{text} The cost: {losses([Victim(*entry) for entry in hurt.most_common()])}."
    if not any(step.offset is not None for step in plan.steps):
        return text
    if not answer.coverage.is_complete:
        return f"{text} Only {words.coverage(*answer.coverage)} were read, so unseen groups may lose data."
    if answer.has_share_groups:
        return f"{text} Share groups were not read, and may lose data."
    return f"{text} No group that commits to Kafka loses unread data."


def _purpose(number: int, step: Step, plan: Plan) -> str:
    if step.kind == "stray-dir" and plan.broker.is_running:
        return f"{number}. The broker holds these files open, so the space returns when it restarts:"
    if step.kind == "uploaded":
        return f"{number}. For the whole topic; only segments that have been uploaded go:"
    if step.offset is not None:
        return (
            f"{number}. Delete {step.partition.name} below offset {step.offset}, on every replica, for good:"
        )
    return f"{number}. With the broker stopped:"


def draw(screen: Screen, inspection: Inspection, answer: Plans) -> None:
    say, fixes = words.Words(inspection), []
    number = 0
    for plan in answer.plans:
        screen.gap()
        lead = f"{words.broker_name(plan.broker)}: " if say.has_many_brokers else ""
        is_harmful = not plan.is_reached or any(step.victims for step in plan.steps)
        screen.say(lead + _verdict(plan, answer), "red" if is_harmful else "bold")
        # Many partitions' worth of waiting is one line.
        waits = [step for step in plan.steps if not step.command]
        rows = []
        for kind in dict.fromkeys(step.kind for step in waits):
            alike = [step for step in waits if step.kind == kind]
            where = say.name(alike[0].partition) if len(alike) == 1 else counted(len(alike), "partition")
            hurt = sum(victim.offsets for step in alike for victim in step.victims)
            rows.append(
                [
                    "wait",
                    _WHAT[kind],
                    where,
                    words.size(sum(s.allocated_bytes for s in alike)),
                    _cost(hurt, alike),
                ]
            )
        for step in plan.steps:
            if step.command:
                number += 1
                fixes.append((_purpose(number, step, plan), step.command))
                hurt = sum(victim.offsets for victim in step.victims)
                rows.append(
                    [
                        str(number),
                        _WHAT[step.kind],
                        say.name(step.partition),
                        words.size(step.allocated_bytes),
                        _cost(hurt, [step]),
                    ]
                )
        shown = screen.cut(len(rows), 10)
        screen.gap()
        screen.table(
            [Column("STEP"), Column("WHAT"), names("WHERE"), figures("FREES"), names("UNREAD OFFSETS")],
            rows[:shown],
        )
        screen.more(len(rows) - shown, "step")
        if any(step.offset is not None or not step.command for step in plan.steps):
            screen.gap()
            delay = words.setting_value(plan.broker.config, "file.delete.delay.ms")
            period = words.setting_value(plan.broker.config, "log.retention.check.interval.ms")
            needs = (
                ""
                if plan.broker.is_running
                else "The broker does not seem to be running, and must be for this. "
            )
            screen.say(
                f"{needs}Space returns {delay} after the next retention check, which comes every {period}."
            )
    screen.gap()
    screen.say(f"Read {words.coverage(*answer.coverage)}.", "dim")
    screen.say(say.footer(), "dim")
    words.write_fixes(screen, fixes, most=3)


def _cost(offsets: int, steps: list[Step]) -> str:
    groups = list(dict.fromkeys(victim.group for step in steps for victim in step.victims))
    return (
        f"{offsets:,} ({groups[0] if len(groups) == 1 else counted(len(groups), 'group')})" if groups else "-"
    )
