"""Draws `segments summary`. It stays within one screen, also in a pipe."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from logparse.advice.actions import AskSegments, SaveRecords
from logparse.advice.shell import Command, command_for
from logparse.broker.model import Inspection
from logparse.features.predict.estimates import Estimates
from logparse.features.predict.forecast import Forecast
from logparse.features.predict.text import headline
from logparse.features.summary.concerns import Summary
from logparse.features.summary.overview import Overview, TopicSize, VolumeState
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.output import phrases
from logparse.output.screen import Screen, width_of
from logparse.rules.assumptions import unsettled
from logparse.units import counted, listing

LINES, COLUMNS = 40, 80

_LABEL_WIDTH = 9
_MARGIN = " " * _LABEL_WIDTH
_MOST_VOLUMES = 3
_MOST_TOPICS = 4
_MOST_OF_A_KIND = 3
_NOTABLE_OTHER_SHARE = 0.25
_SELF_CONTAINED = (
    Code.VOLUME_FILLING,
    Code.REJOIN_TRUNCATES,
    Code.UNDER_REPLICATED,
)
"""Their messages say where they apply."""


def draw(
    screen: Screen, inspection: Inspection, summary: Summary, forecast: Forecast, estimates: Estimates
) -> None:
    say = phrases.Phrases(inspection)
    notable = phrases.merge_findings(
        (f for f in summary.findings if f.severity != "info" or f.code == Code.LEFTOVERS),
        name_brokers=say.has_many_brokers,
    )
    _draw_verdict(screen, [finding for _, finding in notable], summary)
    start = len(screen.lines)
    _draw_overview(screen, say, summary.overview, inspection)
    _note(
        screen, "Next", headline(say, forecast, estimates, inspection.now_ms).removeprefix("Next deletion: ")
    )
    if flags := unsettled(partition for partition, _ in forecast.schedules):
        _note(screen, "Assumed", f"Kafka's defaults are used. Give the real settings with {listing(flags)}.")
    _note(screen, "Unseen", " ".join(summary.unread))
    screen.say(say.footer(), "dim")
    ending = screen.lines[start:]
    del screen.lines[start:]

    _draw_findings(screen, notable, LINES - len(ending) - 1)
    screen.gap()
    screen.lines += ending
    if not screen.wants_detail:
        screen.lines = _folded(screen.lines)[:LINES]


def _folded(lines: list[str]) -> list[str]:
    """A name that is wider than the screen goes on in the next line, as a terminal would show it."""
    folded = []
    for line in lines:
        while width_of(line) > COLUMNS and "\x1b" not in line:
            end = COLUMNS if line.isascii() else COLUMNS // 2
            folded.append(line[:end])
            line = line[end:]
        folded.append(line)
    return folded


def _note(screen: Screen, label: str, text: str, style: str = "") -> None:
    screen.say(text, style, indent=label.ljust(_LABEL_WIDTH), hang=_MARGIN)


def _draw_verdict(screen: Screen, findings: list[Finding], summary: Summary) -> None:
    counts = Counter(finding.severity for finding in findings)
    found = [counted(counts[severity], severity) for severity in ("error", "warning") if counts[severity]]
    if found:
        order = " The gravest comes first." if len(findings) > 1 else ""
        screen.say(f"Found {' and '.join(found)}.{order}", "red" if counts["error"] else "bold")
    elif summary.unseen:
        others = (sentence for sentence in summary.unseen if sentence not in summary.unread)
        screen.say(" ".join(["Nothing that was seen needs attention.", *others]), "bold")
    else:
        screen.say("Nothing needs attention.", "bold")
    screen.gap()


def _draw_findings(screen: Screen, findings: Sequence[tuple[str, Finding]], last_line: int) -> None:
    """Many findings of one kind must not push a different one off the screen."""
    for most_of_a_kind in range(_MOST_OF_A_KIND, 0, -1):
        start, shown = len(screen.lines), Counter[Code]()
        hidden, is_full = Counter[Code](), False
        last_step: list[str] = []
        for place, finding in findings:
            if not screen.wants_detail and (is_full or shown[finding.code] == most_of_a_kind):
                hidden[finding.code] += 1
                continue
            before, step = list(screen.lines), _next_step(screen, finding)
            if step == last_step:  # neighbours share their command, which follows the last of them
                del screen.lines[-len(step) :]
            where = f"{place}: " if place and finding.code not in _SELF_CONTAINED else ""
            _note(
                screen, finding.severity, where + finding.message, phrases.SEVERITY_STYLES[finding.severity]
            )
            screen.lines += step
            is_full = len(_folded(screen.lines)) > last_line - 2 and not screen.wants_detail
            if is_full:
                screen.lines = before
                hidden[finding.code] += 1
            else:
                shown[finding.code] += 1
                last_step = step
        if not is_full or most_of_a_kind == 1:
            break
        del screen.lines[start:]
    if hidden:
        kinds = listing([str(code) for code in hidden], 3)
        screen.say(f"… and {hidden.total():,} more ({kinds}). Add --all to show them.", "dim")


def _next_step(screen: Screen, finding: Finding) -> list[str]:
    """The lines of its command, or else of its advice."""
    command = _next_command(finding)
    lines = screen.command_lines(command, _MARGIN) if command else screen.wrap(finding.advice, _MARGIN)
    return [screen.paint(line, "cyan") for line in lines]


def _next_command(finding: Finding) -> Command | None:
    """Paths that do not fit the screen are shown as PATH. JSON has the whole command."""
    action = finding.remedy.action if finding.remedy else None
    room = COLUMNS - _LABEL_WIDTH - len("segments explain  \\")
    if isinstance(action, AskSegments):
        is_short = len(" ".join(action.inputs)) <= 2 * room and all(
            len(word) <= room for word in action.inputs
        )
        return command_for(action if is_short else replace(action, inputs=("PATH...",)))
    if isinstance(action, SaveRecords):
        return command_for(action if len(action.path) <= room else replace(action, path="PATH"))
    return None


def _describe_volume(say: phrases.Phrases, volume: VolumeState) -> str:
    space, ids = volume.space, [str(broker.id) for broker in volume.brokers if broker.id is not None]
    where = phrases.short_path(space.log_dirs[0])
    if say.has_many_brokers and ids:
        where += f"@{','.join(ids)}"
    text = f"{where} is {space.used_share:.0%} full, with {phrases.size(space.free_bytes)} free"
    if volume.full_at_ms is None or space.is_all_but_full:
        return f"{text}."
    return f"{text}, and fills {say.relative(volume.full_at_ms)}."


def _describe_sizes(screen: Screen, topics: Sequence[TopicSize], most: int) -> str:
    largest = topics if screen.wants_detail else topics[:most]
    return ", ".join(f"{topic.topic} ({phrases.size(topic.allocated_bytes)})" for topic in largest)


def _describe_contents(screen: Screen, volume: VolumeState, *, is_one_of_many: bool) -> Iterator[str]:
    if volume.other_bytes is not None and volume.other_bytes > _NOTABLE_OTHER_SHARE * volume.space.used_bytes:
        yield f"{phrases.size(volume.other_bytes)} of it is not the data of any topic."
    if is_one_of_many and volume.topics:
        yield f"The largest there: {_describe_sizes(screen, volume.topics, _MOST_TOPICS - 1)}."


def _draw_overview(screen: Screen, say: phrases.Phrases, overview: Overview, inspection: Inspection) -> None:
    shown = screen.cut(len(overview.volumes), _MOST_VOLUMES)
    for number, volume in enumerate(overview.volumes[:shown]):
        sentences = [_describe_volume(say, volume)]
        if volume.is_worrying(inspection.now_ms) and (number == 0 or screen.wants_detail):
            sentences += _describe_contents(screen, volume, is_one_of_many=len(overview.volumes) > 1)
        _note(screen, "" if number else "Volume", " ".join(sentences))
    if rest := len(overview.volumes) - shown:
        _note(screen, "", f"{rest} more are less full.")
    if not overview.volumes:
        _note(screen, "Volume", "This is a copy. To see how full its volume is, give --disk-size.")

    text = f"{phrases.size(overview.allocated_bytes)} in {counted(overview.partition_count, 'partition')}"
    text += f" on {len(inspection.brokers)} brokers." if say.has_many_brokers else "."
    if overview.topics:
        text += f" The largest: {_describe_sizes(screen, overview.topics, _MOST_TOPICS)}."
    _note(screen, "Data", text)
