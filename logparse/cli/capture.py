"""The options of `segments capture`."""

import sys
from collections.abc import Sequence
from functools import partial

import click

from logparse.broker.purposes import Purpose
from logparse.cli.invocation import Invocation
from logparse.cli.options import inspecting
from logparse.errors import InputError
from logparse.output.files import save_bytes


@inspecting("capture", formats=())
@click.option(
    "--output", metavar="FILE", required=True, help="Write the capture to this file. Use - for stdout."
)
@click.option("--offsets", "offsets_files", multiple=True, hidden=True)
def command(run: Invocation, output: str, offsets_files: Sequence[str]) -> None:
    """Save what the other commands need, without any message content.

    A capture is one small file. Give it as PATH, alone or with those of other brokers, and the
    commands answer as they did here at this moment. With --deep, it also keeps what `verify` finds
    and what `replicas --deep` compares. Only `dump`, `export`, `repair` and questions about single
    records need the log dir itself.

    \b
      segments capture /var/lib/kafka --output broker-1.capture
      kubectl exec kafka-0 -- /tmp/segments capture --output - > kafka-0.capture
    """
    from logparse.features.capture import take, text  # `segments --help` loads every command

    if run.request.overrides or offsets_files:
        flag = "--set" if run.request.overrides else "--offsets"
        raise InputError(f"a capture does not keep {flag}; give it to the command that reads the capture")
    if output == "-" and sys.stdout.isatty():
        raise InputError("a capture is not text. Redirect standard output, and run exec or ssh without -t")
    purpose = Purpose.RECORDING_VERDICT if run.request.deep else Purpose.RECORDING
    host = run.request.host
    began_at_ms = host.now_ms()
    inspection = run.answers_for_file(output, (), None, purpose).inspection
    writer = take.CaptureWriter(inspection, began_at_ms, host.processes.boot_id())
    save_bytes(output, writer)
    if not run.is_quiet:
        stream = sys.stderr if output == "-" else sys.stdout
        draw = partial(text.draw, output=output, size_bytes=writer.size_bytes)
        stream.write(run.render(inspection, draw, run.screen(stream)))
    run.warn(inspection, [*inspection.findings, *writer.findings])
