"""Spares a dump the schemas, and the import of their code, until a record needs them."""

from functools import cached_property
from typing import TYPE_CHECKING

from logparse.broker.model import Inspection
from logparse.features.dump.query import Query
from logparse.findings.model import Finding
from logparse.segment.batch import Record

if TYPE_CHECKING:
    from logparse.features.dump.decoding import Decoding


class DecodingWhenNeeded:
    def __init__(self, inspection: Inspection, query: Query, findings: list[Finding]) -> None:
        self._inspection, self._query, self._findings = inspection, query, findings
        self.of([])  # a bad --schemas is refused before anything is printed

    @cached_property
    def _decoding(self) -> "Decoding":
        from logparse.features.dump.decoding import Decoding

        return Decoding(self._inspection, self._query, self._findings)

    def of(self, records: list[Record]) -> "Decoding | None":
        """A key that names a schema begins with a zero."""
        keys = (record.key or b"" for record in records) if self._query.is_key_text else ()
        return self._decoding if self._query.decode or any(key.startswith(b"\0") for key in keys) else None
