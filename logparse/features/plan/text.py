"""Draws the answer of `segments plan`. Every step is shown, however many there are."""

from collections.abc import Iterator
from itertools import chain, groupby
from typing import assert_never

from logparse.advice import actions
from logparse.features.groups.text import describe_coverage
from logparse.features.plan.offers import Offer
from logparse.features.plan.planner import Plan, Plans
from logparse.features.plan.steps import Step, StepKind
from logparse.features.plan.tasks import Task, as_batches
from logparse.features.plan.worth import LastResort
from logparse.features.whatif.text import losses
from logparse.findings.codes import Code
from logparse.output import phrases
from logparse.output.advice import Fix, draw_fix, draw_fixes
from logparse.output.blocks import GAP, Block, Blocks, Column, Paragraph, Table, figures, names
from logparse.rules.retention import policy_of
from logparse.units import DAY, LAST_DATE_MS, counted, format_duration, listing


def _label(kind: StepKind) -> str:
    match kind:
        case "deleted":
            return ".deleted files"
        case "delete-dir":
            return "-delete folder"
        case "stray-dir":
            return "-stray folder"
        case "due":
            return "already due"
        case "uploaded":
            return "local copies"
        case "indexes":
            return "index padding"
        case "move":
            return "move"
        case "read":
            return "read data"
        case "no-group":
            return "no known reader"
        case "unread":
            return "unread data"
        case _:
            assert_never(kind)


def _caution(reason: LastResort, topics: str) -> str:
    match reason:
        case "kept-for-ever":
            return f"The data of {topics} may be meant to stay for ever."
        case "compacted":
            return f"Compaction keeps the current value of each key in {topics}, and some would be lost."
        case "no-known-reader":
            return f"No known group reads {topics}, but having no reader is not having no value."
        case _:
            assert_never(reason)


def _verdict(plan: Plan, answer: Plans) -> Iterator[str]:
    if any(partition.config.is_supposed for partition in plan.broker.partitions):
        yield "What if:"
    wanted, freed = phrases.size(plan.wanted_bytes), phrases.size(plan.freed_bytes)
    share = answer.options.free_share
    if not plan.wanted_bytes:
        yield "No space was asked for." if share is None else f"At least {share:.0%} is free already."
        if plan.steps:
            yield f"The steps for other brokers free {freed} here."
        return
    if share is not None:
        wanted = f"To have {share:.0%} free, {wanted} must go. That"
    is_waiting = not plan.broker.is_running and any(step.needs_broker for step in plan.steps)
    is_here = all(log_dir.is_local for log_dir in plan.broker.log_dirs)  # or no file can be removed by hand
    if plan.is_reached:
        needs_start = is_waiting and is_here and plan.freed_without_broker_bytes < plan.wanted_bytes
        condition = " only after the broker starts" if needs_start else ""
        yield f"{wanted} can be freed{condition}: this plan frees {freed}."
    else:
        yield f"{wanted} cannot be freed: this plan frees only {freed}."
        if plan.withheld:
            size = phrases.size(plan.withheld_bytes)
            yield f"Another {size} is left out, because the files do not show that freeing it is safe."
    if is_waiting and not is_here:
        yield "The broker seems to be down. Run `plan` on its machine to see what can be freed without it."
    elif is_waiting:
        size = phrases.size(plan.freed_without_broker_bytes)
        yield f"The broker seems to be down, and {size} can be freed without it."


def _consequences(say: phrases.Phrases, answer: Plans, steps: list[Step]) -> Iterator[str]:
    if answer.victims:
        yield f"With this plan, {losses(say, answer.victims)}."
    if any(step.action and step.log_start_offset_after for step in steps):
        if answer.unseen:
            yield from answer.unseen
        elif not answer.victims:
            yield "No group that commits to Kafka loses unread data."
    if answer.offers:
        size = phrases.size(sum(offer.most_bytes for offer in answer.offers))
        yield f"Up to {size} that is not counted can go without a loss: try that first, and then plan again."
    if any(step.partition.config.uploads and step.needs_broker for step in steps):
        yield "Of tiered topics, only segments that are known to be uploaded are counted."
    if not answer.is_reached:
        if answer.options.protect or answer.options.keep_ms:
            yield "The plan leaves out what --protect and --keep spare."
        yield "`segments explain` shows what else uses the disk."


