"""Lets a signal stop a command that writes a file, without leaving a temporary file behind."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from logparse.errors import Interrupted

_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP


def _stop(number: int, _frame: object) -> None:
    for each in _SIGNALS:
        signal.signal(each, signal.SIG_IGN)  # a second signal must not interrupt the cleaning up
    if number == signal.SIGINT:
        raise Interrupted("Ctrl-C", exit_status=130)
    raise Interrupted(signal.Signals(number).name, exit_status=2)


@contextmanager
def signals_as_exceptions() -> Iterator[None]:
    """A signal that is ignored, as SIGHUP is under nohup, stays ignored."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = {number: signal.getsignal(number) for number in _SIGNALS}
    try:
        for number, handler in earlier.items():
            if handler != signal.SIG_IGN:
                signal.signal(number, _stop)
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
