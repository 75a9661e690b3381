"""Runs the manual's ```console blocks, with the clock and the screen fixed."""

import contextlib
import json
import re
import shlex
from unittest import mock

from logparse.output.screen import Screen
from tests.support import FIXTURES, ROOT
from tests.support.cli import run

BLOCK = re.compile(r"(?ms)^```console\n(.*?)^```$")
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("tests/transcripts/*.md"))]
_TRUTH = json.loads((FIXTURES / "tutorial/truth.json").read_text())
_READ_AT_MS = _TRUTH["snapshot_at_ms"] + 3 * 86_400_000 + 60_000


def output_of(command, folder, read_at_ms=_READ_AT_MS):
    """Standard output, then standard error, then any exit status but 0."""
    program, *args = shlex.split(command.replace("\\\n", " "))
    assert program == "segments", f"only segments and cd can be run, not {command!r}"
    draw_command = Screen.command_lines

    def without_folder(screen, words, *options, **named):
        """Where a printed command breaks its lines must not depend on the path of the checkout."""
        shortened = [type(word)(word.replace(f"{folder}/", "")) for word in words]
        return draw_command(screen, shortened, *options, **named)

    with (
        contextlib.chdir(folder),
        mock.patch("time.time_ns", return_value=read_at_ms * 10**6),
        mock.patch.object(Screen, "command_lines", without_folder),
    ):
        result = run(*args, env={"COLUMNS": "80"})
    status = f"[exit {result.exit_code}]\n" if result.exit_code else ""
    return (result.stdout + result.stderr).replace(f"{folder}/", "") + status


def rerun(page):
    """The page's text, with what its commands print today. A `cd` holds for the rest of the page."""
    folder = ROOT

    def replace(block):
        nonlocal folder
        text = ""
        for command in re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)", block[1]):
            text += f"$ {command}\n"
            if command.startswith("cd "):
                folder = (folder / command[3:]).resolve()
            else:
                text += output_of(command, folder)
        return f"```console\n{text}```"

    return BLOCK.sub(replace, page.read_text())
