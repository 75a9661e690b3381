"""A copy of /proc/PID/environ or /proc/PID/cmdline: words, each of which is ended by a NUL."""

import os
import re
import shlex

from logparse.config.entries import Section, SettingEntry
from logparse.config.formats.shell import read_shell

_START = re.compile(rb"([\w.-]+=[^\0\n]*|[\w./-]{2,})\0[!-~]{2}")
"""A variable or a program, and the start of the next word."""
_ASSIGNMENT = re.compile(r"[\w.-]+=")


def is_process_file(data: bytes) -> bool:
    return _START.match(data) is not None


def read_process_file(data: bytes) -> Section:
    """A variable's place in the file stands for its line. Its value is literal, and may span lines."""
    words, section = os.fsdecode(data).split("\0"), Section()
    if not _ASSIGNMENT.match(words[0]):
        read_shell([(1, shlex.join(words))], section)
        return section
    for number, word in enumerate(words, 1):
        name, is_set, value = word.partition("=")
        if is_set:
            section.entries.append(SettingEntry(number, name, value, "variable"))
    return section
