"""The sections that are lists: deletions, groups, commands, findings and assumptions."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import count

from logparse.features.explain import text as explain
from logparse.features.groups import text as groups
from logparse.features.predict.remote_text import remote_table
from logparse.features.predict.text import draw_deletions
from logparse.features.report.contents import Contents
from logparse.features.report.markup import Section, join, render, tag
from logparse.findings.model import SEVERITIES, Finding
from logparse.output import phrases
from logparse.output.advice import Fix, draw_fix
from logparse.output.blocks import Column, Excerpt, Paragraph, Table
from logparse.rules.assumptions import describe_assumed, unsettled
from logparse.units import counted


def deletions(contents: Contents) -> Section:
    if found := contents.forecast.deletions:
        total_bytes = found.size_bytes
        segments = f"{counted(len(found), 'segment')} ({phrases.size(total_bytes)})"
        yield Paragraph(f"If nothing more is written, {segments} will be deleted.", "note")
        yield Excerpt(found, partial(draw_deletions, contents.say, found, total_bytes), len(found))


def remote_deletions(contents: Contents) -> Section:
    forecast = contents.forecast
    if tiered := forecast.tiered_partitions:
        yield Paragraph(
            "Consumers of a tiered topic lose data when its remote segments are deleted. Remote segments were"
            f" seen for {tiered - len(forecast.remote_gaps):,} of {counted(tiered, 'tiered partition')}.",
            "note",
        )
        yield remote_table(contents.say, forecast.remote_deletions)


def groups_at_risk(contents: Contents) -> Section:
    say, answer = contents.say, contents.groups
    if not answer.positions:
        yield Paragraph(groups.verdict(say, answer))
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
    yield groups.position_table(say, exposed)


def commands(contents: Contents) -> Section:
    fixes = [explain.fix_for(contents.say, advice) for advice in contents.disk_advice]
    fixes += map(groups.fix_for, contents.group_advice)
    fixes += (Fix("To save the records first", f.remedy) for f in contents.replicas.findings if f.remedy)
    yield Table(
        [Column("NONE OF THESE HAS BEEN RUN")], fixes, lambda fix: [render(draw_fix(fix))], 3, "command"
    )


def findings(contents: Contents) -> Section:
    def row(finding: Finding) -> list[str]:
        where = tag("code", phrases.short_path(finding.file), title=finding.file) if finding.file else ""
        broker = (
            f"Broker {finding.broker_id}: "
            if finding.broker_id is not None and contents.say.has_many_brokers
            else ""
        )
        advice = (tag("code", part) if n % 2 else part for n, part in enumerate(finding.advice.split("`")))
        text = join([broker, where, ": " if where else "", finding.message, tag("p.note", *advice)])
        return [finding.severity, tag("code.whole", finding.code), text]

    # The codes alternate, so that a thousand findings with one code cannot hide the others.
    turns = defaultdict[str, Iterator[int]](count)
    if found := sorted(contents.findings, key=lambda f: (SEVERITIES.index(f.severity), next(turns[f.code]))):
        columns = [Column("SEVERITY", "state"), Column("CODE"), Column("WHAT, AND WHAT TO DO")]
        yield Table(columns, found, row, 6, "finding")
    else:
        yield Paragraph("No problem was found in the files that were read.")


def assumptions(contents: Contents) -> Section:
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

    yield from describe_assumed(unsettled(partition for partition, _ in contents.forecast.schedules))
    doubts = Counter[str]()
    for partition, plan in contents.forecast.schedules:
        facts = {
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
