"""Time commands, each once however many targets name it."""

import ctypes
import os
import shlex
import struct
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.commands import Command
from benchmarks.datasets import prepare

LAUNCHER = Path(__file__).with_name("launcher.py")
#: A command is not repeated once its runs have taken this long.
PATIENCE_SECONDS = 20
MOST_JVM_RUNS = 2
#: Under the smallest limit on inotify watches that Linux has by default.
MAX_WATCHED = 5000
IN_OPEN = 0x20
INOTIFY_EVENT = struct.Struct("iIII")


class CommandFailed(Exception):
    pass


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_rss: int
    cpu_seconds: float


class Bench:
    def __init__(self, root: Path, scale: float, runs: int) -> None:
        self.root = root
        self.scale = scale
        self.runs = runs
        self._measured: dict[Command, Measurement] = {}

    def forget(self) -> None:
        """Minutes later the page cache is another, so each benchmark times its peers afresh."""
        self._measured.clear()

    def measure(self, command: Command) -> Measurement:
        """The best time and the worst peak RSS of a few runs."""
        if command not in self._measured:
            argv = command.argv(self._folder(command))
            print(
                f"timing {shlex.join(argv) if Path(argv[0]).name == 'segments' else command.label}",
                file=sys.stderr,
            )
            _warm(self._folder(command), "verify" in argv)
            runs: list[Measurement] = []
            # A first run may meet a cold cache, except a JVM's: that follows ours on the same files.
            least = 1 if command.is_jvm or command.is_cold else 2
            while len(runs) < (min(self.runs, MOST_JVM_RUNS) if command.is_jvm else self.runs):
                if command.is_cold:
                    _evict(self._folder(command))
                runs.append(_run(argv, command))
                is_warming = len(runs) > 1 and runs[-1].seconds < 0.8 * runs[-2].seconds
                if (
                    len(runs) >= least
                    and not is_warming
                    and sum(run.seconds for run in runs) > PATIENCE_SECONDS
                ):
                    break
            self._measured[command] = Measurement(
                min(run.seconds for run in runs),
                max(run.peak_rss for run in runs),
                min(run.cpu_seconds for run in runs),
            )
        return self._measured[command]

    def output(self, command: Command) -> bytes:
        return subprocess.run(command.argv(self._folder(command)), capture_output=True, check=True).stdout

    def closed_logs_opened(self, command: Command) -> tuple[int, int]:
        """How many of a sample of closed segments the command opens, and the sample's size. Linux only."""
        folder = self._folder(command)
        watched: list[Path] = []
        for partition in sorted(folder.glob("topic-*"), key=lambda path: path.name[::-1]):
            if len(watched) < MAX_WATCHED:
                watched += sorted(partition.glob("*.log"))[:-1]
        libc = ctypes.CDLL(None, use_errno=True)
        with open(_checked(libc.inotify_init1(os.O_NONBLOCK)), "rb", buffering=0) as events:
            for log in watched:
                _checked(libc.inotify_add_watch(events.fileno(), bytes(log), IN_OPEN))
            _run(command.argv(folder), command)
            opened = {event[0] for event in INOTIFY_EVENT.iter_unpack(events.readall() or b"")}
        return len(opened), len(watched)

    def _folder(self, command: Command) -> Path:
        return prepare(command.dataset, self.root, self.scale)


def _warm(folder: Path, reads_small_files: bool) -> None:
    """A scan releases the pages that it brought in, so a first run does not warm the cache for the next."""
    for path in (*folder.glob("*.tar.gz"), *folder.glob("events-*/*"), *folder.glob("accounts-*/*")):
        with path.open("rb") as file:
            while file.read(1 << 20):
                pass
    for path in folder.glob("topic-*/*") if reads_small_files else ():
        with path.open("rb", buffering=0) as file:
            file.read(4096)


def _evict(folder: Path) -> None:
    """Only the contents of these files. Their names and inodes stay cached."""
    for parent, _, names in os.walk(folder):
        for name in names:
            descriptor = os.open(f"{parent}/{name}", os.O_RDONLY)
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
            os.close(descriptor)


def _run(argv: list[str], command: Command) -> Measurement:
    output = "terminal" if command.on_terminal else "null"
    launcher = [sys.executable, "-I", "-S", str(LAUNCHER), str(command.memory_cap), output]
    done = subprocess.run([*launcher, *argv], capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise CommandFailed(f"could not start {argv[0]}\n{done.stderr[-1000:]}")
    status, seconds, peak_rss, cpu_seconds = done.stdout.split()
    if status != str(command.exit_status):
        raise CommandFailed(f"exit status {status}\n{done.stderr[-1000:]}")
    return Measurement(float(seconds), int(peak_rss), float(cpu_seconds))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), f"inotify: {os.strerror(ctypes.get_errno())}")
    return result
