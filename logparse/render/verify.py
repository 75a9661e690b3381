"""`segments verify`."""

from collections import Counter, defaultdict

from logparse.broker.model import Inspection
from logparse.checks.recovery import Truncation
from logparse.checks.verdict import Verification
from logparse.findings import Finding
from logparse.render import words
from logparse.render.data import Row, about
from logparse.render.screen import Screen
from logparse.units import counted


def _truncation_row(truncation: Truncation) -> Row:
    return {
        **about(truncation.partition),
        "file": f"{truncation.partition.path}/{truncation.segment.file}",
        "position": truncation.position,
        "offset": truncation.offset,
        "end_offset": truncation.end_offset,
        "bytes": truncation.size_bytes,
        "removed_segments": [segment.base_offset for segment in truncation.removed],
    }


def body(result: Verification) -> Row:
    return {
        "will_start": result.will_start,
        "blockers": [{"code": finding.code, "file": finding.file} for finding in result.blockers],
        "truncations": map(_truncation_row, result.truncations),
        "removals": (
            {**about(partition), "path": partition.path, "files": files}
            for partition, files in result.removals
        ),
    }


def _verdict(inspection: Inspection, result: Verification) -> str:
    counts = Counter(finding.severity for finding in result.findings)
    segments = [
        segment for partition in inspection.partitions for segment in partition.files.focused_segments
    ]
    scope = (
        f"{counted(len(segments), 'segment')} ({words.size(sum(segment.size_bytes for segment in segments))})"
    )
    found = [counted(counts[severity], severity) for severity in ("error", "warning") if counts[severity]]
    text = (
        f"{' and '.join(found)} in {scope}."
        if counts["error"]
        else f"No damage in {scope}{''.join(f'; {part}' for part in found)}."
    )
    lost = [truncation for truncation in result.truncations if truncation.end_offset > truncation.offset]
    destroys = f"recovery would destroy {words.size(sum(t.size_bytes for t in lost))} in {counted(len({t.partition.path for t in lost}), 'partition')}"
    if result.will_start is False:
        return f"The broker will not start. {text}" + f" Once it can, {destroys}." * bool(lost)
    if result.will_start:
        return f"{text} The broker will start" + (f", but {destroys}." if lost else ".")
    return f"{text} Whether the broker will start takes all of its log dirs to tell" + (
        f", but {destroys}." if lost else "."
    )


def draw(screen: Screen, inspection: Inspection, result: Verification) -> None:
    has_errors = any(finding.severity == "error" for finding in result.findings)
    screen.say(_verdict(inspection, result), "red" if has_errors else "bold")
    kinds: defaultdict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in result.findings:
        is_notable = finding.severity != "info" or finding.code == "start-removes" or screen.show_all
        kinds[
            "blocks the start" if finding in result.blockers else finding.severity if is_notable else "",
            finding.code,
        ].append(finding)
    for (label, code), findings in kinds.items():
        if not label:
            continue
        screen.gap()
        screen.say(f"{code} ({label})", words.SEVERITY_STYLES[findings[0].severity])
        shown = screen.cut(len(findings), 3)
        for finding in findings[:shown]:
            screen.say(
                f"{words.short_path(finding.file)}: {finding.message}" if finding.file else finding.message,
                indent="  ",
                hang="    ",
            )
        screen.more(len(findings) - shown, "finding")
        screen.say(findings[0].advice, "cyan", indent="  ")
    screen.gap()
    if harmless := [f"{code} ({len(findings):,})" for (label, code), findings in kinds.items() if not label]:
        screen.say(f"Harmless: {', '.join(harmless)}.", "dim")
    screen.say(words.Words(inspection).footer(), "dim")
