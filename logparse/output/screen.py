"""Fits blocks to a terminal. Whatever comes from disk is escaped here, once."""

import re
import textwrap
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import islice, starmap
from math import ceil
from typing import Any, NamedTuple, assert_never

from logparse.advice.words import NewLine
from logparse.output.blocks import (
    GAP,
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
    Tone,
    more,
)

_CODES: dict[Tone, int] = {"strong": 1, "note": 2, "bad": 31, "good": 32, "warning": 33, "action": 36}
_ROWS_AT_ONCE = 8192
_BEFORE_UNIT = re.compile(r"(?<=[0-9]) (?=([KMGTPE]i)?B\b)")
_BETWEEN = "  "
_LEAST_WIDTH = 12
_WIDEST_PARAGRAPH = 100


def escape(text: str) -> str:
    """Control characters, which could redraw the terminal, become their Python escapes."""
    if text.isprintable() or text.replace(NBSP, "").isprintable():
        return text
    return "".join(c if c.isprintable() or c == NBSP else c.encode("unicode_escape").decode() for c in text)


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(map(_character_width, text))


def _character_width(character: str) -> int:
    if unicodedata.combining(character):
        return 0
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1


class Screen(NamedTuple):
    """A terminal may get fewer rows than there are. A name is never cut, because the user may type it."""

    width: int
    show_all: bool = False
    """Whether every row is shown, each on one line."""
    colour: bool = False
    height: int | None = None
    """Unless all is shown, the excerpts that give way are shortened to fit this."""
    margin: int | None = None
    """A longer line counts towards the height with the rows that it takes on a terminal of this width."""

    def render(self, blocks: Iterable[Block]) -> str:
        if self.height is None or self.show_all:
            lines = self._lines(blocks, None)
        else:
            lines = self._fitted(list(blocks), self.height)
        return "\n".join(lines).rstrip("\n") + "\n" if lines else ""

    def paint(self, text: str, tone: Tone) -> str:
        return f"\x1b[{_CODES[tone]}m{text}\x1b[0m" if tone and self.colour else text

    def wrap(self, text: str, lead: str = "", *, hangs: bool = False) -> list[str]:
        text, width = escape(text).rstrip(" "), min(self.width, _WIDEST_PARAGRAPH)
        if text and len(lead) + len(text) <= width:
            return [lead + text.replace(NBSP, " ")]
        lines = textwrap.wrap(
            _BEFORE_UNIT.sub(NBSP, text),
            width,
            initial_indent=lead,
            subsequent_indent=" " * (len(lead) + 2 * hangs),
            break_on_hyphens=False,
            break_long_words=False,
        )
        return [line.replace(NBSP, " ") for line in lines]

    def command_lines(self, words: Sequence[str], lead: str) -> list[str]:
        lines = [lead + words[0]]
        for word in words[1:]:
            if isinstance(word, NewLine) or len(lines[-1]) + len(word) + 3 > self.width:
                lines[-1] += " \\"
                lines.append(f"{lead}  {word}")
            else:
                lines[-1] += f" {word}"
        return list(map(escape, lines))

    def _fitted(self, blocks: list[Block], height: int) -> list[str]:
        def rows_with(room: int | None) -> int:
            lines = self._replace(colour=False)._lines(blocks, room)
            return sum(max(1, ceil(width_of(line) / self.margin)) if self.margin else 1 for line in lines)

        if rows_with(None) <= height:
            return self._lines(blocks, None)
        if room := bisect_right(range(1, height), height, key=rows_with):
            return self._lines(blocks, room)
        spare = max((len(b.items) for b in blocks if isinstance(b, Excerpt) and b.is_last_resort), default=1)
        fitting = (room for room in range(-1, -spare, -1) if rows_with(room) <= height)
        return self._lines(blocks, next(fitting, 1 - spare))

    def _lines(self, blocks: Iterable[Block], room: int | None) -> list[str]:
        """An excerpt that gives way may have `room` items. Below 0, each last resort loses so many."""
        lines: list[str] = []

        def add(*blocks: Block) -> None:
            for block in blocks:
                match block:
                    case Paragraph(text, tone, lead, hangs):
                        lines.extend(self.paint(line, tone) for line in self.wrap(text, lead, hangs=hangs))
                    case BlankLine():
                        if lines and lines[-1]:
                            lines.append("")
                    case Heading(text):
                        add(GAP, Paragraph(text, "strong"))
                    case Command(words, lead):
                        lines.extend(self.paint(line, "action") for line in self.command_lines(words, lead))
                    case Table():
                        if not block.is_attached:
                            add(GAP)
                        shown = self._first(block.items, block.most)
                        lines.extend(self._table_lines(block, shown))
                        add(more(len(block.items) - len(shown), block.noun))
                    case Excerpt():
                        shown = self._first(block.items, block.most)
                        if block.gives_way and room is not None:
                            shown = shown[: max(room, block.least)]
                        elif block.is_last_resort and room is not None:
                            shown = shown[: max(len(shown) + min(room, 0), block.least)]
                        add(*block.draw(shown))
                        if block.noun:
                            add(more(len(block.items) - len(shown), block.noun))
                    case Drawing(draw):
                        add(*draw(self.width))
                    case Line(parts):
                        lines.append("".join(self.paint(escape(text), tone) for text, tone in parts))
                    case _:
                        assert_never(block)

        add(*blocks)
        return lines

    def _first(self, items: Sequence[Any], most: int | None) -> Sequence[Any]:
        """A single extra item is shown, because a note about it needs a line too."""
        return items if self.show_all or most is None or len(items) <= most + 1 else items[:most]

    def _table_lines(self, table: Table[Any], shown: Sequence[Any]) -> list[str]:
        """Works a column at a time, because there can be a million rows."""
        rows = map(table.row, shown) if table.row else shown
        every = zip(table.columns, _as_columns(table.columns, rows), strict=True)
        filled = [(column, texts) for column, texts in every if any(islice(texts, 1, None))]
        if not filled:
            return []
        is_ascii = all("".join(texts).isascii() for _, texts in filled)
        needed = [max(map(len if is_ascii else width_of, texts)) for _, texts in filled]
        for index in reversed(range(len(filled))):
            if filled[index][0].is_optional and self._excess(needed) > 0:
                del filled[index], needed[index]
        columns, cells = zip(*filled, strict=True)
        widths, grid = self._shrunk(columns, needed), zip(*cells, strict=True)
        if is_ascii and widths == needed:
            aligns = (">" if column.kind == "figure" else "<" for column in columns)
            form = _BETWEEN.join(f"{{:{align}{width}}}" for align, width in zip(aligns, widths, strict=True))
            texts = list(map(str.rstrip, starmap(form.format, grid)))
        else:
            texts = [self._row_text(row, widths, columns) for row in grid]
        if self.show_all and not self.colour:
            return texts
        tones: list[Tone] = ["note", *(table.tone(item) if table.tone else "" for item in shown)]
        return [
            self.paint(line, tone)
            for text, tone in zip(texts, tones, strict=True)
            for line in text.split("\n")
        ]

    def _excess(self, widths: Sequence[int]) -> int:
        return 0 if self.show_all else sum(widths) + len(_BETWEEN) * (len(widths) - 1) - self.width

    def _shrunk(self, columns: Sequence[Column], needed: list[int]) -> list[int]:
        widths, names = list(needed), [index for index, column in enumerate(columns) if column.kind == "name"]
        for _ in range(self._excess(widths) if names else 0):
            widest = max(names, key=widths.__getitem__)
            if widths[widest] > _LEAST_WIDTH:
                widths[widest] -= 1
        return widths

    def _row_text(self, row: Sequence[Any], widths: Sequence[int], columns: Sequence[Column]) -> str:
        """After a name that is wider than its column, the row goes on in the next line, as in `df`."""
        lines, start = [""], 0
        for text, width, column in zip(row, widths, columns, strict=True):
            spare = width - width_of(text)
            position = start + spare if column.kind == "figure" else start
            if spare < 0:  # it starts further left, if that keeps it on the screen
                position = min(start, max(len(_BETWEEN), self.width - width_of(text)))
            if text:
                taken = width_of(lines[-1])
                if taken and taken + len(_BETWEEN) > position:
                    lines.append("")
                    taken = 0
                lines[-1] += " " * (position - taken) + text
            start += width + len(_BETWEEN)
        return "\n".join(lines)


def _as_columns(columns: Sequence[Column], rows: Iterable[Sequence[object]]) -> list[list[str]]:
    """Each with its title. Only some rows exist at a time, and their equal texts are kept once."""
    found = [_texts([column.title]) for column in columns]
    rest = iter(rows)
    while some := list(islice(rest, _ROWS_AT_ONCE)):
        for column, cells in zip(found, zip(*some, strict=True), strict=True):
            texts = _texts(cells)
            column.extend(map(dict[str, str]().setdefault, texts, texts))
    return found


def _texts(cells: Iterable[object]) -> list[str]:
    texts = [str(cell).replace(NBSP, " ") for cell in cells]
    return texts if "".join(texts).isprintable() else list(map(escape, texts))
