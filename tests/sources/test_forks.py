"""Work is shared among forks only where that is safe, and a fork that fails changes no result.

Each test has a Python of its own, because this one may have threads.
"""

import json
import subprocess
import sys
from textwrap import dedent

import pytest

from tests.support.cli import ask
from tests.support.encoder import T0, batch

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

START = """
import json, os, signal, sys, threading
from logparse.sources.forks import map_in_processes
caller = os.getpid()
def shared(work=lambda number: None):
    results = list(map_in_processes(lambda n: (work(n), n, os.getpid())[1:], range(300)))
    assert [number for number, _ in results] == list(range(300))
    return {"here": sum(p == caller for _, p in results), "forks": len({p for _, p in results} - {caller})}
"""
END = """
assert not open(f"/proc/self/task/{caller}/children").read()
print(json.dumps(answer))
"""


def run(code, *arguments):
    command = [sys.executable, "-c", START + dedent(code) + END, *map(str, arguments)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, timeout=60).stdout)


@pytest.mark.parametrize(
    ("code", "here", "forks"),
    [
        ("answer = shared()", 0, 8),
        ("signal.signal(signal.SIGCHLD, signal.SIG_IGN); answer = shared()", 0, 8),
        ("threading.Thread(target=threading.Event().wait, daemon=True).start(); answer = shared()", 300, 0),
        # The second fork has the numbers from 32 to 63, and from 288 to 299.
        ("answer = shared(lambda n: n == 40 and os.getpid() != caller and os._exit(1))", 44, 7),
        ("os.fork = lambda: os.stat('/no/such/file'); answer = shared()", 300, 0),
    ],
)
def test_the_results_are_the_same_wherever_the_work_is_done(code, here, forks):
    assert run(code) == {"here": here, "forks": forks}


def test_an_error_is_raised_in_the_caller_and_leaves_no_process():
    code = """
        try:
            shared(lambda number: 1 / (number - 100))
        except ZeroDivisionError as error:
            answer = str(error)
    """
    assert run(code) == "division by zero"


def test_forks_deliver_all_that_one_process_reads(logs):
    for index in range(70):
        partition = logs.partition("orders", index)
        for age in (2, 1, 0):
            partition.segment(batch(index + 1, timestamp=T0 - age))
    logs.write()
    for base in (41, 82):
        with (logs.path / "orders-40" / f"{base:020}.log").open("ab") as log:
            log.write(b"\xff" * 70)
    code = """
        from logparse import inspect
        opened = set()
        sys.addaudithook(lambda event, given: event == "open" and opened.add(str(given[0])))
        found = inspect(sys.argv[1], topics=["orders"]).partitions
        answer = {
            "opened": [path for path in opened if "orders-" in path],
            "ends": [[segment.end_offset for segment in partition.segments] for partition in found],
            "damaged": [partition.partition for partition in found if partition.findings],
        }
    """
    ends = [[count, 2 * count, 3 * count] for count in range(1, 71)]
    assert run(code, logs.path) == {"opened": [], "ends": ends, "damaged": [40]}
    deep = [
        "ls",
        str(logs.path),
        "--deep",
        "--topic",
        "orders",
        "--now",
        "2027-01-01T00:00:00Z",
        "--jobs",
        "2",
    ]
    forked = subprocess.run(
        [sys.executable, "-m", "logparse", *deep, "--json"], stdout=subprocess.PIPE, check=False
    )
    assert json.loads(forked.stdout)["partitions"] == ask(*deep[:-1], "1")["partitions"]
