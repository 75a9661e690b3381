"""The options and the exit status of `segments watch`."""

import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

import click

from logparse.broker.follow import Follower
from logparse.broker.purposes import Purpose
from logparse.cli.invocation import Invocation
from logparse.cli.options import DURATION, inspecting
from logparse.errors import InputError
from logparse.features.watch import rows, text
from logparse.features.watch.events import Period, SegmentEvent
from logparse.features.watch.watcher import Watcher
from logparse.output.blocks import Drawing
from logparse.output.outlets import is_output_closed
from logparse.output.rows import iter_jsonl
from logparse.output.streams import write

_COUNTDOWN_ROWS = 8
_Show = Callable[[list[SegmentEvent]], None]


@inspecting("watch", formats=("table", "jsonl"))
@click.option(
    "--interval",
    "interval_ms",
    type=DURATION,
    default="1s",
    show_default=True,
    help="The time between two readings of the log dirs.",
)
@click.option(
    "--for",
    "duration_ms",
    type=DURATION,
    help="Stop after this time. By default it runs until you press Ctrl-C.",
)
def command(run: Invocation, interval_ms: int, duration_ms: int | None) -> None:
    """Count down to each deletion, and see whether it happens.

    It prints a line for each roll, each rename to .deleted and each removal, with the observed time
    and the predicted time. It keeps no file open between readings.

    \b
      segments watch /var/lib/kafka --broker-config server.properties
    """
    if run.request.now or run.request.deep or run.request.overrides:
        raise InputError(
            "watch follows a real broker on the real clock, so it takes no --now, --set or --deep"
        )
    now_ms = run.request.host.now_ms
    began_ms = polled_ms = now_ms()
    follower = Follower(run.request._replace(purpose=Purpose.RECORDING))
    watcher = Watcher(follower.inspection)
    if watcher.inspection.clock.source == "capture":
        raise InputError("an archive does not change, and a bucket cannot be watched; try `segments predict`")
    run.name_running_brokers(watcher.inspection)
    run.warn(watcher.inspection, watcher.inspection.findings)

    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), _display(run, watcher) as show:
        show([])
        while not is_output_closed() and (not duration_ms or now_ms() - began_ms < duration_ms):
            time.sleep(max(interval_ms // 10, polled_ms + interval_ms - now_ms()) / 1000)
            previous_ms, polled_ms = polled_ms, now_ms()
            show(watcher.observe(follower.news(), Period(previous_ms, now_ms())))
    signal.signal(signal.SIGTERM, earlier)
    write(
        iter_jsonl([rows.tally_row(watcher)]) if run.format == "jsonl" else [f"{text.tally_text(watcher)}.\n"]
    )


@contextmanager
def _display(run: Invocation, watcher: Watcher) -> Iterator[_Show]:
    def lines(events: list[SegmentEvent]) -> str:
        return run.render(
            watcher.inspection, lambda say: [Drawing(partial(text.draw_event, say, e)) for e in events]
        )

    def countdown(most: int | None = None) -> str:
        now_ms = run.request.host.now_ms()
        return run.render(watcher.inspection, lambda say: text.draw_countdown(say, watcher, now_ms, most))

    if run.format == "jsonl":
        yield lambda events: write(iter_jsonl(map(rows.event_row, events)))
    elif not sys.stdout.isatty():
        write([countdown(), "\n"])
        yield lambda events: write([lines(events)])
    else:
        from rich.live import Live
        from rich.text import Text

        with Live(auto_refresh=False, transient=True) as live:

            def show(events: list[SegmentEvent]) -> None:
                if events:
                    live.console.print(Text.from_ansi(lines(events).rstrip("\n")))
                live.update(Text.from_ansi("\n" + countdown(_COUNTDOWN_ROWS).rstrip("\n")), refresh=True)

            yield show
