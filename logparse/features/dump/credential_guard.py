"""Keeps the credentials of Kafka Connect and ksqlDB off the screen, and warns if an export holds them."""

from logparse.features.dump.entries import Entry
from logparse.features.dump.query import DumpFile
from logparse.features.dump.reader import Chunk
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.system_topics.credentials import KEY_PREFIXES, without_credentials

_REDACTED = "its records may hold credentials, which were redacted. Add --show-secrets to see them"
_EXPORTED = (
    "the output holds secrets in clear text: credentials of Kafka Connect or ksqlDB. Keep it private."
    " Only the table format redacts them"
)


class CredentialGuard:
    """For one file. With `redacts`, it changes the records; without it, it only warns."""

    def __init__(self, file: DumpFile, findings: list[Finding], *, redacts: bool) -> None:
        self._file, self._findings, self._redacts = file, findings, redacts
        self._has_warned = False

    def check(self, chunk: Chunk) -> Chunk:
        if not any(entry.record.key and entry.record.key.startswith(KEY_PREFIXES) for entry in chunk.entries):
            return chunk
        return chunk._replace(entries=list(map(self._check_entry, chunk.entries)))

    def _check_entry(self, entry: Entry) -> Entry:
        value = without_credentials(entry.record.key, entry.record.value)
        if value is None:
            return entry
        self._warn()
        return entry._replace(record=entry.record._replace(value=value)) if self._redacts else entry

    def _warn(self) -> None:
        if not self._has_warned:
            message = _REDACTED if self._redacts else _EXPORTED
            self._findings.append(Finding(Code.HOLDS_SECRETS, "warning", message, self._file.folder.path))
        self._has_warned = True
