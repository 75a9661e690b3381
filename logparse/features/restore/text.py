"""Draws what `segments restore` would do, or has done."""

from logparse.broker.model import partition_name
from logparse.config.keys import LONG_MAX
from logparse.features.export.text import describe_gap
from logparse.features.restore.model import Filling, GroupMove, GroupStatus, Plan, Restoration
from logparse.output import phrases
from logparse.output.advice import Fix, draw_fix, draw_fixes
from logparse.output.blocks import GAP, Block, Blocks, Column, Paragraph, Table, figures, names, some
from logparse.records.currency import said_once
from logparse.rules.retention import BY_TIME
from logparse.units import counted, format_duration, format_size, listing

_MOST_ROWS, _MOST_GAPS, _MOST_COMMANDS = 12, 10, 3
_STATUSES: dict[GroupStatus, str] = {
    "to-move": "will be moved",
    "moved": "moved",
    "in-place": "in place",
    "has-members": "not moved: has members",
    "has-commits": "not moved: has commits there",
}


def draw(say: phrases.Phrases, result: Restoration) -> Blocks:
    plan = result.plan
    yield _verdict(result)
    yield from (Paragraph(obstacle, "bad") for obstacle in plan.obstacles)
    if plan.state == "taken":
        return
    if not plan.obstacles:
        yield GAP
        yield from _draw_topic(plan)
        yield _partitions(plan)
        yield _groups(plan)
    yield GAP
    yield from _draw_missing(say, result)
    yield from (Paragraph(remark, "warning", hangs=True) for remark in plan.remarks)
    if not plan.obstacles:
        yield from _draw_commands(say, result) if plan.state == "finished" else _draw_next_step(say, plan)


def _verdict(result: Restoration) -> Block:
    plan, source = result.plan, result.plan.source
    records, name = counted(plan.records, "record"), plan.target.name
    origin = f"{source.topic}" if source.is_current else f"the deleted {source.topic} ({source.incarnation})"
    if plan.obstacles:
        return Paragraph(f"Cannot restore {records} of {origin}. No record was written.", "bad")
    if plan.state != "finished":
        text = f"Would restore {records} of {origin} into {name}. Nothing was changed."
        text += f" An earlier run has written {plan.present:,} of them." if plan.present else ""
    elif result.written:
        earlier = plan.records - result.written
        text = f"Restored {records} of {origin} into {name}, and read them back: they are the same."
        text += f" An earlier run had written {earlier:,} of them." if earlier else ""
    else:
        text = f"An earlier run has restored these {records} into {name}, and they were read back."
    if not result.is_complete:
        gaps = (gap for filling in plan.fillings for gap in filling.survey.gaps)
        is_certain = plan.absent_partitions or any(gap.cause in ("lost", "remote") for gap in gaps)
        verb = "lack" if is_certain else "may lack"
        return Paragraph(f"{text} The PATHs {verb} records that should be there.", "bad")
    return Paragraph(text, "strong")


def _spelled(key: str, value: str | None) -> str:
    if value is None:
        return f"the broker's {key}"
    if value in ("-1", str(LONG_MAX)):
        return f"{key}=unlimited"
    if value.isdecimal() and key.endswith((".ms", ".bytes")):
        value = format_duration(int(value)) if key.endswith(".ms") else phrases.size(int(value))
    return f"{key}={value}"


def _draw_topic(plan: Plan) -> Blocks:
    topic = plan.target.topic
    shape = f"{counted(plan.partitions, 'partition')} and {counted(plan.replicas, 'replica')}"
    text = f"Topic {plan.target.name} {'has' if topic else 'will be created with'} {shape}."
    if topic and len(topic.offsets) < plan.partitions:
        text = f"Topic {plan.target.name} is empty. Partitions will be added, so that it has {shape}."
    if plan.lasting:
        text += (
            f" Its settings are to be {listing([_spelled(*each) for each in sorted(plan.lasting.items())])}."
        )
    for key, lowered in plan.past.lowered.items():
        if plan.lasting.get(key) == plan.past.settings[key]:
            earlier = _spelled(key, plan.past.settings[key])
            text += f" It had {earlier} before it got {_spelled(key, lowered)}."
    yield Paragraph(text)
    if plan.state != "finished":
        for key, needed, reason in plan.misfits:
            yield Paragraph(f"It gets {_spelled(key, needed)} for now, or {reason}.")


