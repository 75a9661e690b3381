"""Opens a text file as people save it: with a BOM, CRLF, UTF-16, or a terminal's colours."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from logparse.errors import InputError
from logparse.units import format_size

_MAX_BYTES = 256 << 20
_PASTED_WITH_TEXT = r"\x1b\[[0-9;?]*[A-Za-z]|[\ufeff\u200b\x1a]"
"""A terminal's colours, and marks that have no width."""


class LineError(InputError):
    """From a reader that knows the line and not the file."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


def read_bytes(path: str, max_bytes: int = _MAX_BYTES) -> bytes:
    """A pipe will do, as in `--topic-config <(kafka-topics.sh ...)`."""
    try:
        with open(path, "rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise unreadable(path, error) from None
    if len(data) > max_bytes:
        raise InputError(f"{path} is too large: a text file may have {format_size(max_bytes)} at most")
    return data


def unreadable(path: str, error: OSError) -> InputError:
    return InputError(f"{path} cannot be read: {(error.strerror or str(error)).lower()}")


@contextmanager
def open_large(path: str, last_bytes: int | None = None) -> Iterator[IO[str]]:
    """For a file, plain or gzipped, that is read as a stream, and of which only the ASCII matters."""
    import gzip
    import json

    with open(path, "rb") as file:
        if last_bytes is not None:
            file.seek(max(0, file.seek(0, io.SEEK_END) - last_bytes))
        data = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        head = data.peek(4)[:4]  # a log that was truncated while it was open begins with zeros
        with io.TextIOWrapper(data, json.detect_encoding(head) if any(head) else "utf-8", "replace") as text:
            yield text


def decode(path: str, data: bytes) -> str:
    import charset_normalizer  # slow to import

    # By default it would believe a mention such as -Dfile.encoding=ISO-8859-1.
    best = charset_normalizer.from_bytes(data, preemptive_behaviour=False).best()
    if best is None:
        raise error_at(path, 1, "it is binary, or in an unknown encoding; expected text, such as UTF-8")
    return str(best)


def split_lines(text: str) -> list[str]:
    return re.split(r"\r{0,3}\n|\r", re.sub(_PASTED_WITH_TEXT, "", text).replace("\xa0", " "))


def read_lines(path: str) -> list[str]:
    return split_lines(decode(path, read_bytes(path)))


def nothing_understood(path: str, lines: list[str], cause: str) -> InputError:
    return error_at(path, next((number for number, line in enumerate(lines, 1) if line.strip()), 1), cause)


def error_at(path: str, line: int, cause: object) -> InputError:
    return InputError(f"{path}, line {line}: {cause}")
