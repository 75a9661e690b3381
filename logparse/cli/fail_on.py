"""`--fail-on`: conditions that turn an answer into exit status 1, for cron and CI."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import click

from logparse.errors import InputError
from logparse.findings.model import Finding
from logparse.output.screen import escape
from logparse.units import parse_duration, parse_size

_PARSERS = {"DURATION": parse_duration, "SIZE": parse_size}


class Condition(NamedTuple):
    name: str
    amount: int
    text: str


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

    text = f"Exit with status 1 if this condition is met: {', '.join(forms)}. You can repeat this option."
    return click.option("--fail-on", metavar="CONDITION", multiple=True, callback=parse, help=text)


def is_within(instants: Iterable[int | None], now_ms: int, duration_ms: int) -> bool:
    return any(instant is not None and instant <= now_ms + duration_ms for instant in instants)


def exit_if(
    conditions: Sequence[Condition],
    tests: Mapping[str, Callable[[int], bool]],
    findings: Sequence[Finding],
    unseen: Callable[[str], Sequence[str]],
) -> None:
    """`unseen` gives the evidence that is missing for a condition. Silence must not pass for an all-clear."""
    tests = {
        "warning": lambda _: any(finding.severity != "info" for finding in findings),
        "error": lambda _: any(finding.severity == "error" for finding in findings),
        **tests,
    }
    if met := [condition.text for condition in conditions if tests[condition.name](condition.amount)]:
        click.echo(f"segments: --fail-on {', '.join(met)}: the condition is met", err=True)
        raise click.exceptions.Exit(1)
    if missing := dict.fromkeys(sentence for condition in conditions for sentence in unseen(condition.name)):
        lead = "segments: No --fail-on condition is met in what was seen, but not everything was seen."
        click.echo(escape(" ".join([lead, *missing])), err=True)
