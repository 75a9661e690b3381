"""A missing extra gives the line that installs it."""

import sys

import pytest

from logparse.errors import MissingExtraError
from logparse.extras import require


def test_one_missing_library_gives_the_line_that_installs_its_extra(monkeypatch):
    require("export", "decoding")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(MissingExtraError, match=r"^decoding needs .*pip install '\.\[export\]'$"):
        require("export", "decoding")


def test_the_single_executable_says_that_it_has_no_extras(monkeypatch):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    with pytest.raises(MissingExtraError, match="the single executable has no extras"):
        require("export", "decoding")