def _partitions(plan: Plan) -> Block:
    def row(filling: Filling) -> list[object]:
        survey = filling.survey
        offsets = f"{filling.first_offset} to {filling.end_offset - 1}" if survey.records else "none"
        name = partition_name(plan.target.name, filling.partition)
        return [name, f"{survey.records:,}", format_size(survey.size_bytes), offsets]

    columns = [names("PARTITION"), *figures("RECORDS", "SIZE", "NEW OFFSETS")]
    return Table(columns, plan.fillings, row, most=_MOST_ROWS, noun="partition")


def _groups(plan: Plan) -> Block:
    def row(move: GroupMove) -> list[object]:
        unread = sum(each.unread for each in move.commits)
        return [move.group, len(move.commits), f"{unread:,}", _STATUSES[move.status]]

    columns = [names("GROUP"), *figures("PARTITIONS", "HAD NOT READ"), Column("COMMITS")]
    return Table(columns, plan.groups, row, most=_MOST_ROWS, noun="group")


def _draw_missing(say: phrases.Phrases, result: Restoration) -> Blocks:
    plan, lines, doubts = result.plan, list[str](), list[tuple[str, str]]()
    for survey in (filling.survey for filling in plan.fillings):
        name = partition_name(plan.source.topic, survey.log.partition)
        own = [describe_gap(name, gap) for gap in survey.gaps if gap.cause in ("lost", "remote")]
        own += (f"--key may have missed records: {why}." for why in survey.key_failures[:1])
        doubts += ((name, doubt) for doubt in survey.log.doubts)
        is_explained = survey.is_complete or survey.log.doubts
        lines += own or ([] if is_explained else [f"The export of {name} is not complete."])
    lines += said_once(doubts)
    if plan.absent_partitions:
        absent = [partition_name(plan.source.topic, number) for number in plan.absent_partitions]
        lines.append(f"The PATHs have no copy of {say.listing(absent)}.")
    if not result.is_input_whole:
        lines.append("Only a part of the input could be read, so partitions may be missing.")
    yield some([Paragraph(line, "bad", hangs=True) for line in lines], _MOST_GAPS, "gap")
    if lines and plan.state != "finished":
        yield Paragraph("Give every copy as a PATH now: a finished restore takes no more records.", "action")
    if any(gap.cause == "withheld" for filling in plan.fillings for gap in filling.survey.gaps):
        yield Paragraph("Some records are not committed. To restore them too, add --include-uncommitted.")


def _hold_of(plan: Plan) -> str:
    return "Retention and compaction are" if "min.compaction.lag.ms" in plan.holds else "Retention is"


def _draw_next_step(say: phrases.Phrases, plan: Plan) -> Blocks:
    yield GAP
    if plan.holds:
        yield Paragraph(
            f"{_hold_of(plan)} held off until you run a command that is printed at the end."
            f" {plan.loss.summary}"
        )
    if busy := [move.group for move in plan.groups if move.status == "has-members"]:
        yield Paragraph(
            f"Stop the consumers of {say.listing(busy)} first. Otherwise they read the restored records from"
            " the wrong place.",
            "warning",
        )
    yield Paragraph(
        f"Stop the producers of {plan.target.name}. Then run this again with --execute.", "action"
    )


def _draw_commands(say: phrases.Phrases, result: Restoration) -> Blocks:
    plan = result.plan
    fixes = [
        Fix(
            f"If group {move.group} is to go on where it was, stop its consumers, and then run this",
            move.advice,
        )
        for move in plan.groups
        if move.advice
    ]
    yield from draw_fixes(say, fixes, _MOST_COMMANDS)
    if result.end_of_hold:
        held = (
            f"{_hold_of(plan)} held off."
            if BY_TIME in plan.holds or "min.compaction.lag.ms" in plan.holds
            else ""
        )
        purpose = f"{held} To give {plan.target.name} its lasting settings once the groups have caught up"
        yield from draw_fix(Fix(purpose.strip(), result.end_of_hold))
