"""Kubernetes manifests: workloads, the ConfigMaps and Secrets that they use, and operators' resources."""

import re
from collections.abc import Iterator
from dataclasses import replace

from logparse.config.entries import Section, SettingEntry, SettingsReference
from logparse.config.formats.compose import read_container
from logparse.config.formats.shell import expand_arguments
from logparse.config.formats.values import read_values
from logparse.config.formats.yaml_tree import YamlNode
from logparse.config.placeholders import expand

_OTHER_KINDS = re.compile(
    r"Kafka(Topic|User|Connect|Connector|MirrorMaker2?|Bridge|Rebalance|RestProxy|RestClass)|Topic|Job|CronJob"
    r"|Connect|Connector|SchemaRegistry|Zookeeper|KRaftController|ControlCenter|KsqlDB|Service"
    r"|CustomResourceDefinition"
)
_STORE_KINDS = ("ConfigMap", "Secret")


def is_resource(document: YamlNode) -> bool:
    return document.get("kind").kind == "text"


def read_resources(documents: list[YamlNode]) -> list[Section]:
    resources = [
        resource
        for document in documents
        for resource in document.get("items").children or [document]
        if not _OTHER_KINDS.fullmatch(resource.get("kind").text)
    ]
    stores = _Stores([resource for resource in resources if resource.get("kind").text in _STORE_KINDS])
    sections: list[Section] = []
    for resource in resources:
        if pods := list(_pods(resource)):
            for pod in pods:
                sections += (_read_container(node, pod, stores) for node in pod.get("containers").children)
            if resource.get("kind").text.startswith("Kafka"):
                sections.append(_read_custom_resource(resource))
        elif resource.get("kind").text not in _STORE_KINDS:
            sections.append(_read_custom_resource(resource))
    return [*stores.unused(), *sections]


def _pods(node: YamlNode) -> Iterator[YamlNode]:
    if node.get("containers").kind == "list":
        yield node
    else:
        for child in node.children:
            yield from _pods(child)


def _read_custom_resource(resource: YamlNode) -> Section:
    section = Section()
    read_values(resource, section)
    tiered_storage = resource.get("spec", "kafka", "tieredStorage")
    if tiered_storage.children:  # Strimzi sets the switch itself
        section.entries.append(
            SettingEntry(tiered_storage.line, "remote.log.storage.system.enable", "true", "property")
        )
    return section


class _Stores:
    """The ConfigMaps and Secrets of the file. Each method gives None for one that is not in it."""

    def __init__(self, resources: list[YamlNode]) -> None:
        self._resources = resources
        self._by_name = {
            (node.get("kind").text, node.get("metadata", "name").text): node for node in resources
        }
        self._used: set[int] = set()

    def variables(self, kind: str, name: str) -> list[SettingEntry] | None:
        store = self._use(kind, name)
        if store is None:
            return None
        encoded = store.get("data").children if kind == "Secret" else ()
        return [
            *(SettingEntry(node.line, node.key, None, "variable") for node in encoded),
            *(
                SettingEntry(node.line, node.key, node.text, "variable")
                for node in _plain_data(store).children
            ),
        ]

    def files(self, kind: str, name: str) -> list[SettingEntry] | None:
        store = self._use(kind, name)
        return None if store is None else _read_store(store).entries

    def unused(self) -> list[Section]:
        return [_read_store(store) for store in self._resources if id(store) not in self._used]

    def _use(self, kind: str, name: str) -> YamlNode | None:
        store = self._by_name.get((kind, name))
        self._used.add(id(store))
        return store


def _plain_data(store: YamlNode) -> YamlNode:
    return store.get("stringData" if store.get("kind").text == "Secret" else "data")


def _read_store(store: YamlNode) -> Section:
    section = Section()
    read_values(_plain_data(store), section)
    return section


def _read_container(container: YamlNode, pod: YamlNode, stores: _Stores) -> Section:
    own_keys = tuple(child for child in container.children if child.key != "envFrom")
    section = read_container(replace(container, children=own_keys))
    for source in container.get("envFrom").children:
        _add_variables_from(source, section, stores)
    _fill_in_variables(container, section, stores)
    expand_arguments(section)
    # An init container often copies the file to the volume that the broker mounts.
    containers = container, *pod.get("initContainers").children
    mounted = {mount.get("name").text for node in containers for mount in node.get("volumeMounts").children}
    for volume in pod.get("volumes").children:
        if volume.get("name").text in mounted:
            section.entries += stores.files("ConfigMap", volume.get("configMap", "name").text) or ()
            section.entries += stores.files("Secret", volume.get("secret", "secretName").text) or ()
    return section


def _add_variables_from(source: YamlNode, section: Section, stores: _Stores) -> None:
    kind = "Secret" if source.get("secretRef").children else "ConfigMap"
    variables = stores.variables(kind, source.get(f"{kind}Ref", "name").text)
    if variables is None:
        section.references.append(SettingsReference(source.line, "variables", "envFrom"))
    prefix = source.get("prefix").text
    section.entries += (
        replace(entry, name=prefix + entry.name, is_inherited=True) for entry in variables or ()
    )


def _fill_in_variables(container: YamlNode, section: Section, stores: _Stores) -> None:
    """Resolves `valueFrom` and `$(NAME)`, as far as the file allows."""
    filled: dict[str, str] = {}
    known = section.variables()
    for variable in container.get("env").children:
        name, value = variable.get("name").text, variable.get("value").text
        if "$(" in value:
            known[name] = filled[name] = expand(value, known)
        for kind in _STORE_KINDS:
            reference = variable.get("valueFrom", f"{kind}KeyRef")
            stored = stores.variables(kind, reference.get("name").text) if reference.children else None
            for entry in stored or ():
                if entry.name == reference.get("key").text and entry.value is not None:
                    known[name] = filled[name] = entry.value
    section.entries = [
        replace(entry, value=filled[entry.name]) if entry.name in filled and not entry.is_inherited else entry
        for entry in section.entries
    ]