def _row(say: phrases.Phrases, number: int, copies: list[Step], now_ms: int) -> list[str]:
    step, what = copies[0], _label(copies[0].kind)
    if isinstance(step.action, actions.MoveReplica):
        is_within_broker = step.action.to_broker == step.action.from_broker
        what = "move to other disk" if is_within_broker else f"move to broker {step.action.to_broker}"
    age = ""
    if step.newest_lost_ms is not None:
        age_ms = now_ms - step.newest_lost_ms
        age = f"{format_duration(age_ms)} old" if age_ms >= 0 else "in the future"
    unread = sum(victim.offsets for victim in step.victims)
    return [
        f"{number}{'!' if step.last_resorts else ''}",
        what if step.action else f"wait: {what}",
        say.name_copies(sorted((copy.partition for copy in copies), key=lambda p: p.broker_id or 0)),
        phrases.size(sum(copy.allocated_bytes for copy in copies)),
        age,
        f"{unread:,}" if unread else "",
    ]


def _last_resorts(steps: list[Step]) -> Iterator[str]:
    topics: dict[LastResort, dict[str, None]] = {}
    for step in steps:
        for reason in step.last_resorts:
            topics.setdefault(reason, {})[step.partition.topic] = None
    if topics:
        yield "! This data is taken last, because nothing else is enough."
        yield from (_caution(reason, listing(list(names))) for reason, names in topics.items())
        yield "To spare a topic, add --protect TOPIC."


def _expiring(tasks: list[Task], now_ms: int) -> Iterator[str]:
    left_ms = {}
    for number, task in enumerate(tasks, start=1):
        dates = [step.expires_at_ms or LAST_DATE_MS for step in task.steps]
        if task.advice and now_ms < max(dates) <= now_ms + DAY:
            left_ms[number] = max(dates) - now_ms
    if left_ms:
        within = format_duration(max(left_ms.values()))
        yield f"The data of {_numbers(list(left_ms)).lower()} expires within {within} anyway."


def _timing(say: phrases.Phrases, steps: list[Step], check_ms: int | None) -> Iterator[str]:
    waiting = [step for step in steps if step.needs_broker]
    if policies := [policy_of(step.partition.config) for step in steps if step.waits_for_check]:
        delay = format_duration(max(policy.delete_delay_ms for policy in policies))
        period = format_duration(max(policy.period_ms for policy in policies))
        yield f"The space is freed within {delay} of the next retention check (one every {period})."
        if check_ms:
            yield f"That is {say.at_check(check_ms)}."
    if any(step.kind == "indexes" for step in steps):
        yield "Index padding is freed only when the broker restarts, or when each segment rolls."
    if any(step.kind == "move" for step in steps):
        yield "A move frees its space only after the copy is complete."
        if not all(broker.metadata and broker.metadata.racks for broker in say.inspection.brokers):
            yield "These files do not show racks, so check that it leaves the replicas on as many."
    if waiting and waiting[0].partition.evidence.is_local:
        yield "That needs a running broker. If the broker cannot start, add --stopped."
    elif waiting and any(broker.liveness.state == "unknown" for broker in say.inspection.brokers):
        yield "That needs a running broker, which a copy does not show."


def _numbers(numbers: list[int]) -> str:
    if len(numbers) == 1:
        return f"Step {numbers[0]}"
    parts: list[str] = []
    for _, pairs in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        run = [str(number) for _, number in pairs]
        parts += [f"{run[0]} to {run[-1]}"] if len(run) > 2 else run
    return f"Steps {listing(parts)}"


def _purpose(say: phrases.Phrases, steps: list[Step], running: set[int | None]) -> str:
    first, where = steps[0], say.where([step.partition for step in steps])
    goal = f"To free {phrases.size(sum(step.allocated_bytes for step in steps))} in {where}"
    if first.kind == "stray-dir" and first.partition.broker_id in running and not first.is_withheld:
        return f"{goal} at the broker's next restart"  # the broker holds these files open
    if first.kind == "move" and first.is_withheld:
        return f"{goal} by a move"
    if first.kind == "move":
        return f"{goal} without any loss, move {counted(len(steps), 'replica')}"
    return goal


