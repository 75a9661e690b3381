"""Keeps the credentials of Kafka Connect and ksqlDB out of what `dump` prints.

Their topics may have any name, so each record is judged alone. That happens after the search, which
therefore still finds a record by a word that it will not show.
"""

from logparse.features.dump.entries import Entry
from logparse.features.dump.reader import Chunk
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.system_topics.credentials import without_credentials

_MESSAGE = "its records may hold credentials, which were redacted. Add --show-secrets to see them"


def redacted(entry: Entry) -> Entry:
    """The same object, if it holds no credential."""
    record = entry.record
    value = without_credentials(record.key, record.value)
    if value is None:
        return entry
    return Entry(record._replace(value=value), redacted_bytes=len(record.value or b""))


class CredentialGuard:
    """Redacts chunks, and says so once for each folder."""

    def __init__(self, findings: list[Finding]) -> None:
        self._findings = findings
        self._folders_warned_of: set[str] = set()

    def check(self, chunk: Chunk, folder: str) -> Chunk:
        entries = list(map(redacted, chunk.entries))
        if entries != chunk.entries and folder not in self._folders_warned_of:
            self._folders_warned_of.add(folder)
            self._findings.append(Finding(Code.HOLDS_SECRETS, "warning", _MESSAGE, folder))
        return chunk._replace(entries=entries)
