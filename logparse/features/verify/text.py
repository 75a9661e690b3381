"""Draws the answer of `segments verify`."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from logparse.broker.model import Inspection, Partition
from logparse.features.verify.ordering import StartFix, order_fixes, purpose_of
from logparse.features.verify.unseen import CUT_CODES
from logparse.features.verify.verification import Verification
from logparse.findings.codes import Code
from logparse.findings.model import Finding, one_by_one
from logparse.output import phrases
from logparse.output.advice import Fix, draw_fix, draw_fixes
from logparse.output.blocks import GAP, Blocks, Excerpt, Paragraph, more
from logparse.units import broker_list, counted

_MOST_FINDINGS = 3


def _has(result: Verification, *codes: Code) -> bool:
    return any(finding.code in codes for finding in result.findings)


def _scope(partitions: Sequence[Partition], noun: str) -> str:
    segments = [segment for partition in partitions for segment in partition.focused_segments]
    return f"{counted(len(segments), noun)} ({phrases.size(sum(s.size_bytes for s in segments))})"


def _damage(inspection: Inspection, result: Verification, has_read_records: bool) -> str:
    counts: Counter[str] = Counter()
    for finding in result.findings:
        counts[finding.severity] += finding.count
    scopes = [_scope(inspection.partitions, "segment")] if inspection.brokers else []
    scopes += [_scope(inspection.remote_partitions, "remote segment")] if inspection.remote_partitions else []
    scope = " and ".join(scopes)
    found = " and ".join(counted(counts[kind], kind) for kind in ("error", "warning") if counts[kind])
    if counts["error"] or result.unread:
        return " ".join([f"The check of {scope} found {found or 'no error'}.", *result.unread])
    but = f", but see {found} below" if found else ""
    records = " Every record in them can be read." if has_read_records else ""
    return f"No damage was found in {scope}{but}.{records}"


def _costs(result: Verification) -> str:
    costs = []
    if lost := [truncation for truncation in result.truncations if truncation.loses_offsets]:
        size = phrases.size(sum(truncation.size_bytes for truncation in lost))
        partitions = counted(len({truncation.partition.path for truncation in lost}), "partition")
        costs.append(f"recovery would destroy {size} in {partitions}")
    if result.set_aside:
        size = phrases.size(sum(item.partition.size_bytes for item in result.set_aside))
        verb = "would" if all(item.is_certain for item in result.set_aside) else "may"
        is_kept = all(item.partition.release.sets_aside_folders_without_topic_id for item in result.set_aside)
        fate = "go offline as -stray" if is_kept else "be deleted, or go offline as -stray"
        costs.append(f"{size} in {counted(len(result.set_aside), 'partition')} {verb} {fate}")
    if offline := {finding.file for finding in result.findings if finding.code == Code.LOG_DIR_OFFLINE}:
        costs.append(f"{counted(len(offline), 'log dir')} would go offline")
    if kept := sum(finding.code == Code.START_KEEPS_DAMAGE for finding in result.findings):
        costs.append(f"new records would be written after damage in {counted(kept, 'partition')}")
    if tiered := sum(finding.code == Code.START_DELETES_REMOTE for finding in result.findings):
        costs.append(f"the first remote check would delete remote segments of {counted(tiered, 'partition')}")
    if rejoining := sum(finding.code == Code.REJOIN_TRUNCATES for finding in result.findings):
        costs.append(f"{counted(rejoining, 'replica')} would drop records on rejoining")
    return ", and ".join(costs)


def _verdict(inspection: Inspection, result: Verification, has_read_records: bool) -> str:
    damage, costs = _damage(inspection, result, has_read_records), _costs(result)
    if not inspection.brokers:
        return damage
    count = len({(broker.cluster_id, broker.id) for broker in inspection.brokers if broker.id is not None})
    every, some = ("every broker", "a broker") if count > 1 else ("the broker", "the broker")
    if result.will_start is False:
        later = f" Once {'all' if count > 1 else 'it'} can start, {costs}." if costs else ""
        who = _name_blocked(inspection, result) if count > 1 else "The broker"
        return f"{who} will not start. {damage}{later}"
    if result.will_start:
        starts = f"{every.capitalize()} will start"
        return f"{starts}, but {costs}. {damage}" if costs else f"{damage} {starts}."
    if_it_starts = f" If {'they start' if count > 1 else 'it starts'}, {costs}." if costs else ""
    if _has(result, *CUT_CODES):
        cut = f"The archive is incomplete, so `verify` cannot tell whether {every} will start."
        return f"{cut} {damage}{if_it_starts}"
    if _has(result, Code.VOLUME_FULL):
        return f"The volume is full, so {some} may not start. {damage}{if_it_starts}"
    if _has(result, Code.WRONG_OWNER):
        return f"Some files have the wrong owner or mode, so {some} may not start. {damage}{if_it_starts}"
    if any(f.code == Code.CLUSTER_ID_DIFFERS and f.severity == "error" for f in result.findings):
        return f"The cluster id differs, so the container will probably not start. {damage}{if_it_starts}"
    doubt = f"These files do not show whether {every} will start.{if_it_starts}"
    return " ".join([damage, *result.not_given, doubt])


def _name_blocked(inspection: Inspection, result: Verification) -> str:
    ids = {finding.broker_id for finding in inspection.attribute(result.blockers)}
    if not ids or None in ids:
        return "At least one broker"
    return broker_list(ids).capitalize()


def draw(say: phrases.Phrases, result: Verification, *, has_read_records: bool = False) -> Blocks:
    has_errors = any(finding.severity == "error" for finding in result.findings)
    yield Paragraph(_verdict(say.inspection, result, has_read_records), "bad" if has_errors else "strong")
    kinds: defaultdict[tuple[Code, str], list[Finding]] = defaultdict(list)
    harmless: Counter[Code] = Counter()
    blockers = set(result.blockers)
    for finding in result.findings:
        if finding in blockers:
            kinds[finding.code, "blocks the start"].append(finding)
        elif finding.severity != "info" or finding.code == Code.START_REMOVES or say.wants_detail:
            kinds[finding.code, finding.severity].append(finding)
        else:
            harmless[finding.code] += 1
    fixes = order_fixes(say.inspection, result)
    in_a_fix = {finding for fix in fixes for finding in fix.findings}
    for (code, label), findings in kinds.items():
        yield GAP
        yield Paragraph(f"{code} ({label})", phrases.SEVERITY_TONES[findings[0].severity])
        yield from _draw_findings(say, say.inspection.attribute(findings), in_a_fix)
    for fix in fixes:
        yield from _draw_fix(say, fix)
    yield GAP
    if harmless:
        listed = ", ".join(f"{code} ({count:,})" for code, count in harmless.items())
        yield Paragraph(f"These findings are harmless: {listed}.", "note")
    yield Paragraph(say.footer(), "note")


def _draw_findings(say: phrases.Phrases, findings: list[Finding], in_a_fix: set[Finding]) -> Blocks:
    """They all have one code, and so one advice."""

    def draw_first(shown: Sequence[Finding]) -> Blocks:
        for finding in one_by_one(shown) if say.wants_detail else shown:
            is_named = say.has_many_brokers and finding.broker_id is not None
            on = f" on broker {finding.broker_id}" if is_named else ""
            place = f"{phrases.short_path(finding.file)}{on}: " if finding.file else ""
            yield Paragraph(f"{place}{finding.message}", lead="  ", hangs=True)
        yield more(sum(finding.count for finding in findings[len(shown) :]), "finding")

    yield Excerpt(findings, draw_first, _MOST_FINDINGS)
    if others := [finding for finding in findings if finding not in in_a_fix]:
        yield Paragraph(others[0].advice, "action", lead="  ")
        yield from draw_fixes(say, [Fix(purpose_of(f), f.remedy) for f in others if f.remedy])


def _draw_fix(say: phrases.Phrases, fix: StartFix) -> Blocks:
    who = f"broker {fix.broker_id}" if say.has_many_brokers and fix.broker_id is not None else "the broker"
    yield from (GAP, Paragraph(f"To get {who} started, in this order:", "strong"))
    for number, step in enumerate(fix.steps, 1):
        if step.advice:
            yield from draw_fix(Fix(f"{number}. {step.text}", step.advice))
        else:
            yield from (GAP, Paragraph(f"{number}. {step.text}"))
