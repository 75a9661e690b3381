"""Opens a text file as people save it: with a BOM, CRLF, UTF-16, or a terminal's colours."""

import codecs
import re

from logparse.errors import InputError

_MAX_BYTES = 256 << 20
_SAMPLE_BYTES = 4096
_BINARY = re.compile(r"[\x01-\x06\x0e-\x19]|\0\0")
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_lines(path: str) -> list[str]:
    """A pipe will do, as in `--topic-config <(kafka-topics.sh ...)`."""
    try:
        with open(path, "rb") as file:
            data = file.read(_SAMPLE_BYTES)
            if len(_BINARY.findall(_decode(data))) > len(data) // 20 + 1:
                raise error_at(path, 1, "it is binary; expected a configuration file or a tool's output")
            data += file.read(_MAX_BYTES)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {(error.strerror or str(error)).lower()}") from None
    if len(data) > _MAX_BYTES:
        raise InputError(f"{path} is too large to be a configuration file or a tool's output")
    text = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]|[\ufeff\u200b\x1a]", "", _decode(data)).replace("\xa0", " ")
    return re.split(r"\r{0,3}\n|\r|\0+", text)  # NUL separates the lines of /proc/PID/environ


def _decode(data: bytes) -> str:
    encoding = next((name for bom, name in _BOMS if data.startswith(bom)), None)
    if not encoding and len(sample := data[:200]) >= 4:
        if sample[1::2].count(0) > len(sample) // 3:
            encoding = "utf-16-le"
        elif sample[::2].count(0) > len(sample) // 3:
            encoding = "utf-16-be"
    if encoding:
        return data.decode(encoding, errors="replace")
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


def nothing_understood(path: str, lines: list[str], cause: str) -> InputError:
    return error_at(path, next((number for number, line in enumerate(lines, 1) if line.strip()), 1), cause)


def error_at(path: str, line: int, cause: object) -> InputError:
    return InputError(f"{path}, line {line}: {cause}")
