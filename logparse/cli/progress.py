"""Shows on stderr how far a long run has got."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from logparse.units import format_size

Advance = Callable[[int], object]
Stage = Callable[[str, int], Advance]
"""Takes what begins, and its number of bytes."""

_SECONDS_BETWEEN_LINES = 10


class _Lines:
    """For a log file, which cannot show a bar."""

    def __init__(self, title: str, total_bytes: int) -> None:
        self._title, self._total_bytes, self._done_bytes = title, total_bytes, 0
        self._said_at = time.monotonic()

    def __call__(self, size_bytes: int) -> None:
        self._done_bytes += size_bytes
        if time.monotonic() - self._said_at >= _SECONDS_BETWEEN_LINES:
            self._said_at = time.monotonic()
            sys.stderr.write(
                f"{self._title}: {format_size(self._done_bytes)} of {format_size(self._total_bytes)}\n"
            )


@contextmanager
def stages(*, is_quiet: bool) -> Iterator[Stage]:
    if is_quiet:
        yield lambda _title, _total_bytes: lambda _size_bytes: None
    elif not sys.stderr.isatty():
        yield _Lines
    else:
        from rich import console, progress

        columns = (
            progress.BarColumn(),
            progress.DownloadColumn(binary_units=True),
            progress.TimeRemainingColumn(),
        )
        with progress.Progress(
            "{task.description}", *columns, console=console.Console(stderr=True), transient=True
        ) as bars:
            yield lambda title, total_bytes: partial(bars.advance, bars.add_task(title, total=total_bytes))
