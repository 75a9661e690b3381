"""`segments groups`."""

from collections.abc import Sequence
from typing import assert_never

from logparse.advice import actions
from logparse.advice.model import Advice
from logparse.broker.model import partition_name
from logparse.features.groups import rollup
from logparse.features.groups.advice import GroupAdvice
from logparse.features.groups.consumers import Coverage, Groups
from logparse.features.groups.positions import Position, State
from logparse.features.predict.remote_text import remote_rule
from logparse.features.predict.text import rule
from logparse.output import phrases
from logparse.output.advice import Fix, draw_fixes
from logparse.output.blocks import GAP, Block, Blocks, Column, Heading, Paragraph, Table, Tone, figures, names
from logparse.units import counted, format_duration

_TONES: dict[str, Tone] = {"lost": "bad", "ahead": "bad", "at-risk": "warning"}
_MOST_GROUPS = 15
_MOST_POSITIONS = 30


def describe_coverage(offsets: Coverage, shares: Coverage) -> str:
    also = f" and {shares.seen} of {shares.total} partitions of __share_group_state" if shares.total else ""
    read = offsets.seen + offsets.outdated
    text = f"{read} of {offsets.total} partitions of __consumer_offsets{also} were read"
    return f"{text}, {offsets.outdated} from copies outside the ISR" if offsets.outdated else text


def _where(position: Position) -> str:
    return partition_name(position.topic, position.partition)


def _group_names(positions: Sequence[Position]) -> list[str]:
    return list(dict.fromkeys(position.group for position in positions))


def verdict(say: phrases.Phrases, answer: Groups) -> str:
    """Says that all is well only if every group was seen, and more writes could not change that."""
    sentences = []
    if lost := rollup.in_state(answer.positions, "lost"):
        who, offsets = _group_names(lost), counted(rollup.total_lost(lost), "offset")
        fact = f"has lost {offsets}" if len(who) == 1 else f"have lost {offsets} in all"
        sentences.append(f"{say.listing(who)} {fact}.")
    if ahead := rollup.in_state(answer.positions, "ahead"):
        sentences.append(f"The committed offset of {say.listing(_group_names(ahead))} is beyond the log end.")
    if first := rollup.next_loss(answer.positions):
        word = say.at_check if first.deadline_ms == first.expected_loss_at_ms else say.headline_when
        when = word(first.deadline_ms or 0)
        sentences.append(
            f"Group {first.group} will lose unread data in {_where(first)} {when}{_basis(first)}."
        )
    if sentences:
        return " ".join(sentences)
    if answer.unseen:
        return " ".join(["No loss was found, but a loss is still possible.", *answer.unseen])
    if not answer.positions:
        return "No group has committed an offset here."
    if rollup.first_deadline(answer.positions):
        return "No group has lost data, and none will while it keeps up."
    return "No group has lost data, and none is about to."


def _basis(position: Position) -> str:
    if position.estimated_loss_at_ms:
        return ", if writes continue at their recent rate"
    if not position.first_loss:
        return ", judging by the local segments"
    return ", if the assumed settings are right" if position.first_loss.settled_by else ""


def draw(
    say: phrases.Phrases,
    answer: Groups,
    advice: Sequence[GroupAdvice],
    order: rollup.Order,
    *,
    by_partition: bool,
) -> Blocks:
    if answer.positions or not answer.uncommitted:
        worst = answer.positions[0].status if answer.positions else ""
        yield Paragraph(verdict(say, answer), "bad" if _TONES.get(worst) == "bad" else "strong")
        if by_partition:
            yield position_table(say, rollup.in_order(answer.positions, order))
        else:
            yield from _draw_groups(say, rollup.roll_up(answer.positions, order))
        yield from _draw_worst(say, answer.positions)
        yield from _draw_notes(say, answer, by_partition)
    for group in _group_names(answer.uncommitted):
        yield from _draw_newcomer(
            say, [p for p in answer.uncommitted if p.group == group], group in answer.invisible
        )
        if group in answer.invisible and not answer.share_coverage.is_complete:
            yield GAP
            yield Paragraph(
                f"If {group} is a share group, this does not apply: its state is on another broker."
            )
    yield GAP
    coverage = describe_coverage(answer.coverage, answer.share_coverage)
    yield Paragraph(f"{coverage}. An offset holds at most one record.", "note")
    yield Paragraph(say.footer(), "note")
    yield from draw_fixes(say, [fix_for(entry) for entry in advice])


