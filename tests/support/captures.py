"""Take captures, and hold their answers against those of the directories."""

import json
import os
import zipfile

from logparse.sources.host import Host
from logparse.sources.processes import ProcessTable
from tests.support.disks import BrokersDisk

from .cli import run

QUESTIONS = (
    ["ls"],
    ["predict"],
    ["explain"],
    ["groups"],
    ["plan", "--free", "1GiB"],
    ["compaction"],
    ["replicas"],
    ["history"],
    ["summary"],
)
DEEP_QUESTIONS = (["ls", "--deep"], ["replicas", "--deep"], ["verify"])


class _OneMachine(ProcessTable):
    def boot_id(self):
        return "the same for every capture"


def steady_host(now_ms):
    """A machine whose clock stands still, and whose volume is 40% full."""
    volume = os.statvfs_result((4096, 4096, 10**6, 6 * 10**5, 6 * 10**5, 0, 0, 0, 0, 255))
    return Host(now_ms=lambda: now_ms, disk=BrokersDisk(lambda _: volume), processes=_OneMachine())


def take(path, output, *options, host=None):
    result = run("capture", path, "--output", output, *options, host=host)
    assert result.exit_code == 0, result.stderr
    return output


def contents(capture):
    with zipfile.ZipFile(capture) as archive:
        return b"".join(name.encode() + archive.read(name) for name in archive.namelist())


def answer(question, paths, *options, host):
    """The exit status and the JSON, without the paths of captures and what depends on the input's kind."""
    result = run(*question, *paths, *options, "--json", host=host)
    text = result.stdout
    for path in paths:
        text = text.replace(f"{path}/", "/") if str(path).endswith(".capture") else text
    return result.exit_code, _without_commands(json.loads(text)) if text else None


def _without_commands(value):
    """A command names its input, and none that removes files is given for a capture."""
    if isinstance(value, list):
        return [_without_commands(item) for item in value]
    if isinstance(value, dict):
        return {key: _without_commands(item) for key, item in value.items() if not _is_left_out(key, item)}
    return value


def _is_left_out(key, value):
    is_action = key == "advice" and not isinstance(value, str)
    return is_action or key in ("now_source", "command", "commands", "remedy", "fixes")


def assert_same_answers(paths, folder, now_ms, *options, deep=False, in_order=True):
    """Captures each path by itself. The captures are read a day later, and without the options.

    Only a directory has steps that are run by hand, which come last. So the order of a plan can differ.
    """
    host, flags = steady_host(now_ms), ["--deep"] if deep else []
    captures = [take(p, folder / f"{n}.capture", *options, *flags, host=host) for n, p in enumerate(paths)]
    for question in DEEP_QUESTIONS if deep else QUESTIONS:
        expected = answer(question, paths, *options, host=host)
        assert expected[0] in (0, 1), question
        found = answer(question, captures, host=steady_host(now_ms + 86_400_000))
        if not in_order:
            found, expected = _unordered(found), _unordered(expected)
        assert found == expected, (question, next(_iter_differences(found, expected)))


def _unordered(value):
    if isinstance(value, list | tuple):
        return sorted(map(_unordered, value), key=repr)
    if isinstance(value, dict):
        return {key: _unordered(item) for key, item in value.items() if key != "step"}
    return value


def _iter_differences(found, expected, place=()):
    if isinstance(found, dict) and isinstance(expected, dict):
        for key in found | expected:
            yield from _iter_differences(found.get(key), expected.get(key), (*place, key))
    elif (
        isinstance(found, list | tuple) and isinstance(expected, list | tuple) and len(found) == len(expected)
    ):
        for pair in zip(found, expected, strict=True):
            yield from _iter_differences(*pair, place)
    elif found != expected:
        yield place, found, expected
