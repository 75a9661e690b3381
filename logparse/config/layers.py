"""Resolves each setting through its layers as the broker does, and remembers where it came from."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple, Self

from logparse.config.keys import (
    DEFAULTS,
    DYNAMIC_NAMES,
    INTERNAL_TOPICS,
    KEYS,
    TOPIC_KEYS,
    normalise,
)
from logparse.config.overrides import Override
from logparse.config.roles import usual_settings
from logparse.errors import InputError
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.system_topics.metadata import BROKER, TOPIC, Image

if TYPE_CHECKING:
    from logparse.config.broker_file import BrokerFile
    from logparse.config.topic_file import TopicFile


SettingSource = Literal[
    "set",
    "topic-config-file",
    "topic-override",
    "dynamic-broker",
    "dynamic-default",
    "broker-config-file",
    "default",
    "assumed-default",
]


@dataclass(frozen=True)
class Setting:
    """One value, and where it came from."""

    value: str
    """As Kafka prints it."""
    source: SettingSource
    settled_by: str | None = None
    """If a layer that could change the value is unknown, the flag that would supply it."""


class Config(Mapping[str, Setting]):
    """The settings of one topic on one broker, the broker's own among them."""

    def __init__(
        self, settings: dict[str, Setting], actual: "Config | None" = None, disputed: Sequence[str] = ()
    ) -> None:
        self._settings = settings
        self.disputed: Sequence[str] = actual.disputed if actual else disputed
        """The keys on which --topic-config and the metadata log disagree. Either may be out of date."""
        self.actual = actual or self
        """The same without any what-if."""
        policy = settings["cleanup.policy"].value.split(",")
        self.deletes, self.compacts = "delete" in policy, "compact" in policy

    def __getitem__(self, name: str) -> Setting:
        return self._settings[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._settings)

    def __contains__(self, name: object) -> bool:
        return name in self._settings

    def __len__(self) -> int:
        return len(self._settings)

    def number(self, name: str) -> int:
        return int(self._settings[name].value)

    def is_on(self, name: str) -> bool:
        return self._settings[name].value == "true"

    def supposing(self, values: Mapping[str, object]) -> Self:
        changed = {name: Setting(str(value), "set") for name, value in values.items()}
        return type(self)(self._settings | changed, self.actual) if changed else self

    @property
    def is_supposed(self) -> bool:
        return self is not self.actual

    @property
    def segment_bytes(self) -> int:
        return int(self["internal.segment.bytes"].value or self["segment.bytes"].value)

    @cached_property
    def is_tiered(self) -> bool:
        """UnifiedLog.isRemoteLogEnabled. Kafka refuses this setting on a broker without tiered storage."""
        return self.is_on("remote.storage.enable") and not self.compacts

    @property
    def may_have_remote_data(self) -> bool:
        """It is tiered, or would be without --set."""
        return self.is_tiered or self.actual.is_tiered

    @cached_property
    def uploads(self) -> bool:
        return self.is_tiered and not self.is_on("remote.log.copy.disable")

    def local_limit(self, name: str) -> str:
        """The setting that stands for `retention.ms` or `retention.bytes` on this disk."""
        local = f"local.{name}"
        return local if self.uploads and self.number(local) != -2 else name

    @property
    def has_cleaner(self) -> bool:
        return self.is_on("log.cleaner.enable") and self.number("log.cleaner.threads") > 0


class SettingSources(NamedTuple):
    """Everything that is known of one broker's configuration."""

    node_id: int | None
    metadata: Image | None
    broker_file: "BrokerFile | None"
    topic_file: "TopicFile | None"
    overrides: Sequence[Override]