def _figure(number: int | None) -> str:
    return "?" if number is None else f"{number:,}"


def _total(total: rollup.Total) -> str:
    """`41+?` if some partitions could not be counted."""
    return _figure(total.known) if total.is_complete or total.known is None else f"{total.known:,}+?"


def _deadline(say: phrases.Phrases, position: Position | None, state: State) -> str:
    if position is None or position.deadline_ms is None or state == "keeping-up":
        return "?" if state == "unknown" else "-"
    distance = say.distance_cell(position.deadline_ms)
    return distance if position.deadline_ms == position.scheduled_loss_at_ms else f"~{distance}"


def _topics(say: phrases.Phrases, topics: Sequence[str]) -> str:
    return ",".join(topics) if say.show_all or len(topics) == 1 else f"{topics[0]} +{len(topics) - 1:,}"


def _draw_groups(say: phrases.Phrases, groups: Sequence[rollup.GroupSummary]) -> Blocks:
    def row(group: rollup.GroupSummary) -> list[object]:
        return [
            group.name,
            _figure(group.members),
            _total(group.lost),
            _total(group.readable),
            _deadline(say, group.next_loss, group.state),
            group.state.replace("-", " "),
            _topics(say, group.topics),
        ]

    columns = [
        names("GROUP"),
        Column("MEMBERS", "figure", is_optional=True),
        *figures("LOST", "READABLE", "LOSES IN"),
        Column("STATE"),
        Column("TOPICS", is_optional=True),
    ]
    yield Table(columns, groups, row, _MOST_GROUPS, "group", lambda group: _TONES.get(group.state, ""))
    if groups:
        yield Paragraph("Add --group or --topic to see each partition.", "note")


def position_table(say: phrases.Phrases, positions: Sequence[Position]) -> Block:
    def row(position: Position) -> list[object]:
        return [
            position.group,
            _where(position),
            "none" if position.committed_offset is None else position.committed_offset,
            _figure(position.lost),
            _figure(position.readable),
            _deadline(say, position, position.state),
            position.state.replace("-", " "),
        ]

    def remark(position: Position) -> str:
        parts = ["share group"] if position.group_type == "share" else []
        if position.deadline_ms is not None:
            source = " from remote storage" if position.remote_deletion else ""
            parts.append(f"unread data goes{source} {say.when(position.deadline_ms)}{_basis(position)}")
        return "; ".join(parts)

    counts = figures("COMMIT", "LOST", "READABLE", "LOSES IN")
    columns = [names("GROUP"), names("PARTITION"), *counts, Column("STATE", "state")]
    return Table(
        columns, positions, row, _MOST_POSITIONS, tone=lambda p: _TONES.get(p.state, ""), remark=remark
    )


def _draw_worst(say: phrases.Phrases, positions: Sequence[Position]) -> Blocks:
    yield GAP
    told = set()
    for position in positions:
        kind = position.status, position.replica is None, position.group_type
        if (kind not in told or say.wants_detail) and (text := _detail(say, position)):
            told.add(kind)
            yield Paragraph(f"{position.group} on {_where(position)}: {text}", hangs=True)


def _draw_notes(say: phrases.Phrases, answer: Groups, by_partition: bool) -> Blocks:
    if first := rollup.first_deadline(rollup.in_state(answer.positions, "keeping-up")):
        yield Paragraph(
            f"{first.group} is keeping up on {_where(first)}. If it stopped now, it would lose unread data"
            f" {say.relative(first.deadline_ms or 0)}{_basis(first)}.",
            hangs=True,
        )
    if expiry := rollup.first_expiry(answer.positions):
        fate = "is due to expire"
        if expiry.at_ms > say.inspection.now_ms:
            fate = f"expires {say.relative(expiry.at_ms)}, unless the group commits again"
        yield Paragraph(f"The committed offset of {expiry.group} {fate}.", hangs=True)
    if shares := _group_names([p for p in answer.positions if p.group_type == "share"]):
        text = f"{say.listing(shares)} {'is a share group' if len(shares) == 1 else 'are share groups'}."
        if by_partition:
            text += " For a share group, COMMIT is the lowest unacknowledged offset."
        yield Paragraph(text, hangs=True)
    if answer.pending:
        who = say.listing(list(dict.fromkeys(commit.group for commit in answer.pending)))
        yield Paragraph(f"The commits of {who} in open transactions are not counted.", hangs=True)


