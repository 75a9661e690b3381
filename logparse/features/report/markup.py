"""HTML from text and from blocks. Whatever comes from disk is escaped here, once."""

import html
from collections.abc import Iterable, Iterator
from itertools import starmap
from typing import Any, TypeAlias, assert_never

from logparse.output.blocks import (
    NBSP,
    BlankLine,
    Block,
    Column,
    Command,
    Drawing,
    Excerpt,
    Heading,
    Line,
    Paragraph,
    Table,
)
from logparse.output.screen import escape
from logparse.units import counted

_MOST_ROWS = 500
_UNFOLDED_ROWS = 8


class Html(str):
    """Markup. Any other string is text."""


Section: TypeAlias = Iterator[Block | Html]


def plain(text: str) -> str:
    return escape(text).replace(NBSP, "\N{NO-BREAK SPACE}")


def join(children: Iterable[str]) -> Html:
    return Html(
        "".join(child if isinstance(child, Html) else html.escape(plain(child)) for child in children)
    )


def tag(name: str, /, *children: str, **attributes: str | float) -> Html:
    """`name` may carry classes, as in `p.note`. In an attribute's name, `_` stands for `-`."""
    name, *classes = filter(None, name.split("."))
    if classes:
        attributes["class"] = " ".join(classes)
    values = ((key, join([v]) if isinstance(v, str) else round(v, 2)) for key, v in attributes.items())
    opening = "".join(f' {key.replace("_", "-")}="{value}"' for key, value in values)
    return Html(f"<{name}{opening}>" + ("" if name in ("meta", "input") else f"{join(children)}</{name}>"))


def tip(*lines: str) -> Html:
    """For `data_tip`: what the script shows on hover, the first line as a heading."""
    return Html("&#10;".join(join([line]) for line in lines if line))


def legend(entries: Iterable[tuple[str, str]]) -> Html:
    return tag("ul.legend", *(tag("li", tag(f"i.{style}"), label) for style, label in entries))


def render(blocks: Iterable[Block | Html], *, show_all: bool = False) -> Html:
    """Without `show_all`, only so many rows of a table are on the page at all."""
    return join(_markup(block, None if show_all else _MOST_ROWS) for block in blocks)


def _markup(block: Block | Html, most: int | None) -> Html:
    match block:
        case Html():
            return block
        case Paragraph(text, tone):
            return tag(f"p.{tone}", text) if text else Html()
        case Heading(text):
            return tag("h3", text)
        case Command(words):
            return tag("pre", " ".join(words))
        case Table():
            return _table(block, most)
        case Excerpt(items, draw):
            shown = items[:most]
            rest = _left_out(len(items) - len(shown), block.noun) if block.noun else ""
            return join([*(_markup(inner, most) for inner in draw(shown)), rest])
        case BlankLine() | Drawing() | Line():
            return Html()
        case _:
            assert_never(block)


def _left_out(count: int, noun: str) -> str:
    return tag("p.note", f"Not on this page: {counted(count, f'more {noun}')}; see --all.") if count else ""


def _cell(column: Column, value: object) -> Html:
    text = value if isinstance(value, str) else str(value)
    if column.kind == "state":
        text = tag(f"span.badge.{text.replace(' ', '-')}", text)
    return tag(f"td.{column.kind}", text)


def _table(table: Table[Any], most: int | None) -> Html:
    """The rows that a terminal would leave out are folded away."""
    if not table.items:
        return Html()
    titles = [tag(f"th.{column.kind}", column.title) for column in table.columns]
    lines = []
    for item in table.items[:most]:
        cells = zip(table.columns, table.row(item) if table.row else item, strict=True)
        remark = tag("td.note", table.remark(item)) if table.remark else ""
        lines.append(tag("tr", *starmap(_cell, cells), remark))
    first = table.most or _UNFOLDED_ROWS
    first = len(lines) if len(lines) <= first + 2 else first
    head = tag("thead", tag("tr", *titles, tag("th") if table.remark else ""))
    whole = tag("table", head, tag("tbody", *lines[:first]), tag("tbody.rest", *lines[first:]))
    fold = (
        tag("details", tag("summary", counted(len(lines) - first, f"more {table.noun}")))
        if lines[first:]
        else ""
    )
    return tag(
        "div.fold", tag("div.scrolls", whole), fold, _left_out(len(table.items) - len(lines), table.noun)
    )
