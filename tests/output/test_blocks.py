"""The two renderers, without any view."""

import pytest

from logparse.features.report.markup import render
from logparse.output.blocks import GAP, Column, Command, Excerpt, Heading, Line, Paragraph, Table, figures
from logparse.output.screen import Screen

HOSTILE = "<b>\x1b[2J\n"
EVERY_PLACE = [
    Paragraph(HOSTILE),
    Heading(HOSTILE),
    Command([HOSTILE]),
    Table([Column("NAME")], [[HOSTILE]]),
    Table([Column("NAME")], [[f"{HOSTILE}語"]]),
]


def numbers(total, **options):
    return Excerpt(range(total), lambda shown: [Paragraph(str(n)) for n in shown], 10, "number", **options)


def test_a_terminal_gets_no_control_character():
    text = Screen(80).render([*EVERY_PLACE, Line([(HOSTILE, "")])])
    assert (text.count(r"<b>\x1b[2J\n"), "\x1b" in text) == (6, False)


def test_a_page_gets_no_markup():
    page = render(EVERY_PLACE)
    assert (page.count(r"&lt;b&gt;\x1b[2J\n"), "<b>" in page) == (5, False)


@pytest.mark.parametrize(("draw", "count"), [(Screen(80).render, 3), (render, 500)])
def test_a_row_that_is_not_shown_is_not_made(draw, count):
    made = []

    def row(number):
        made.append(number)
        return [number]

    text = draw([Table(figures("N"), range(100_000), row, most=3)])
    assert made == list(range(count))
    assert f"{100_000 - count:,} more rows" in text


def test_gaps_join_and_empty_columns_go():
    table = Table([Column("A"), Column("B"), *figures("C")], [["語", "", 1], ["abc", "", 20]])
    blocks = [GAP, Paragraph("one"), GAP, Paragraph(""), Table([Column("A")], []), table, GAP]
    assert Screen(80).render(blocks) == "one\n\nA     C\n語    1\nabc  20\n"


@pytest.mark.parametrize(("height", "shown"), [(30, 10), (13, 10), (12, 9), (4, 1), (1, 1), (-3, 1)])
def test_an_excerpt_gives_way_down_to_one_item(height, shown):
    text = Screen(80, height=height).render([Paragraph("top"), numbers(50, gives_way=True), Paragraph("end")])
    rest = f"… and {50 - shown} more numbers. Add --all to show them."
    assert text.splitlines() == ["top", *map(str, range(shown)), rest, "end"]


def test_nothing_else_gives_way():
    assert Screen(80, height=5).render([numbers(11)]).split() == list(map(str, range(11)))
    assert len(Screen(80, show_all=True, height=5).render([numbers(50, gives_way=True)]).split()) == 50


def test_a_command_breaks_only_between_its_words():
    text = Screen(20).render([Command(["rm", "-r", "'/a path/that is long'", "b"])])
    assert text == "  rm -r \\\n    '/a path/that is long' \\\n    b\n"


def test_a_size_stays_with_its_unit():
    assert Screen(20).wrap("The topic holds 158 KiB of data.") == ["The topic holds", "158 KiB of data."]
