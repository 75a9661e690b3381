"""Runs Google's compiler in a process of its own, because it writes its errors straight to stderr.

Starting that takes far longer than compiling a schema, so one process serves them all. It runs this file.
"""

import atexit
import json
import os
import selectors
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

_ERRORS = "errors"


class _Compiler:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def run(self, folder: Path, arguments: list[str], timeout_seconds: float) -> str | None:
        """None if it succeeds, and otherwise what it wrote. It may raise `TimeoutError`."""
        (folder / _ERRORS).touch()
        with self._lock:
            answer = b""
            try:
                answer = self._ask(json.dumps([str(folder.absolute()), arguments]), timeout_seconds)
            finally:
                if not answer:
                    self.stop()
        return None if answer == b"0\n" else (folder / _ERRORS).read_text("utf-8", "replace")

    def _ask(self, request: str, timeout_seconds: float) -> bytes:
        """The answer is empty if the compiler has crashed."""
        if not self._process or self._process.poll() is not None:
            self.stop()
            self._process = subprocess.Popen(
                [sys.executable, "-P", __file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                bufsize=0,
            )
        assert self._process.stdin
        assert self._process.stdout
        with suppress(BrokenPipeError):
            self._process.stdin.write(f"{request}\n".encode())
        with selectors.DefaultSelector() as selector:
            selector.register(self._process.stdout, selectors.EVENT_READ)
            if not selector.select(timeout_seconds):
                raise TimeoutError
        return self._process.stdout.readline()

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            with process:
                process.kill()

    def forget(self) -> None:
        """A forked process must not talk to its parent's compiler."""
        self._lock, self._process = threading.Lock(), None


def _serve() -> None:
    """It ends with its input, and so with its parent."""
    from grpc_tools import protoc

    for request in sys.stdin:
        folder, arguments = json.loads(request)
        os.chdir(folder)
        with Path(_ERRORS).open("wb") as errors:
            os.dup2(errors.fileno(), sys.stderr.fileno())
        print(protoc.main(["protoc", *arguments]), flush=True)


COMPILER = _Compiler()
atexit.register(COMPILER.stop)
os.register_at_fork(after_in_child=COMPILER.forget)

if __name__ == "__main__":
    _serve()
