"""Finds the brokers among the sections of a file, which may describe a whole cluster and its clients."""

from dataclasses import dataclass
from itertools import pairwise

from logparse.config.entries import Section, SettingEntry
from logparse.config.images import is_broker_image
from logparse.config.keys import SYNONYMS
from logparse.config.names import is_kafka_like, of_variable, respelled
from logparse.config.text import LineError


@dataclass(frozen=True, slots=True)
class Brokers:
    sections: list[Section]
    """One for each node id, and one for all the brokers whose id the file does not give."""
    left_out: list[SettingEntry]
    """Settings of the containers that are no brokers."""


def find_brokers(sections: list[Section]) -> Brokers:
    kept = {id(section) for section in _broker_containers(sections)}
    nodes = [section for section in sections if not section.is_container or id(section) in kept]
    # Without an id, a controller's settings could not be told from the brokers'.
    if any(_has_settings(section) and not _is_controller(section) for section in nodes):
        nodes = [section for section in nodes if _node_id(section) or not _is_controller(section)]

    shared = [section for section in nodes if not section.is_container and not _node_id(section)]
    groups: dict[str | None, list[Section]] = {}
    for section in nodes:
        if section.is_container or _node_id(section):
            groups.setdefault(_node_id(section), []).append(section)
    merged = [_merge([*shared, *group]) for group in groups.values()] or [_merge(shared)]
    used = {entry for section in merged for entry in section.entries}
    others = (entry for section in sections for entry in section.entries if entry not in used)
    return Brokers(merged, [entry for entry in others if respelled(entry.name) in SYNONYMS])


def _broker_containers(sections: list[Section]) -> list[Section]:
    """By the best evidence there is: set-up jobs share the broker's image, and clients its variables."""
    containers = [section for section in sections if section.is_container]
    servers = [section for section in containers if not section.runs_client]
    by_image = [section for section in servers if is_broker_image(section.image)]
    certain = [
        section
        for section in servers
        if section.starts_kafka_directly
        or _node_id(section)
        or (is_broker_image(section.image) and _has_storage_settings(section))
    ]
    likely = [section for section in by_image if _has_settings(section) or section.references]
    if certain or likely or any(_has_settings(section) for section in sections if not section.is_container):
        return certain or likely or by_image or [section for section in servers if _has_settings(section)]
    return [section for section in servers if _has_settings(section)] or containers


def _has_storage_settings(section: Section) -> bool:
    return any(_name(entry) in SYNONYMS or _name(entry) == "process.roles" for entry in section.entries)


def _name(entry: SettingEntry) -> str:
    return of_variable(entry.name) if entry.name.startswith("KAFKA_") else entry.name


def _has_settings(section: Section) -> bool:
    return any(is_kafka_like(_name(entry)) or entry.origin == "chart" for entry in section.entries)


def _is_controller(section: Section) -> bool:
    roles = {(entry.value or "").strip() for entry in section.entries if _name(entry) == "process.roles"}
    return roles == {"controller"}


def _node_id(section: Section) -> str | None:
    ids = [
        (entry, (entry.value or "").strip("\"' "))
        for entry in sorted(section.entries, key=lambda entry: (not entry.is_inherited, entry.line))
        if _name(entry) in ("node.id", "broker.id")
    ]
    ids = [(entry, text) for entry, text in ids if text.isdecimal() and len(text) <= 10]
    # Two ids in one environment: the containers' boundaries are lost, and their settings must not be mixed.
    own_variables = [
        (entry, text) for entry, text in ids if entry.origin == "variable" and not entry.is_inherited
    ]
    for (_, first), (entry, second) in pairwise(own_variables):
        if first != second:
            cause = f"node {second} follows node {first}; give each broker a --broker-config of its own"
            raise LineError(entry.line, cause)
    return (own_variables or ids)[-1][1] if ids else None


def _merge(sections: list[Section]) -> Section:
    images = [section.image for section in sections if section.image]
    return Section(
        image=next(filter(is_broker_image, images), images[-1] if images else ""),
        entries=[entry for section in sections for entry in section.entries],
        references=[reference for section in sections for reference in section.references],
        starts_kafka_directly=any(section.starts_kafka_directly for section in sections),
        is_logged=any(section.is_logged for section in sections),
    )
