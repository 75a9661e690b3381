"""Reads the log in which a Schema Registry keeps its schemas.

Keys and values are JSON. Only the key type SCHEMA carries a schema. A deletion, whether soft or hard, does
not change what old records were written with, so a deleted schema serves for as long as the log holds it.
"""

import hashlib
import json
from base64 import b64decode
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import UUID

from logparse.broker.model import Partition
from logparse.cluster.model import Cluster
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir.evidence import required
from logparse.logdir.names import SCHEMAS_TOPIC
from logparse.schemas.catalog import Catalog, Listed, split_subject
from logparse.schemas.model import Schema, SchemaReference, id_of_guid, is_same_text
from logparse.segment.batch import Record

_LATEST = -1
_MOST_REFERENCE_LEVELS = 50


@dataclass(eq=False)
class _Version:
    """One version of a subject."""

    context: str
    subject: str
    number: int
    id: int
    kind: str
    text: str
    is_deleted: bool
    guid: bytes
    references: dict[str, tuple[str, str, int]]
    """By name: the context, the subject and the version."""
    bound: dict[str, "_Version | None"] = field(default_factory=dict)
    """What the references meant when this was written. After a hard delete, version numbers start again."""
    is_removed: bool = False


def _typed(value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise TypeError(value)
    return value


def _guid(value: Any) -> bytes:
    """It is a hash. An older registry did not store it, and a newer one works it out so (MD5.ofSchema)."""
    if value.get("md5"):
        return b64decode(value["md5"])
    if value.get("guid"):
        return UUID(value["guid"]).bytes
    parts = [value["schema"].encode(errors="replace")]
    for entry in value.get("references") or ():
        parts += f"{entry['name']}{entry['subject']}".encode(), (entry["version"] % 2**32).to_bytes(4)
    return hashlib.md5(b"".join(parts), usedforsecurity=False).digest()


def _parse_version(value: Any) -> _Version:
    context, subject = split_subject(value["subject"])
    return _Version(
        context=context,
        subject=subject,
        number=_typed(value["version"], int),
        id=_typed(value["id"], int),
        kind=_typed(value.get("schemaType") or "AVRO", str),
        text=_typed(value["schema"], str),
        is_deleted=bool(value.get("deleted")),
        guid=_guid(value),
        references={
            _typed(entry["name"], str): (
                *split_subject(entry["subject"], context),
                _typed(entry["version"], int),
            )
            for entry in value.get("references") or ()
        },
    )


class _Replay:
    """The registry's state, record by record."""

    def __init__(self) -> None:
        self._subjects: defaultdict[tuple[str, str], dict[int, _Version]] = defaultdict(dict)
        self._holders: dict[tuple[str, int], list[_Version]] = {}
        self._schemas: dict[_Version, Schema] = {}
        self.reused_ids: set[int] = set()

    def apply(self, record: Record, *, fills_gaps: bool) -> None:
        """With `fills_gaps`, it only adds what is not known yet."""
        key = json.loads(record.key or b"")
        value = None if record.value is None else json.loads(record.value)
        if key["keytype"] == "SCHEMA" and value is not None:
            self._register(_parse_version(value), fills_gaps)
        elif fills_gaps:
            return
        elif key["keytype"] == "SCHEMA":
            if version := self._subjects[split_subject(key["subject"])].get(key["version"]):
                version.is_removed = True
        elif key["keytype"] == "DELETE_SUBJECT" and value is not None:
            for version in self._subjects[split_subject(value["subject"])].values():
                version.is_deleted |= version.number <= value["version"]
        elif key["keytype"] == "CLEAR_SUBJECT" and value is not None:
            named = value.get("subject") and [self._subjects[split_subject(value["subject"])]]
            for versions in named or self._subjects.values():
                for version in versions.values():
                    version.is_removed |= version.is_deleted

    def _register(self, new: _Version, fills_gaps: bool) -> None:
        versions = self._subjects[new.context, new.subject]
        old = versions.get(new.number)
        if old and old.id == new.id and is_same_text(new.kind, old.text, new.text):
            old.is_deleted, old.is_removed = new.is_deleted, False
            return
        holders = self._holders.setdefault((new.context, new.id), [])
        if holders and not is_same_text(new.kind, holders[0].text, new.text):
            self.reused_ids.add(new.id)
            # KafkaStoreMessageHandler.validateUpdate refuses an id that another schema still holds.
            if fills_gaps or not all(holder.is_removed for holder in holders):
                return
            holders.clear()
        holders.append(new)
        for name, target in new.references.items():
            found = self._find(*target)
            new.bound[name] = found if found and not found.is_removed else None
        if not (old and fills_gaps):
            versions[new.number] = new

    def _find(self, context: str, subject: str, number: int) -> _Version | None:
        versions = self._subjects[context, subject]
        return versions.get(max(versions, default=0) if number == _LATEST else number)

    def _schema(self, version: _Version, levels: int = _MOST_REFERENCE_LEVELS) -> Schema:
        """A missing reference is left out here. Parsing the schema then says what it lacks."""
        if version not in self._schemas:
            # Compaction can leave a referenced version after the one that refers to it.
            targets = {
                name: version.bound[name] or self._find(*target)
                for name, target in version.references.items()
            }
            references = tuple(
                SchemaReference(name, self._schema(target, levels - 1))
                for name, target in targets.items()
                if target and levels
            )
            self._schemas[version] = Schema(version.kind, version.text, references)
        return self._schemas[version]

    def listed(self) -> dict[int, list[Listed]]:
        listed: dict[int, list[Listed]] = {}
        for (context, schema_id), holders in self._holders.items():
            subjects = frozenset(holder.subject for holder in holders)
            listed.setdefault(schema_id, []).append(Listed(self._schema(holders[0]), context, subjects))
            for guid, holder in {holder.guid: holder for holder in holders}.items():
                entry = Listed(self._schema(holder), context, subjects, schema_id)
                listed.setdefault(id_of_guid(guid), []).append(entry)
        return listed


def _read_copy(copy: Partition, replay: _Replay, findings: list[Finding], *, fills_gaps: bool) -> None:
    not_understood = []
    for _, batch, records in required(copy.evidence.records(findings)):
        for record in () if batch.is_control else records:
            try:
                replay.apply(record, fills_gaps=fills_gaps)
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                not_understood.append(record.offset)
    if not_understood and not fills_gaps:
        message = (
            f"skipped {len(not_understood):,} of its records, which are not in Schema Registry's format;"
            f" the first is at offset {not_understood[0]}"
        )
        findings.append(Finding(Code.DOUBTFUL_SCHEMAS, "warning", message, copy.path))


def _copies(cluster: Cluster, findings: list[Finding]) -> list[Partition]:
    """The best comes first. If the topic was deleted, the folders of one incarnation stand in for it."""
    if best := cluster.best_replicas.get((SCHEMAS_TOPIC, 0)):
        copies = [replica.partition for replica in cluster.copies[SCHEMAS_TOPIC, 0]]
        return sorted(copies, key=lambda copy: (copy is not best.partition, -copy.log_end_offset))
    left = [p for broker in cluster.brokers for p in broker.partitions if p.topic == SCHEMAS_TOPIC]
    left = sorted((p for p in left if p.partition == 0), key=lambda copy: -copy.log_end_offset)
    if len({copy.topic_id for copy in left}) > 1:
        message = f"these folders are of several topics named {SCHEMAS_TOPIC}, none live, so none was used"
        findings.append(Finding(Code.DOUBTFUL_SCHEMAS, "warning", message, left[0].path))
        return []
    return left


def read_schemas_topic(cluster: Cluster, findings: list[Finding]) -> Catalog:
    """The best copy decides. The others add what it lacks, through damage or compaction."""
    copies = _copies(cluster, findings)
    if not copies:
        return Catalog()
    replay, damage = _Replay(), list[Finding]()
    for copy in copies:
        _read_copy(copy, replay, damage, fills_gaps=copy is not copies[0])
    # Damage here costs no record that was asked for. A record whose schema is lost says so itself.
    findings += (replace(finding, severity="warning") for finding in damage if finding.severity != "info")
    if replay.reused_ids:
        ids = ", ".join(map(str, sorted(replay.reused_ids)[:10]))
        message = f"more than one schema has had the id {ids}; the one that the registry would serve is used"
        findings.append(Finding(Code.DOUBTFUL_SCHEMAS, "warning", message, copies[0].path))
    return Catalog(f"the topic {SCHEMAS_TOPIC}", replay.listed())
