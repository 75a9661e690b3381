"""One run of a command: what the shared options asked for, and how its answer leaves the process."""

import os
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from logparse.answers import Answers, SavedOffsets
from logparse.broker.load import Loader
from logparse.broker.model import Inspection
from logparse.broker.purposes import Purpose
from logparse.broker.request import Request
from logparse.findings.codes import Code
from logparse.findings.model import Finding, one_by_one
from logparse.output import phrases, rows
from logparse.output.blocks import Block
from logparse.output.screen import Screen, escape
from logparse.output.streams import write

View = Callable[[phrases.Phrases], Iterable[Block]]

_SECONDS_BETWEEN_DRAWINGS = 0.1

if TYPE_CHECKING:
    from logparse.logdir.deep import Progress


class Invocation:
    """What the shared options asked for."""

    def __init__(
        self, request: Request, output_format: str, show_all: bool, *, is_quiet: bool = False
    ) -> None:
        self.request, self.format, self.show_all = request, output_format, show_all
        self.is_quiet = is_quiet

    def inspect(self, purpose: Purpose = Purpose.STATE) -> Inspection:
        request = self.request._replace(purpose=purpose)
        with self.progress(is_slow=request.is_deep) as on_progress:
            inspection = Loader(request).load(on_progress)
        self.name_running_brokers(inspection)
        return inspection

    def progress(self, *, is_slow: bool = True) -> "AbstractContextManager[Progress | None]":
        return _progress_bar(is_slow and not self.is_quiet and sys.stderr.isatty())

    def name_running_brokers(self, inspection: Inspection) -> None:
        """JSON has them among its findings."""
        for finding in inspection.findings:
            if finding.code == Code.RUNNING_BROKER and self.format != "json":
                self.remark(escape(finding.message))

    def answers(
        self,
        offsets_files: Sequence[str] = (),
        disk_bytes: int | None = None,
        purpose: Purpose = Purpose.STATE,
    ) -> Answers:
        return Answers(self.inspect(purpose), SavedOffsets(offsets_files), disk_bytes=disk_bytes)

    def answers_for_file(
        self,
        output: str,
        offsets_files: Sequence[str],
        disk_bytes: int | None,
        purpose: Purpose = Purpose.STATE,
    ) -> Answers:
        """Refuses an output file that lies among the inputs. Where it can, it does so before a long scan."""
        from logparse.cli.stopping import signals_as_exceptions
        from logparse.output.files import refuse_among_inputs

        click.get_current_context().with_resource(signals_as_exceptions())
        request = self.request
        refuse_among_inputs(
            output,
            [
                *request.paths,
                *request.broker_configs,
                *request.topic_configs,
                *request.broker_logs,
                *offsets_files,
            ],
        )
        answers = self.answers(offsets_files, disk_bytes, purpose)
        refuse_among_inputs(output, _iter_folders(answers.inspection))
        return answers

    def screen(self, stream: Any = None) -> Screen:
        stream = stream or sys.stdout
        colour = stream.isatty() and os.environ.get("TERM") != "dumb" and not os.environ.get("NO_COLOR")
        width = max(40, shutil.get_terminal_size().columns)
        return Screen(width, show_all=self.show_all or _is_piped(stream), colour=colour)

    def render(self, inspection: Inspection, draw: View, screen: Screen | None = None) -> str:
        screen = screen or self.screen()
        say = phrases.Phrases(inspection, wants_detail=self.show_all, show_all=screen.show_all)
        return screen.render(draw(say))

    def audible(self, findings: Iterable[Finding]) -> list[Finding]:
        """The findings that may go to stderr. With --quiet, those are the errors."""
        return [finding for finding in findings if finding.severity == "error" or not self.is_quiet]

    def remark(self, line: str) -> None:
        """Writes a line to stderr, unless --quiet was given."""
        if not self.is_quiet:
            sys.stderr.write(f"{line}\n")

    def _in_order(self, inspection: Inspection, findings: Iterable[Finding]) -> list[Finding]:
        """Only a few are shown. Older metadata was already dealt with, so it must not hide a loss."""
        ranked = sorted(self.audible(findings), key=lambda finding: finding.code == Code.OLDER_METADATA)
        return inspection.attribute(ranked)

    def _warnings(
        self, inspection: Inspection, findings: Iterable[Finding], most_lines: int = 4
    ) -> Iterator[str]:
        """With --all there can be millions, so they come in pages."""
        ordered = self._in_order(inspection, findings)
        remaining = one_by_one(ordered) if self.show_all else iter(ordered)
        screen = self.screen(sys.stderr)._replace(height=most_lines + 1)  # one line counts the rest
        while page := list(islice(remaining, 1000 if self.show_all else None)):
            yield screen.render(
                phrases.draw_findings(page, most_lines, name_brokers=len(inspection.brokers) > 1)
            )

    def warn(self, inspection: Inspection, findings: Iterable[Finding], most_lines: int = 4) -> None:
        sys.stderr.writelines(self._warnings(inspection, findings, most_lines))

    def answer(
        self,
        inspection: Inspection,
        *,
        body: Callable[[], rows.Row],
        table_rows: Callable[[], Iterable[rows.Row | rows.Filled]],
        draw: View,
        findings: Sequence[Finding] = (),
        screen: Screen | None = None,
    ) -> None:
        """JSON carries its findings. In the other formats they go to stderr, last, where they are seen."""
        if self.format == "json":
            write(rows.iter_json(rows.document(inspection, body(), findings)))
            return
        notable = [*inspection.findings, *findings]
        if self.format == "table":
            if screen and screen.height and not screen.show_all:
                taken = sum(page.count("\n") for page in self._warnings(inspection, notable))
                screen = screen._replace(height=screen.height - taken)
            write([self.render(inspection, draw, screen)])
        else:
            write(rows.iter_csv(table_rows()) if self.format == "csv" else rows.iter_jsonl(table_rows()))
        self.warn(inspection, notable)


def _is_piped(stream: Any) -> bool:
    """A file counts as a pipe: whoever reads either of them later cannot add --all."""
    return not stream.isatty()


@contextmanager
def _progress_bar(is_shown: bool) -> "Iterator[Progress | None]":
    if not is_shown:
        yield None
        return
    from rich import console, progress

    columns = progress.BarColumn(), progress.DownloadColumn(binary_units=True), progress.TimeRemainingColumn()
    terminal = console.Console(stderr=True)
    # A thread that redraws the bar would keep the files from being read in several processes.
    with progress.Progress("Reading", *columns, console=terminal, transient=True, auto_refresh=False) as bar:
        task, drawn_at = bar.add_task("", total=None), 0.0

        def advance(done_bytes: int, total_bytes: int) -> None:
            nonlocal drawn_at
            bar.update(task, advance=done_bytes, total=total_bytes)
            if time.monotonic() - drawn_at > _SECONDS_BETWEEN_DRAWINGS:
                drawn_at = time.monotonic()
                bar.refresh()

        yield advance


def _iter_folders(inspection: Inspection) -> Iterator[str]:
    for log_dir in inspection.log_dirs:
        if log_dir.is_whole or log_dir.was_used_by_broker:
            yield log_dir.path
            yield from (f"{log_dir.path}/{folder}" for folder in log_dir.folders)  # any may be a symlink
        yield from (partition.folder.path for partition in log_dir.partitions)
