"""The manual cannot drift: its examples run, and its references come from the code."""

import contextlib
import io
import re

import pytest

import logparse
from logparse.findings.codes import Code
from tests.docs.examples import BLOCK, PAGES, rerun
from tests.docs.generated import GENERATED
from tests.support import ROOT


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda p: p.name
)
def test_examples_print_what_they_show(page):
    assert rerun(page) == page.read_text(), "run `make docs`, and read the diff"


@pytest.mark.parametrize("name", GENERATED)
def test_generated_files_are_current(name):
    assert GENERATED[name]() == (ROOT / name).read_text(), "run `make docs`"


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    links = {(page, link) for page in PAGES for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())}
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
    listed = {ROOT / link for page, link in links if page == ROOT / "README.md"}
    assert set(ROOT.glob("docs/*.md")) - listed == set()


def test_links_name_headings_that_exist():
    def anchors(page):
        headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    links = [
        (page, *link) for page in PAGES for link in re.findall(r"\]\(([^)#:]*)#([^)]+)", page.read_text())
    ]
    assert len(links) > 50
    assert [
        (page.name, name, anchor)
        for page, name, anchor in links
        if anchor not in anchors(page.parent / name if name else page)
    ] == []


def test_the_manual_has_at_most_30000_handwritten_words():
    """What `make docs` writes does not count, and nor do the bars of a table."""
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    text = "".join(page.read_text() for page in pages if str(page.relative_to(ROOT)) not in GENERATED)
    text = BLOCK.sub(lambda block: " ".join(re.findall(r"(?m)^\$ .*", block[1])), text)
    assert sum(bool(re.search(r"\w", word)) for word in text.split()) <= 30_000


def test_every_finding_code_has_advice():
    assert [code for code in Code if not code.advice.endswith(".")] == []


def test_the_library_page_runs_and_names_the_whole_api():
    text = (ROOT / "docs/library.md").read_text()
    [(code, expected)] = re.findall(r"(?s)```python\n(.*?)```\s+```text\n(.*?)```", text)
    with contextlib.chdir(ROOT), contextlib.redirect_stdout(io.StringIO()) as output:
        exec(code, {})
    assert output.getvalue() == expected
    assert [name for name in logparse.__all__ if f"`{name}" not in text or not getattr(logparse, name)] == []
