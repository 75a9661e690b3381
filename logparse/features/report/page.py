"""The frame of the page, and the verdicts that it leads with."""

import hashlib
from collections.abc import Iterator
from importlib.resources import files

from logparse import __version__
from logparse.features.compaction import text as compaction
from logparse.features.explain import text as explain
from logparse.features.groups import text as groups
from logparse.features.predict import text as predict
from logparse.features.predict.remote_text import remote_headline
from logparse.features.replicas import text as replicas_text
from logparse.features.report import chart, cluster, disk, tables, timelines
from logparse.features.report.contents import Contents
from logparse.features.report.markup import Html, render, tag
from logparse.findings.codes import Code
from logparse.output import phrases
from logparse.output.rows import to_base64
from logparse.units import counted, listing

_SECTIONS = (
    ("disk", "Disk use", disk.disk_use),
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


def _verdicts(contents: Contents) -> Iterator[Html]:
    """Red marks harm that has happened, and amber harm that may come. No card is ever green."""
    say, answer, cleanings = contents.say, contents.groups, contents.cleanings

    def card(title: str, text: str, target: str, is_bad: object = False, is_near: object = False) -> Html:
        style = ""
        if is_bad:
            style = "bad"
        elif is_near:
            style = "near"
        return tag(f"a.verdict.{style}", tag("h2", title), tag("p", text), href=f"#{target}")

    diagnoses, statuses = contents.explanation.diagnoses, {position.state for position in answer.positions}
    next_deletion = predict.headline(say, contents.forecast, contents.estimates, contents.inspection.now_ms)
    yield card("Retention", next_deletion, "timelines")
    if contents.forecast.tiered_partitions:
        headline, is_unseen = remote_headline(say, contents.forecast), contents.forecast.remote_gaps
        yield card("Remote storage", headline, "remote-deletions", is_near=is_unseen)
    yield card("Disk", explain.verdict(say, contents.explanation), "disk", any(d.held for d in diagnoses))
    is_unsure = statuses & {"at-risk", "unknown"} or not answer.is_covered
    yield card(
        "Consumer groups", groups.verdict(say, answer), "groups", statuses & {"lost", "ahead"}, is_unsure
    )
    if (volume := contents.estimates.first_to_fill) and volume.full_at_ms is not None:
        where = say.name_log_dir(volume.log_dirs[0])
        yield card(
            "Volume",
            f"At the recent write rate, {where} will be full {say.when(volume.full_at_ms)}.",
            "projection",
            is_near=True,
        )
    if say.has_many_brokers:
        replicas = contents.replicas
        is_near = any(map(replicas_text.is_notable, replicas.partitions))
        yield card("Replicas", replicas_text.verdict(say, replicas), "replicas", replicas.findings, is_near)
    if cleanings:
        yield card("Compaction", compaction.verdict(say, cleanings), "timelines", cleanings[0].is_stuck)
    if errors := [finding for finding in contents.findings if finding.severity == "error"]:
        where = f"{phrases.short_path(errors[0].file)}: " if errors[0].file else ""
        yield card(counted(len(errors), "error"), f"{where}{errors[0].message}", "findings", is_bad=True)