def _draw_offers(say: phrases.Phrases, answer: Plans) -> Blocks:
    """Every move is shown, because it is certain to free its bytes."""

    def fix_for(offer: Offer) -> Fix:
        size, where = phrases.size(offer.most_bytes), say.where(offer.partitions)
        goal = (
            f"{size} in {where} by a move"
            if offer.kind == "move"
            else f"up to {size} in {where} by compaction"
        )
        return Fix(f"Try this first. To free {goal}", offer.advice)

    moves = sum(offer.kind == "move" for offer in answer.offers)
    in_order = sorted(answer.offers, key=lambda offer: offer.kind != "move")
    yield from draw_fixes(say, list(map(fix_for, in_order)), moves + 1)


def _draw_commands(say: phrases.Phrases, answer: Plans) -> Blocks:
    yield from _draw_offers(say, answer)
    running = {plan.broker.id for plan in answer.plans if plan.broker.is_running}
    for numbers, advice in as_batches(answer.tasks):
        steps = [step for number in numbers for step in answer.tasks[number - 1].steps]
        yield from draw_fix(Fix(f"{_numbers(numbers)}. {_purpose(say, steps, running)}", advice))
    unreached = (plan for plan in answer.plans if not plan.is_reached or say.wants_detail)
    offered = {p.path for offer in answer.offers if offer.kind == "move" for p in offer.partitions}
    withheld = (
        s for plan in unreached for s in plan.withheld if s.kind != "move" or s.partition.path not in offered
    )
    yield from draw_fixes(
        say, [Fix(_purpose(say, [step], running), step.advice) for step in withheld if step.advice]
    )


def _table(say: phrases.Phrases, tasks: list[Task], now_ms: int) -> Block:
    return Table(
        [Column("STEP"), Column("WHAT"), names("WHERE"), *figures("FREES", "NEWEST LOST", "UNREAD")],
        [
            _row(say, number, copies, now_ms)
            for number, task in enumerate(tasks, 1)
            for copies in task.partitions
        ],
    )


def draw(say: phrases.Phrases, answer: Plans) -> Blocks:
    steps = [step for task in answer.tasks for step in task.steps]
    for finding in answer.findings:
        if finding.code == Code.PROTECTS_NOTHING:
            yield Paragraph(finding.message, "bad")
        elif finding.code == Code.FILLS_FIRST:
            yield Paragraph(
                f"{say.name_log_dir(finding.file or '')}: {finding.message} {finding.advice}", "bad"
            )
    verdicts: dict[str, list[Plan]] = {}
    for plan in answer.plans:
        if (
            plan.wanted_bytes
            or plan.steps
            or not answer.options.broker_ids
            or plan.broker.id in answer.options.broker_ids
        ):
            text = " ".join(_verdict(plan, answer)) + phrases.assumed(plan.settled_by)
            verdicts.setdefault(text, []).append(plan)
    for text, alike in verdicts.items():
        for plans in [[plan] for plan in alike] if say.show_all else [alike]:
            lead = f"{phrases.each_broker([plan.broker for plan in plans])}: " if say.has_many_brokers else ""
            yield Paragraph(lead + text, "strong" if plans[0].is_reached else "bad")
    yield Paragraph(" ".join(_consequences(say, answer, steps)), "bad" if answer.victims else "")
    yield _table(say, answer.tasks, say.inspection.now_ms)
    timing = chain(_expiring(answer.tasks, say.inspection.now_ms), _timing(say, steps, answer.next_check_ms))
    yield from (GAP, Paragraph(" ".join(_last_resorts(steps)), "warning"))
    yield from (GAP, Paragraph(" ".join(timing)), GAP)
    yield Paragraph(f"{describe_coverage(answer.coverage, answer.share_coverage)}.", "note")
    yield Paragraph(say.footer(), "note")
    yield from _draw_commands(say, answer)
