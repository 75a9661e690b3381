"""Finds the schema that an id stands for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

from logparse.schemas.model import BAD_HEADER, Misfit, Schema, guid_of, is_same_text, spelled

DEFAULT_CONTEXT = "."


def split_subject(qualified: str, context: str = DEFAULT_CONTEXT) -> tuple[str, str]:
    """A subject may name its context, as in `:.context:subject`. Otherwise it is in `context`."""
    if not qualified.startswith(":."):
        return context, qualified
    context, _, subject = qualified[1:].partition(":")
    return context, subject


class Listed(NamedTuple):
    """An id is unique only within a context, so one id can have several of these."""

    schema: Schema
    context: str = DEFAULT_CONTEXT
    subjects: frozenset[str] = frozenset()
    number: int | None = None
    """If it is listed under its GUID, its id."""


class Remote(Protocol):
    def fetch(self, schema_id: int, topic: str | None) -> Schema | None: ...


@dataclass(frozen=True)
class Catalog:
    """The schemas of one cluster. It can be pickled, and is false if there are no schemas to be had."""

    origin: str | None = None
    """Where the schemas come from, in words."""
    listed: Mapping[int, Sequence[Listed]] = field(default_factory=dict, repr=False)
    remote: Remote | None = None
    topic: str | None = None
    faults: Mapping[int, str] = field(default_factory=dict, repr=False)
    """By id, why its file cannot be used."""

    def __bool__(self) -> bool:
        return bool(self.listed or self.remote)

    def for_topic(self, topic: str) -> "Catalog":
        """Where several contexts use an id, the topic's subjects then tell which is meant."""
        return replace(self, topic=topic)

    def schema(self, schema_id: int) -> Schema:
        """Raises `Misfit` if there is none, and `InputError` if a registry fails to answer."""
        if schema_id == BAD_HEADER:
            raise Misfit("its header holds neither a schema's id nor a GUID")
        name = spelled(schema_id)
        if self.remote and (fetched := self.remote.fetch(schema_id, self.topic)):
            return fetched
        if schema_id in self.faults:
            raise Misfit(f"{name} cannot be used: {self.faults[schema_id]}")
        listed = self.listed.get(schema_id)
        if not listed and self.origin:
            raise Misfit(f"{name} is not in {self.origin}")
        if not listed:
            raise Misfit(f"{name} is unknown, as no _schemas topic of this cluster was read")
        candidates = [entry for entry in listed if self._is_of_topic(entry)] or listed
        candidates = [entry for entry in candidates if entry.context == DEFAULT_CONTEXT] or candidates
        first = candidates[0].schema
        if not all(is_same_text(first.kind, first.text, entry.schema.text) for entry in candidates):
            contexts = " and ".join(sorted(entry.context for entry in candidates))
            raise Misfit(f"{name} differs between the contexts {contexts}")
        return first

    def number_of(self, schema_id: int) -> int | None:
        """A registry that is asked for a GUID does not tell the schema's id."""
        if guid_of(schema_id) is None:
            return schema_id
        return next((entry.number for entry in self.listed.get(schema_id, ())), None)

    def _is_of_topic(self, entry: Listed) -> bool:
        """A subject is named TOPIC-key, TOPIC-value or TOPIC-RECORD."""
        return any(subject.rpartition("-")[0] == self.topic for subject in entry.subjects)