class Resolver:
    def __init__(
        self, sources: SettingSources, older_defaults: Mapping[str, str], findings: list[Finding]
    ) -> None:
        self._sources, self._findings = sources, findings
        self._known: dict[tuple[str, bool], Config] = {}
        self._own_keys: dict[str, set[str]] = {}
        self._dynamic = self._dynamic_layers()
        self._static = self._static_layers(older_defaults)
        self.broker = self._with_overrides(Config(self._static | self._dynamic), None)
        """What a topic with no overrides gets."""

    def for_topic(self, topic: str, *, is_in_metadata: bool) -> Config:
        if (topic, is_in_metadata) not in self._known:
            self._known[topic, is_in_metadata] = self._with_overrides(
                self._resolve(topic, is_in_metadata), topic
            )
        return self._known[topic, is_in_metadata]

    def _static_layers(self, older_defaults: Mapping[str, str]) -> dict[str, Setting]:
        _, _, broker_file, topic_file, _ = self._sources
        source: SettingSource = "default" if broker_file else "assumed-default"
        flag = None if broker_file else "--broker-config"
        settings = {
            name: Setting(value, source, flag) if KEYS[name].synonyms else Setting(value, "default")
            for name, value in {**DEFAULTS, **older_defaults}.items()
        }
        if broker_file:
            settings |= _by_synonym(broker_file.values, "broker-config-file")
            for name in _unresolved_keys(broker_file):
                source = "assumed-default" if settings[name].source == "default" else settings[name].source
                settings[name] = Setting(settings[name].value, source, "--broker-config")
        if topic_file:
            for name in ("", str(self._sources.node_id)):
                settings |= _by_synonym(topic_file.brokers.get(name, {}), "topic-config-file")
        return settings

    def _dynamic_layers(self) -> dict[str, Setting]:
        of_all = self._from_metadata(BROKER, "", DYNAMIC_NAMES)
        of_this = self._from_metadata(BROKER, str(self._sources.node_id), DYNAMIC_NAMES)
        return _by_synonym(of_all, "dynamic-default") | _by_synonym(of_this, "dynamic-broker")

    def _from_metadata(self, kind: int, owner: str, names: Container[str]) -> dict[str, str]:
        image, values = self._sources.metadata, {}
        for name, text in image.configs.get((kind, owner), {}).items() if image else ():
            try:
                if name in names:
                    values[name] = normalise(name, text)
            except InputError as error:
                message = f"ignored a setting of {owner or 'the brokers'} in the metadata log: {error}"
                self._findings.append(Finding(Code.BAD_SETTING, "warning", message))
        return values

    def _resolve(self, topic: str, is_in_metadata: bool) -> Config:
        image, topic_file = self._sources.metadata, self._sources.topic_file
        listed = topic_file.own.get(topic) if topic_file else None
        inherited = topic_file.inherited.get(topic, {}) if topic_file else {}
        logged = self._from_metadata(TOPIC, topic, TOPIC_KEYS) if is_in_metadata else {}
        settings = self._static | _layer(inherited, "topic-config-file") | self._dynamic
        if listed is None and not (is_in_metadata and image and image.is_authoritative):
            settings |= _layer(usual_settings(topic), "assumed-default")
            for name in TOPIC_KEYS:
                value, source = settings[name].value, settings[name].source
                settings[name] = Setting(
                    value, "assumed-default" if source == "default" else source, "--topic-config"
                )
        disputed = []
        for name, value in (listed or {}).items():
            if logged.get(name, value) != value:
                disputed.append(name)
                message = f"{topic}: used {name}={value} from --topic-config; the metadata has {logged[name]}"
                self._findings.append(Finding(Code.CONFIG_CONFLICT, "warning", message))
        self._own_keys[topic] = {*logged, *(listed or ()), *INTERNAL_TOPICS.get(topic, ())}
        settings |= _layer(logged, "topic-override") | _layer(listed or {}, "topic-config-file")
        return Config(settings, disputed=disputed)

    def _with_overrides(self, config: Config, topic: str | None) -> Config:
        own = self._own_keys.get(topic or "", ())
        general = [
            o for o in self._sources.overrides if not o.topic and not (o.is_broker_level and o.key in own)
        ]
        specific = [o for o in self._sources.overrides if o.topic and topic and fnmatchcase(topic, o.topic)]
        return config.supposing({override.key: override.value for override in (*general, *specific)})


def _unresolved_keys(broker_file: "BrokerFile") -> Iterator[str]:
    """Those whose strongest name in the file has a value that is unknown, or only assumed."""
    for key in KEYS.values():
        given = (
            name for name, _ in key.synonyms if name in broker_file.unresolved or name in broker_file.values
        )
        if next(given, None) in broker_file.unresolved:
            yield key.name


def _layer(values: Mapping[str, str], source: SettingSource) -> dict[str, Setting]:
    return {name: Setting(value, source) for name, value in values.items()}


def _by_synonym(values: Mapping[str, str], source: SettingSource) -> dict[str, Setting]:
    """Within a layer milliseconds beat minutes, and minutes hours, whatever the order of the lines."""
    return {
        key.name: Setting(values[name], source)
        for key in KEYS.values()
        for name, _ in reversed(key.synonyms)
        if name in values
    }
