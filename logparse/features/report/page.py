"""The frame of the page, and the verdicts that it leads with."""

import hashlib
from collections.abc import Iterator
from importlib.resources import files

from logparse import __version__
from logparse.advice.shell import command_line
from logparse.features.compaction import text as compaction
from logparse.features.explain import text as explain
from logparse.features.groups import text as groups
from logparse.features.predict import text as predict
from logparse.features.predict.remote_text import remote_headline
from logparse.features.replicas import text as replicas_text
from logparse.features.report import chart, cluster, disk, tables, timelines, writes
from logparse.features.report.contents import Contents
from logparse.features.report.markup import Html, render, tag
from logparse.features.summary import text as summary
from logparse.findings.codes import Code
from logparse.output import phrases
from logparse.output.rows import to_base64
from logparse.units import counted, listing

_MOST_CARDS = 8
_SECTIONS = (
    ("disk", "Disk use", disk.disk_use),
    ("writes", "Writes", writes.writes),
    ("projection", "Projected disk use", chart.projections),
    ("timelines", "Partitions", timelines.timelines),
    ("groups", "Groups at risk", tables.groups_at_risk),
    ("replicas", "Replicas", cluster.replicas),
    ("history", "History", cluster.history),
    ("deletions", "Deletions", tables.deletions),
    ("remote-deletions", "Remote deletions", tables.remote_deletions),
    ("commands", "Commands", tables.commands),
    ("findings", "Findings", tables.findings),
    ("assumptions", "Assumptions and coverage", tables.assumptions),
)


def page(contents: Contents) -> str:
    inspection = contents.inspection
    style, script = _asset("report.css"), _asset("report.js")
    policy = f"default-src 'none'; base-uri 'none'; style-src {_hash(style)}; script-src {_hash(script)}"
    brokers = listing([phrases.broker_name(broker) for broker in inspection.brokers], 3)
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"Kafka retention: {brokers}, {phrases.instant(inspection.now_ms)}"),
        tag("style", style),
    )
    sections = [
        (key, title, markup)
        for key, title, draw in _SECTIONS
        if (markup := render(draw(contents), show_all=contents.show_all))
    ]
    what_if = f"What if: {', '.join(contents.overrides)}. These settings are not in force."
    body = tag(
        "body",
        tag(
            "header",
            tag("p.eyebrow", "Kafka retention report"),
            tag("h1", brokers),
            tag("p.note", _extent(contents)),
        ),
        tag("nav", *(tag("a", title, href=f"#{key}") for key, title, _ in sections)),
        tag(
            "main",
            tag("p.banner", what_if) if contents.overrides else "",
            *(
                tag("p.banner", f"{f.file}: {f.message}")
                for f in inspection.findings
                if f.code == Code.OLD_COPY
            ),
            tag("div.verdicts", *_concerns(contents)),
            tag("div.verdicts", *_verdicts(contents)),
            *(tag("section", tag("h2", title), markup, id=key) for key, title, markup in sections),
        ),
        tag(
            "footer.note",
            f"Made by segments {__version__}. This page holds no record's key, value or headers.",
        ),
        tag("div", id="tip", role="tooltip", hidden=""),
        tag("script", script),
    )
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _asset(name: str) -> Html:
    return Html(files("logparse.features.report").joinpath(name).read_text("utf-8"))


def _hash(text: str) -> str:
    return f"'sha256-{to_base64(hashlib.sha256(text.encode()).digest())}'"


def _extent(contents: Contents) -> str:
    partitions = [partition for partition, _ in contents.forecast.schedules]
    counts = (
        counted(len({partition.topic for partition in partitions}), "topic"),
        counted(len({(partition.cluster_id, partition.name) for partition in partitions}), "partition"),
        counted(sum(len(partition.live_segments) for partition in partitions), "segment"),
    )
    return " · ".join([phrases.instant(contents.inspection.now_ms), *counts, *contents.filters])


def _card(title: str, text: str, target: str, style: str = "") -> Html:
    return tag(f"a.verdict.{style}", tag("h2", title), tag("p", text), href=f"#{target}")


def _concerns(contents: Contents) -> Iterator[Html]:
    """What `segments summary` shows, in its order. Red marks an error, and amber a warning."""
    notable = summary.notable_findings(contents.say, contents.summary)
    grave = [(place, finding) for place, finding in notable if finding.severity != "info"]
    for place, finding in grave[:_MOST_CARDS]:
        text = f"{place}: {finding.message}" if place else finding.message
        style = "bad" if finding.severity == "error" else "near"
        yield _card(f"{finding.severity}: {finding.code}", text, "findings", style)
    if rest := len(grave[_MOST_CARDS:]):
        yield _card(
            "More", f"There {'is' if rest == 1 else 'are'} {counted(rest, 'more finding')}.", "findings"
        )
    if unchecked := contents.summary.unchecked:
        yield _card(
            "Not read", f"{unchecked.sentence} {command_line(unchecked.remedy.action)}", "assumptions"
        )


def _verdicts(contents: Contents) -> Iterator[Html]:
    """The first sentences of the other commands."""
    say, cleanings = contents.say, contents.cleanings
    next_deletion = predict.headline(say, contents.forecast, contents.estimates, contents.inspection.now_ms)
    yield _card("Retention", next_deletion, "timelines")
    if contents.forecast.tiered_partitions:
        yield _card("Remote storage", remote_headline(say, contents.forecast), "remote-deletions")
    yield _card("Disk", explain.verdict(say, contents.explanation), "disk")
    yield _card("Consumer groups", groups.verdict(say, contents.groups), "groups")
    if (volume := contents.estimates.first_to_fill) and volume.full_at_ms is not None:
        where = say.name_log_dir(volume.log_dirs[0])
        text = f"At the recent write rate, {where} will be full {say.when(volume.full_at_ms)}."
        yield _card("Volume", text, "projection")
    if say.has_many_brokers:
        yield _card("Replicas", replicas_text.verdict(say, contents.replicas), "replicas")
    if cleanings:
        yield _card("Compaction", compaction.verdict(say, cleanings), "timelines")
