"""Draws `segments summary`. It stays within one screen, also in a pipe."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, count, groupby
from typing import Literal

from logparse.advice.actions import KeepFiles, RestoreTopic
from logparse.advice.shell import command_for
from logparse.features.predict.estimates import Estimates
from logparse.features.predict.forecast import Forecast
from logparse.features.predict.text import headline
from logparse.features.summary.concerns import Summary
from logparse.features.summary.kept import is_only_kept
from logparse.features.summary.overview import DiskOverview, TopicSize, VolumeState
from logparse.findings.codes import Code
from logparse.findings.model import Finding, one_by_one
from logparse.output import phrases
from logparse.output.blocks import GAP, Block, Blocks, Command, Excerpt, Paragraph, Tone
from logparse.rules.assumptions import describe_assumed, unsettled
from logparse.units import counted, listing

LINES, COLUMNS = 40, 80

_Part = Literal["message", "step", "both", "sequel"]
"""Of a finding. A sequel is the command after its next step."""

_LABEL_WIDTH = 9
_MARGIN = " " * _LABEL_WIDTH
_MOST_VOLUMES = 3
_MOST_TOPICS = 4
_MOST_OF_A_KIND = 3
_LEAST_KINDS = 6
"""The overview gives way before one of these does."""
_NOTABLE_OTHER_SHARE = 0.25
_SELF_CONTAINED = (
    Code.VOLUME_FILLING,
    Code.REJOIN_TRUNCATES,
    Code.UNDER_REPLICATED,
    Code.BROKER_SILENT,
)
"""Their messages say where they apply."""
_KEEPS_FILES = "This keeps them beside the log dir, until you remove that folder:"
_RESTORES = "Then this shows how the records would be put back:"
_ONLY_KEPT = "These are kept files, and no log dir of a broker."
_SHOWN_AS_INFO = (
    Code.KEPT_FILES,
    Code.LEFTOVERS,
    Code.BROKERS_STOPPED,
    Code.START_UNCERTAIN,
    Code.START_DELETES,
    Code.SEEMS_COMPACTED,
    Code.LEADERS_UNSEEN,
    Code.NOT_COMPARED,
    Code.REJOIN_TRUNCATES,
)


def draw(say: phrases.Phrases, summary: Summary, forecast: Forecast, estimates: Estimates) -> Blocks:
    notable = notable_findings(say, summary)
    if is_only_kept(say.inspection.log_dirs):
        yield from (Paragraph(_ONLY_KEPT, "strong"), GAP, _findings(say, notable))
        return
    yield _verdict([finding for _, finding in notable], summary)
    yield GAP
    yield _findings(say, notable)
    yield GAP
    next_deletion = headline(say, forecast, estimates, say.inspection.now_ms).removeprefix("Next deletion: ")
    overview = summary.overview
    parts = [list(_draw_volumes(say, overview)), [_draw_data(say, overview)], [_note("Next", next_deletion)]]
    yield Excerpt(parts, chain.from_iterable, len(parts), gives_way=True)
    flags = unsettled(partition for partition, _ in forecast.schedules)
    yield from (_note("Assumed", sentence) for sentence in describe_assumed(flags))
    yield _note("Unseen", " ".join([*summary.unread, *_doubt_about_running(say)]))
    if summary.unchecked:
        yield _note("Not read", summary.unchecked.sentence)
        yield Command(command_for(summary.unchecked.remedy.wanted), _MARGIN)
    yield Paragraph(say.footer(), "note")


def notable_findings(say: phrases.Phrases, summary: Summary) -> list[tuple[str, Finding]]:
    """Each after its place. What is said of several files or brokers is given once, unless all is wanted."""
    findings = one_by_one(summary.findings) if say.wants_detail else summary.findings
    shown = (f for f in findings if f.severity != "info" or f.code in _SHOWN_AS_INFO)
    alike = defaultdict[object, list[tuple[str, Finding]]](list)
    for place, finding in phrases.merge_findings(shown, name_brokers=say.has_many_brokers):
        place = "" if finding.code in _SELF_CONTAINED else place
        own = place if say.wants_detail else None
        alike[finding.code, finding.severity, finding.message, finding.remedy, own].append((place, finding))
    return [(_places([place for place, _ in group]), group[0][1]) for group in alike.values()]


def _doubt_about_running(say: phrases.Phrases) -> Iterator[str]:
    if any(broker.liveness.state == "unknown" for broker in say.inspection.brokers):
        yield "These files do not show whether their broker still runs."


def _places(places: list[str]) -> str:
    return f"{places[0]}, and {len(places) - 1:,} more" if len(places) > 1 and places[0] else places[0]


def _note(label: str, text: str, tone: Tone = "") -> Paragraph:
    return Paragraph(text, tone, label.ljust(_LABEL_WIDTH))


def _verdict(findings: list[Finding], summary: Summary) -> Paragraph:
    counts = Counter(finding.severity for finding in findings)
    found = [counted(counts[severity], severity) for severity in ("error", "warning") if counts[severity]]
    if found:
        order = " The gravest comes first." if len(findings) > 1 else ""
        return Paragraph(f"Found {' and '.join(found)}.{order}", "bad" if counts["error"] else "strong")
    if summary.unseen:
        others = (sentence for sentence in summary.unseen if sentence not in summary.unread)
        return Paragraph(" ".join(["Nothing that was seen needs attention.", *others]), "strong")
    return Paragraph("Nothing needs attention.", "strong")


def _findings(say: phrases.Phrases, findings: Sequence[tuple[str, Finding]]) -> Block:
    """The room goes to one finding of each kind, then to their commands, and then to the others in turn."""
    counters = defaultdict[Code, Iterator[int]](count)
    turns = sorted((next(counters[finding.code]), index) for index, (_, finding) in enumerate(findings))
    ranked = [index for turn, index in turns if say.wants_detail or turn < _MOST_OF_A_KIND]
    firsts = ranked[: min(len(counters), _LEAST_KINDS)]
    pieces: list[tuple[int, _Part]] = [(index, "message") for index in firsts]
    pieces += ((index, "step") for index in firsts)
    pieces += ((index, "both") for index in ranked[len(firsts) :])
    pieces += ((index, "sequel") for index in ranked if _sequel(findings[index][1]))

    def draw(chosen: Sequence[tuple[int, _Part]]) -> Blocks:
        shown = sorted({index for index, _ in chosen})
        has = set(chosen)

        def step_of(index: int) -> list[Block]:
            finding = findings[index][1]
            step = _next_step(finding) if has & {(index, "step"), (index, "both")} else []
            return step + (_sequel(finding) if (index, "sequel") in has else [])

        for step, neighbours in groupby(shown, step_of):
            for place, finding in map(findings.__getitem__, neighbours):
                text = f"{place}: {finding.message}" if place else finding.message
                yield _note(finding.severity, text, phrases.SEVERITY_TONES[finding.severity])
            yield from step
        if hidden := sorted(set(range(len(findings))).difference(shown)):
            kinds = listing(list(dict.fromkeys(str(findings[index][1].code) for index in hidden)), 3)
            also = "" if all(map(step_of, shown)) else ", and every command"
            yield Paragraph(f"… and {len(hidden):,} more ({kinds}). Add --all to show them{also}.", "note")
        elif len(chosen) < len(pieces):
            yield Paragraph("Add --all to show more commands.", "note")

    return Excerpt(pieces, draw, LINES, gives_way=True, least=len(firsts) + 1)


def _next_step(finding: Finding) -> list[Block]:
    action = finding.remedy.action if finding.remedy else None
    if not action:
        return [Paragraph(finding.advice, "action", _MARGIN)]
    purpose = _KEEPS_FILES if isinstance(action, KeepFiles) else ""
    return [Paragraph(purpose, lead=_MARGIN), Command(command_for(action), _MARGIN)]


def _sequel(finding: Finding) -> list[Block]:
    if finding.remedy and isinstance(restoring := finding.remedy.afterwards, RestoreTopic):
        return [Paragraph(_RESTORES, lead=_MARGIN), Command(command_for(restoring), _MARGIN)]
    return []


def _describe_volume(say: phrases.Phrases, volume: VolumeState) -> str:
    space, ids = volume.space, [str(broker.id) for broker in volume.brokers if broker.id is not None]
    where = phrases.short_path(space.log_dirs[0])
    if say.has_many_brokers and ids:
        where += f"@{','.join(ids)}"
    text = f"{where} is {space.used_share:.0%} full, with {phrases.size(space.free_bytes)} free"
    if volume.full_at_ms is None or volume.is_full:
        return f"{text}."
    return f"{text}, and fills {say.relative(volume.full_at_ms)}."


def _describe_sizes(say: phrases.Phrases, topics: Sequence[TopicSize], most: int) -> str:
    largest = topics if say.wants_detail else topics[:most]
    return ", ".join(f"{topic.topic} ({phrases.size(topic.allocated_bytes)})" for topic in largest)


def _describe_contents(say: phrases.Phrases, volume: VolumeState, *, is_one_of_many: bool) -> Iterator[str]:
    if volume.other_bytes is not None and volume.other_bytes > _NOTABLE_OTHER_SHARE * volume.space.used_bytes:
        yield f"{phrases.size(volume.other_bytes)} of it is not the data of any topic."
    if is_one_of_many and volume.topics:
        yield f"The largest there: {_describe_sizes(say, volume.topics, _MOST_TOPICS - 1)}."


def _draw_volumes(say: phrases.Phrases, overview: DiskOverview) -> Blocks:
    is_cut = not say.wants_detail and len(overview.volumes) > _MOST_VOLUMES + 1
    shown = overview.volumes[:_MOST_VOLUMES] if is_cut else overview.volumes
    for number, volume in enumerate(shown):
        sentences = [_describe_volume(say, volume)]
        if volume.is_worrying(say.inspection.now_ms) and (number == 0 or say.wants_detail):
            sentences += _describe_contents(say, volume, is_one_of_many=len(overview.volumes) > 1)
        yield _note("" if number else "Volume", " ".join(sentences))
    if rest := len(overview.volumes) - len(shown):
        yield _note("", f"{rest} more are less full.")
    if not overview.volumes:
        yield _note("Volume", "This is a copy. To see how full its volume is, give --disk-size.")


def _draw_data(say: phrases.Phrases, overview: DiskOverview) -> Block:
    text = f"{phrases.size(overview.allocated_bytes)} in {counted(overview.partition_count, 'partition')}"
    text += f" on {len(say.inspection.brokers)} brokers." if say.has_many_brokers else "."
    if overview.topics:
        text += f" The largest: {_describe_sizes(say, overview.topics, _MOST_TOPICS)}."
    return _note("Data", text)
