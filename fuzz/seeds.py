"""First inputs, from the recordings of real brokers."""

import gzip
import io
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from crc32c import crc32c

FIXTURES = Path(__file__).parent.parent / "fixtures"
MAX_BYTES = 4096


def entries(log: bytes) -> Iterator[tuple[int, int]]:
    """The start and end of each entry, as far as they frame."""
    start = 0
    while start + 21 < (end := start + 12 + int.from_bytes(log[start + 8 : start + 12])) <= len(log):
        yield start, end
        start = end


def reseal(log: bytes) -> bytes:
    """A mutation would hardly ever get past the CRC, so each entry that frames is given a good one."""
    sealed = bytearray(log)
    for start, end in entries(log):
        if log[start + 16] == 2:
            sealed[start + 17 : start + 21] = crc32c(log[start + 21 : end]).to_bytes(4)
        else:
            sealed[start + 12 : start + 16] = zlib.crc32(log[start + 16 : end]).to_bytes(4)
    return bytes(sealed)


def recorded(*endings: str) -> Iterator[tuple[str, bytes]]:
    """The name and first bytes of each file in the snapshots whose name ends so."""
    for path in sorted(FIXTURES.glob("*/snapshot.tar.gz")):
        with tarfile.open(path) as archive:
            for member in archive:
                if member.name.endswith(endings) and (file := archive.extractfile(member)):
                    yield member.name, file.read(1 << 16)


def logs() -> Iterator[bytes]:
    for name, data in recorded(".log"):
        yield data[:MAX_BYTES]
        if "/__" in name:
            yield from (data[start:end] for start, end in list(entries(data))[:40])


def texts(pattern: str) -> Iterator[bytes]:
    return (path.read_bytes() for path in sorted(FIXTURES.glob(f"*/{pattern}")))


def archives() -> Iterator[bytes]:
    name, log = next((name, data) for name, data in recorded(".log") if data and "/__" not in name)
    for layout in (tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT):
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w", format=layout) as archive:
            member = tarfile.TarInfo(name)
            member.size, member.mtime = len(log[:400]), 1_700_000_000.5
            archive.addfile(member, io.BytesIO(log))
            link = tarfile.TarInfo(f"copy/{name}")
            link.type, link.linkname = tarfile.LNKTYPE, name
            archive.addfile(link)
        yield buffer.getvalue()[:MAX_BYTES]
    for path in sorted(FIXTURES.glob("*/snapshot.tar.gz")):  # GNU tar's own, with sparse members
        yield gzip.decompress(path.read_bytes())[: 2 * MAX_BYTES]
