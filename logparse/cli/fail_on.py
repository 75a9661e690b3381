"""`--fail-on`: conditions that turn an answer into an exit status, for cron and CI."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import click

from logparse.answers import Answers
from logparse.broker.model import Inspection
from logparse.errors import InputError
from logparse.findings.model import Finding, describe_unread
from logparse.findings.unread import PASSED_OVER
from logparse.output.screen import escape
from logparse.units import counted, parse_duration, parse_size

_PARSERS = {"DURATION": parse_duration, "SIZE": parse_size}


class Condition(NamedTuple):
    name: str
    amount: int
    text: str


class Judgement(NamedTuple):
    """Yes, no, or cannot tell."""

    is_shown: bool
    """Whether the condition holds, whatever the assumed settings really are."""
    doubts: Sequence[str] = ()
    """If it is not shown: a sentence for each reason why it cannot be ruled out either."""


def fail_on_option(*forms: str) -> Callable[[Any], Any]:
    """A form is a name, or a name and a unit as in `loss:DURATION`. A missing amount means 0."""
    forms = (*forms, "warning", "error")
    units = {name: unit for name, _, unit in (form.partition(":") for form in forms)}

    def parse(ctx: click.Context, param: click.Parameter, values: Sequence[str]) -> list[Condition]:
        conditions = []
        for text in (text.strip() for value in values for text in value.split(",")):
            name, *amount = re.split(r"[:=]", text, maxsplit=1)
            if name not in units or (amount and not units[name]):
                raise click.BadParameter(f"{text!r} is not one of {', '.join(forms)}", ctx, param)
            try:
                conditions.append(Condition(name, _PARSERS[units[name]](amount[0]) if amount else 0, text))
            except InputError as error:
                raise click.BadParameter(str(error), ctx, param) from None
        return conditions

    text = (
        f"Exit with status 1 if this condition is met, or 3 if that cannot be told: {', '.join(forms)}."
        " You can repeat this option."
    )
    return click.option("--fail-on", metavar="CONDITION", multiple=True, callback=parse, help=text)


def exit_if(
    conditions: Sequence[Condition],
    answers: Answers,
    judges: Mapping[str, Callable[[Answers, int], Judgement]],
    findings: Sequence[Finding],
    unseen: Callable[[str], Sequence[str]],
) -> None:
    """`unseen` gives all that is missing for a condition. What raises no doubt is only stated."""
    if not conditions:
        return
    judges = {
        "warning": lambda *_: Judgement(has_finding(findings, "warning")),
        "error": lambda *_: Judgement(has_finding(findings, "error")),
        **judges,
    }
    judged = [(condition.text, judges[condition.name](answers, condition.amount)) for condition in conditions]
    if met := [text for text, judgement in judged if judgement.is_shown]:
        _say(f"--fail-on {', '.join(met)}: the condition is met")
        raise click.exceptions.Exit(1)
    unread = _describe_unread(answers.inspection)
    if undecided := {text: [*unread, *doubts] for text, (_, doubts) in judged if unread or doubts}:
        _say(f"--fail-on {', '.join(undecided)}: cannot tell.", chain(*undecided.values()))
        raise click.exceptions.Exit(3)
    if missing := [sentence for condition in conditions for sentence in unseen(condition.name)]:
        _say("No --fail-on condition is met in what was seen, but not everything was seen.", missing)


def has_finding(findings: Iterable[Finding], least_severity: str) -> bool:
    return any(finding.severity in ("error", least_severity) for finding in findings)


def _describe_unread(inspection: Inspection) -> list[str]:
    """Any condition could hold in a file that was not read."""
    if sentences := describe_unread(inspection.findings, *PASSED_OVER, "facts"):
        return sentences
    segments = (segment for partition in inspection.partitions for segment in partition.live_segments)
    count = sum(segment.age_source == "unknown" for segment in segments)
    return [f"{counted(count, 'segment')} could not be read."] if count else []


def _say(lead: str, sentences: Iterable[str] = ()) -> None:
    click.echo(escape(" ".join(["segments:", lead, *dict.fromkeys(sentences)])), err=True)
