"""The clock, and waiting on it."""

import time


def now_ms():
    return time.time_ns() // 1_000_000


def sleep_until(at_ms):
    time.sleep(max(0, at_ms - now_ms()) / 1000)


def wait_for(condition, what, timeout=120):
    """Poll until `condition()` is true and return its value. The timeout is generous: it only ends a hang."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(0.05)
    return value
