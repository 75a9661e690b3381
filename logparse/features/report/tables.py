"""The sections that are lists: deletions, groups, commands, findings and assumptions."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import count

from logparse.advice.shell import command_line
from logparse.broker.model import partition_name
from logparse.features.explain import text as explain
from logparse.features.groups import text as groups
from logparse.features.groups.positions import Position
from logparse.features.predict.forecast import Deletion
from logparse.features.predict.text import rule
from logparse.features.report.contents import Contents
from logparse.features.report.markup import Html, join, table, tag
from logparse.findings.model import SEVERITIES, Finding
from logparse.output import phrases
from logparse.output.advice import Fix, describe
from logparse.output.screen import Column, figures, names
from logparse.rules.assumptions import assumed_limits
from logparse.units import counted


def _badge(style: str) -> Html:
    return tag(f"span.badge.{style}", style.replace("-", " "))


def deletions(contents: Contents) -> Iterator[Html]:
    say, found = contents.say, contents.forecast.deletions

    def row(deletion: Deletion) -> list[str]:
        notes = {
            "assumed": deletion.settled_by,
            "active segment: each write delays this": deletion.rolls_active,
            "local copy only, after its upload": deletion.is_local_only,
            "from an mtime that seems reset": deletion.rests_on_reset_mtime,
        }
        return [
            phrases.instant(deletion.due_at_ms),
            say.distance_cell(deletion.due_at_ms),
            say.name(deletion.partition),
            str(deletion.segment.base_offset),
            phrases.size(deletion.segment.size_bytes),
            join(
                [rule(deletion), " ", tag("span.note", "; ".join(n for n, holds in notes.items() if holds))]
            ),
        ]

    if found:
        total = phrases.size(sum(deletion.segment.size_bytes for deletion in found))
        yield tag(
            "p.note",
            f"If nothing more is written, {counted(len(found), 'segment')} ({total}) will be deleted.",
        )
        distance = figures(say.time_columns("")[1].title.capitalize())
        columns = [
            Column("Due"),
            distance,
            names("Partition"),
            figures("Segment"),
            figures("Size"),
            Column("Rule"),
        ]
        yield table(columns, found, row, "deletion", show_all=contents.show_all)


def groups_at_risk(contents: Contents) -> Iterator[Html]:
    say, answer = contents.say, contents.groups

    def row(position: Position) -> list[str]:
        note = ""
        if position.estimated_loss_at_ms:
            note = "estimate"
        elif position.first_loss and position.first_loss.settled_by:
            note = "assumed"
        elif position.remote_deletion:
            note = "from remote storage"
        deadline = "-" if position.deadline_ms is None else say.when(position.deadline_ms)
        is_share = position.group_type == "share"
        return [
            _badge(position.state),
            join([position.group, " ", tag("span.note", "share group")]) if is_share else position.group,
            partition_name(position.topic, position.partition),
            "none" if position.committed_offset is None else str(position.committed_offset),
            *("?" if number is None else f"{number:,}" for number in (position.lost, position.readable)),
            join([deadline, " ", tag("span.note", note)]),
        ]

    if not answer.positions:
        yield tag("p", groups.verdict(say, answer))
        return
    exposed = [position for position in answer.positions if position.status not in ("safe", "caught-up")]
    others = len(answer.positions) - len(exposed)
    yield tag(
        "p.note",
        f"{groups.describe_coverage(answer.coverage, answer.share_coverage)},",
        f" with {counted(len(answer.positions), 'committed offset')}.",
        f" Not listed: {others:,} caught up, or with no loss scheduled." if others else "",
        " The numbers count offsets. With transactions or compaction, there can be fewer records.",
    )
    if exposed:
        columns = [
            Column("State"),
            names("Group"),
            names("Partition"),
            *map(figures, ("Commit", "Lost", "Readable")),
        ]
        yield table(
            [*columns, Column("Loses unread data")], exposed, row, "position", show_all=contents.show_all
        )


def commands(contents: Contents) -> Iterator[Html]:
    def row(fix: Fix) -> list[str]:
        command = command_line(fix.advice.action)
        return [join([describe(fix), tag("pre", command) if command else ""])]

    fixes = [explain.fix_for(contents.say, advice) for advice in contents.disk_advice]
    fixes += map(groups.fix_for, contents.group_advice)
    fixes += (Fix("To save the records first", f.remedy) for f in contents.replicas.findings if f.remedy)
    if fixes:
        yield table(
            [Column("None of these has been run")], fixes, row, "command", show_all=contents.show_all, first=3
        )


def findings(contents: Contents) -> Iterator[Html]:
    def row(finding: Finding) -> list[str]:
        where = tag("code", phrases.short_path(finding.file), title=finding.file) if finding.file else ""
        broker = (
            f"Broker {finding.broker_id}: "
            if finding.broker_id is not None and contents.say.has_many_brokers
            else ""
        )
        advice = (tag("code", part) if n % 2 else part for n, part in enumerate(finding.advice.split("`")))
        text = join([broker, where, ": " if where else "", finding.message, tag("p.note", *advice)])
        return [_badge(finding.severity), tag("code.whole", finding.code), text]

    # The codes alternate, so that a thousand findings with one code cannot hide the others.
    turns = defaultdict[str, Iterator[int]](count)
    if found := sorted(contents.findings, key=lambda f: (SEVERITIES.index(f.severity), next(turns[f.code]))):
        columns = [Column("Severity"), Column("Code"), Column("What, and what to do")]
        yield table(columns, found, row, "finding", show_all=contents.show_all, first=6)
    else:
        yield tag("p", "No problem was found in the files that were read.")


def assumptions(contents: Contents) -> Iterator[Html]:
    yield tag("ul.plain", *(tag("li", sentence) for sentence in _assumptions(contents)))


def _assumptions(contents: Contents) -> Iterator[str]:
    inspection, answer = contents.inspection, contents.groups
    yield contents.say.footer()
    for broker in inspection.brokers:
        paths = ", ".join(log_dir.path for log_dir in broker.log_dirs)
        name = "A broker without an id" if broker.id is None else phrases.broker_name(broker)
        yield f"{name}, {'running' if broker.is_running else 'stopped or copied'}: {paths}."
    if contents.filters:
        yield f"Only what matches {' '.join(contents.filters)} is shown."
    unseen = "" if answer.is_covered else ", so groups on the others are not shown"
    yield f"{groups.describe_coverage(answer.coverage, answer.share_coverage)}{unseen}."
    yield "Dates are exact if nothing more is written. Dates that depend on writes are marked as estimates."

    doubts = Counter[str]()
    for partition, plan in contents.forecast.schedules:
        flag = assumed_limits(partition)
        facts = {
            f"Kafka's defaults are assumed; give the real settings with {flag}": flag,
            "With retention.bytes, writes make deletions earlier": plan.policy.retention_bytes >= 0,
            "The high watermark is taken to be the log end": partition.high_watermark_source != "checkpoint",
            "With tiered storage, only the local copy is deleted, after its upload": partition.config.uploads,
            "A follower may delete a segment earlier, when its leader does": partition.role == "follower",
            "File times seem to have been reset by a copy": partition.mtimes_were_reset,
        }
        doubts.update(fact for fact, holds in facts.items() if holds)
    yield from (f"{fact} ({counted(number, 'partition')})." for fact, number in doubts.items())
    if inspection.is_deep:
        yield "Every batch was read, and its CRC checked."
    else:
        yield "Only the indexes and the ends of logs were read. To look for damage, run segments verify."
