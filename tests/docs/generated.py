"""The files of the manual that are made from the code."""

import html
import json
from functools import partial

from logparse.cli import COMMANDS
from logparse.features.metrics.gauges import GAUGES, PREFIX
from logparse.findings.codes import Code
from tests.docs.examples import output_of
from tests.support import FIXTURES, ROOT
from tests.support.cli import ask, run

SHARED = "Options of every command:"
NBSP = "&#160;"
DEMO = FIXTURES / "demo/shop.capture"


def help_of(*command):
    return run(*command, "--help", env={"COLUMNS": "100"}).stdout.rstrip()


def commands():
    sections = [f"# Commands\n\nMade from `--help` by `make docs`.\n\n```text\n{help_of()}\n```"]
    sections.append(f"## Options of every command\n\n```text{help_of('ls').split(SHARED)[1]}\n```")
    sections += (
        f"## {name}\n\n```text\n{help_of(name).split(SHARED)[0].rstrip()}\n```"
        for name in (*COMMANDS, "confirm")
    )
    return "\n\n".join(sections) + "\n"


def findings():
    rows = "".join(f"| `{code}` | {code.advice} |\n" for code in sorted(Code))
    return (
        "# Finding codes\n\n"
        "A finding has a stable `code`, a `severity` (`error`, `warning` or `info`), a `message`, and\n"
        "where they apply a `file` and a byte `position`. One code can have different severities: a gap\n"
        "is an error only where nothing explains it. This page is made by `make docs`.\n\n"
        f"| Code | What to do |\n|---|---|\n{rows}"
    )


def metrics():
    rows = "".join(
        f"| `{name}` | {', '.join(gauge.labels)} | {gauge.help} |\n" for name, gauge in GAUGES.items()
    )
    return (
        f"# Metrics\n\nEach is a gauge, and its name begins with `{PREFIX}`.\n"
        "[Monitoring](monitoring.md#metrics) explains the labels. This page is made by `make docs`.\n\n"
        f"| Metric | Labels | Meaning |\n|---|---|---|\n{rows}"
    )


def json_fields():
    def kind(field):
        if "$ref" in field:
            name = field["$ref"].rpartition("/")[2]
            return f"[{name}](#{name})"
        if options := field.get("oneOf") or field.get("anyOf"):
            return " or ".join(map(kind, options))
        if "enum" in field or "const" in field:
            return ", ".join(f"`{json.dumps(value)}`" for value in field.get("enum") or [field["const"]])
        if "items" in field:
            return f"list of {kind(field['items'])}"
        types = field.get("type", "any")
        return types if isinstance(types, str) else " or ".join(types)

    def rows(value, prefix=""):
        for name, field in value.get("properties", {}).items():
            yield f"| `{prefix}{name}` | {kind(field)} | {field.get('description', '')} |\n"
            yield from (f"| | {word} | {meaning} |\n" for word, meaning in field.get("meanings", {}).items())
            yield from rows(field, f"{prefix}{name}.")
            yield from rows(field.get("items", {}), f"{prefix}{name}[].")

    def section(name, value):
        table = "".join(rows(value))
        body = f"| Field | Type | Meaning |\n|---|---|---|\n{table}" if table else f"{kind(value)}\n"
        return "\n\n".join(filter(None, [f"## {name}", value.get("description"), body]))

    definitions = json.loads((ROOT / "docs/schema.json").read_text())["$defs"]
    in_order = sorted(definitions, key=lambda name: (name not in COMMANDS, name))
    return (
        "# JSON fields\n\nThe commands come first, and then the objects in their answers.\n"
        "[JSON](json.md) has the conventions.\n"
        "`make docs` makes this page from [schema.json](schema.json).\n\n"
    ) + "\n".join(section(name, definitions[name]) for name in in_order)


def picture(command):
    taken_ms = ask("ls", DEMO)["now_ms"]
    lines = [f"$ {command}", *output_of(command, DEMO.parent, taken_ms + 60_000).splitlines()]
    headline = range(1, lines.index(""))

    def style(number, line):
        if number in headline:
            return 'fill="#ffffff" font-weight="bold"'
        if line.startswith("error"):
            return 'fill="#ff7b72"'
        if line.startswith("warning"):
            return 'fill="#e3b341"'
        if line.lstrip().startswith(("segments", "--")):
            return 'fill="#79c0ff"'
        return 'fill="#8b949e"' if line.startswith(("$", "DUE", "Now:")) else 'fill="#c9d1d9"'

    contents = [html.escape(line).replace(" ", NBSP) for line in lines]
    texts = "".join(
        f'<text x="16" y="{28 + 19 * number}" {style(number, line)}>{contents[number]}</text>\n'
        for number, line in enumerate(lines)
        if line
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="712" height="{19 * len(lines) + 26}"'
        ' font-family="Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="14"'
        ' xml:space="preserve" style="white-space: pre">\n'
        f'<rect width="100%" height="100%" rx="8" fill="#161b22"/>\n{texts}</svg>\n'
    )


GENERATED = {
    "docs/commands.md": commands,
    "docs/findings.md": findings,
    "docs/metrics.md": metrics,
    "docs/json-fields.md": json_fields,
    "docs/predict.svg": partial(picture, f"segments predict {DEMO.name} --disk-size 5GiB"),
    "docs/summary.svg": partial(picture, f"segments {DEMO.name} --disk-size 5GiB"),
}