def _detail(say: phrases.Phrases, position: Position) -> str | None:
    replica, skips = position.replica, position.skips
    if not replica:
        return "the partition " + (
            "could not be read, or is on another broker."
            if say.is_partly_read
            else "is on a broker that was not read."
        )
    commit, start, end = position.committed_offset, replica.log_start_offset, replica.log_end_offset
    if position.is_start_unstored:
        return (
            "this share group has acknowledged nothing here yet, so the files do not show where it starts."
            " share.auto.offset.reset decides that at its first fetch."
        )
    if position.status == "lost" and skips:
        if position.group_type == "share":
            text = (
                f"this share group has reached offset {commit}, but the log runs from {start} to {end}. The"
                f" group skips {counted(skips['earliest'], 'unacknowledged offset')} without an error,"
                " whatever share.auto.offset.reset says."
            )
        else:
            text = (
                f"the committed offset is {commit}, but the log runs from {start} to {end}. With"
                f" auto.offset.reset=earliest the group skips {counted(skips['earliest'], 'offset')}, and"
                f" with latest {skips['latest']:,}. With none it fails with OffsetOutOfRange."
            )
        if position.rescuable:
            text += (
                f" For now, `segments dump --include-deleted` can still read {position.rescuable:,}"
                " of the lost offsets."
            )
        return text
    if position.status == "ahead" and position.group_type == "share":
        return (
            f"this share group has reached offset {position.first_unread}, but the log ends at {end}. The"
            " group will not get the new records below that offset."
        )
    if position.status == "ahead":
        return (
            f"the committed offset is {commit}, but the log ends at {end}. With auto.offset.reset=earliest"
            f" the group goes back to {start}. With latest it waits at the end, and with none it fails with"
            " OffsetOutOfRange."
        )
    if position.status == "unknown" and position.first_unread > replica.log_end_offset:
        return "the committed offset is beyond this follower's log end. The follower may only be lagging."
    if deletion := position.remote_deletion:
        return (
            f"{remote_rule(deletion)} deletes segment {deletion.base_offset} from remote storage"
            f" {say.relative(deletion.due_at_ms)}. Deleting a local copy loses nothing."
        )
    if position.reads_remotely and position.remote_gap:
        latest = position.latest_loss_at_ms
        bound = f", and {say.relative(latest)} at the latest" if latest else ""
        return f"the next record is only in remote storage. It may be deleted at any time{bound}."
    if replica.config.uploads and position.lag and position.remote_gap:
        return "the topic is tiered, so local deletions lose nothing. Remote segments were not seen."
    return None


def _draw_newcomer(say: phrases.Phrases, positions: list[Position], is_invisible: bool) -> Blocks:
    group, backlog = positions[0].group, rollup.total_readable(positions)
    topics = say.listing(list(dict.fromkeys(position.topic for position in positions)))
    text = f"Group {group} has no commit on {topics}, so"
    if is_invisible:
        text = f"Group {group} may have commits on a broker that was not read. If it has none on {topics},"
    text += f" auto.offset.reset=latest skips the backlog of {counted(backlog, 'offset')}"
    text += ", and auto.offset.reset=none fails."
    if first := rollup.first_deadline(positions):
        cause = rule(first.deletion) if first.deletion else "Retention of the remote copy"
        cause = "At this rate, retention.bytes" if first.estimated_loss_at_ms else cause
        text += f" {cause} starts to delete the backlog {say.headline_when(first.deadline_ms or 0)}."
    yield Heading(text)
    yield Table(
        [names("PARTITION"), *figures("EARLIEST", "BACKLOG"), *say.time_columns("DEADLINE")],
        positions,
        lambda p: [_where(p), p.first_unread, f"{p.readable:,}", *say.time_cells(p.deadline_ms)],
        8,
        "partition",
    )
    if len({position.topic for position in positions}) > 1:
        yield Paragraph("For the command that sets its offsets, add --topic with one topic.", "note")


def fix_for(advice: GroupAdvice) -> Fix:
    group, action = advice.group, advice.action
    amount = int(action.value) if isinstance(action, actions.AlterTopic) else 0
    match advice.goal:
        case "resume":
            return Fix(f"Stop {group}, then move it to the oldest record that is left", Advice(action))
        case "start":
            return Fix(f"Before group {group} first starts, set its offsets", Advice(action))
        case "keep-longer":
            return Fix(
                f"To give {group} time, keep {action.topic} for {format_duration(amount)}", Advice(action)
            )
        case "keep-more":
            return Fix(f"To give {group} time, keep {phrases.size(amount)} of each partition", Advice(action))
        case _:
            assert_never(advice.goal)
