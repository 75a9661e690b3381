"""An older broker with a dynamic log setting forgets log.retention.hours and its like (KAFKA-17584)."""

import re
from dataclasses import replace

from logparse.broker.release import Release, ReleaseNumber
from logparse.config.keys import DEFAULTS, TOPIC_KEYS
from logparse.config.layers import SettingSources
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.system_topics.metadata import BROKER
from logparse.units import format_duration

_LOG_SETTING = re.compile(
    r"log\.(?!cleaner\.(threads|backoff|dedupe|io)).*"
    r"|min\.insync\.replicas|unclean\.leader\.election\.enable|compression\.type|message\.max\.bytes"
)
"""The broker's names for the settings that a topic has too (DynamicLogConfig)."""


def without_forgotten_units(
    sources: SettingSources, release: Release, named: ReleaseNumber | None, findings: list[Finding]
) -> SettingSources:
    """Where it is not certain that the broker has forgotten a setting, that is kept, with a warning.

    `named` is the release that a person gave. Only that has a third number.
    """
    if named and named[:2] == release.number[:2]:
        release = release._replace(number=named)
    file, resets = sources.broker_file, release.dynamic_setting_resets_hours
    if not file or resets is False or not (dynamic := _dynamic_log_settings(sources)):
        return sources
    # Under ZooKeeper, a restart brings the file's value back.
    is_certain = resets and sources.metadata is not None
    values = dict(file.values)
    for key in (key for key in TOPIC_KEYS.values() if len(key.synonyms) > 1):
        strongest, *weaker = (name for name, _ in key.synonyms)
        given = [name for name in weaker if name in values]
        if not given or strongest in {*values, *dynamic} or values[given[0]] == DEFAULTS[key.name]:
            continue
        message = (
            f"{given[0]} {'is not' if is_certain else 'may not be'} in force. With a dynamic setting such as"
            f" {min(dynamic)}, Kafka {release} {'falls' if is_certain else 'can fall'} back to the default of"
            f" {format_duration(int(DEFAULTS[key.name]))}. Set {strongest} instead."
        )
        findings.append(Finding(Code.SETTING_FORGOTTEN, "warning", message, file.path))
        if is_certain:
            values = {name: value for name, value in values.items() if name not in given}
    return sources._replace(broker_file=replace(file, values=values))


def _dynamic_log_settings(sources: SettingSources) -> set[str]:
    """A dynamic value that only repeats the file's changes nothing."""
    static = sources.broker_file.values if sources.broker_file else {}
    settings: dict[str, str] = {}
    for owner in ("", str(sources.node_id)):
        if sources.metadata:
            settings |= sources.metadata.configs.get((BROKER, owner), {})
        elif sources.topic_file:
            listed = sources.topic_file.brokers.get(owner, {})
            settings |= {} if "log.retention.hours" in listed else listed  # only --all lists that one
    return {
        name for name, value in settings.items() if _LOG_SETTING.fullmatch(name) and static.get(name) != value
    }
