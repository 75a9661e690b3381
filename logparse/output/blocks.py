"""What a view yields. A renderer fits these to a terminal or to a page, and escapes their text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Generic, Literal, NamedTuple, TypeAlias, TypeVar

from logparse.units import counted

NBSP = "\ue000"
"""Keeps a number with its unit when a paragraph is wrapped. A private-use character, never printed."""

Tone = Literal["", "strong", "note", "good", "warning", "bad", "action"]
_Item = TypeVar("_Item")


class Paragraph(NamedTuple):
    """An empty one is left out."""

    text: str
    tone: Tone = ""
    lead: str = ""
    """A label or an indent. The text stays to the right of it."""
    hangs: bool = False
    """Whether its later lines are indented, as those of an item in a list are."""


class Heading(NamedTuple):
    text: str


class BlankLine:
    """An empty line. Several in a row make one."""


GAP = BlankLine()


class Command(NamedTuple):
    """Words that are already quoted. Lines break only between them, so that the command can be pasted."""

    words: Sequence[str]
    lead: str = "  "


class Column(NamedTuple):
    title: str
    kind: Literal["text", "name", "figure", "state"] = "text"
    is_optional: bool = False
    """If a terminal is too narrow for the table, such columns are left out, the last one first."""


def names(title: str) -> Column:
    """In a table that is too wide, this column shrinks, and a longer name gets a line to itself."""
    return Column(title, "name")


def figures(*titles: str) -> list[Column]:
    return [Column(title, "figure") for title in titles]


class Table(NamedTuple, Generic[_Item]):
    """A column whose cells are all empty is left out, and so is a table with no rows."""

    columns: Sequence[Column]
    items: Sequence[_Item]
    row: Callable[[_Item], Sequence[object]] | None = None
    """Is called only for the items that are shown. Without it, the items are the rows."""
    most: int | None = None
    """How many rows a terminal shows. A note then counts the rest, by their `noun`."""
    noun: str = "row"
    tone: Callable[[_Item], Tone] | None = None
    remark: Callable[[_Item], str] | None = None
    """What a page adds to a row, because it has the room."""
    is_attached: bool = False
    """Whether it follows the text above it without a gap."""


class Excerpt(NamedTuple, Generic[_Item]):
    """The first of many items, for what is more than rows. The renderer decides how many `draw` gets."""

    items: Sequence[_Item]
    draw: Callable[[Sequence[_Item]], Iterable["Block"]]
    most: int
    noun: str = ""
    """Without it, `draw` itself must say what is left out."""
    gives_way: bool = False
    """Whether it gets even fewer items, down to `least`, if the screen would be too high."""
    least: int = 1
    is_last_resort: bool = False
    """Whether it gives way only when all the others have, one item at a time."""


class Drawing(NamedTuple):
    """A picture in characters, which only a terminal shows. `draw` gets the width that it may fill."""

    draw: Callable[[int], Iterable["Block"]]


class Line(NamedTuple):
    """A line of a drawing. It is never wrapped."""

    parts: Sequence[tuple[str, Tone]]


Block: TypeAlias = Paragraph | Heading | BlankLine | Command | Table[Any] | Excerpt[Any] | Drawing | Line
Blocks: TypeAlias = Iterator[Block]


def more(count: int, noun: str) -> Paragraph:
    text = f"… and {counted(count, f'more {noun}')}. Add --all to show them."
    return Paragraph(text if count else "", "note")


def some(paragraphs: Sequence[Paragraph], most: int, noun: str) -> Excerpt[Paragraph]:
    return Excerpt(paragraphs, iter, most, noun)
