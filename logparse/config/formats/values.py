"""Settings anywhere in a YAML or JSON tree: Helm values, an operator's resource, or one container."""

import re

from logparse.config.entries import Section, SettingEntry, SettingsReference
from logparse.config.formats.lines import read_text_lines
from logparse.config.formats.shell import Word, read_words, split_words
from logparse.config.formats.yaml_tree import YamlNode
from logparse.config.images import is_broker_image
from logparse.config.names import CLUSTER_ID_VARIABLES, respelled, why_not_a_setting

_ENVIRONMENT_KEYS = ("env", "environment", "envvars", "extraenv", "extraenvs", "extraenvvars", "customenv")
_COMMAND_KEYS = ("entrypoint", "command", "cmd", "args", "extraargs", "extraflags")
_MOUNT_KEYS = ("volumes", "volumemounts", "extravolumemounts", "binds", "mounts", "configs", "secrets")
_VARIABLE_FILE_KEYS = ("envfrom", "extraenvfrom", "env_file", "extraenvvarscm", "extraenvvarssecret")
_PROPERTIES_FILE_KEYS = ("existingconfigmap", "existingsecretconfig")
_NOT_THE_BROKER = re.compile(
    r"annotations|labels|managedfields|status|healthcheck|\w+probe|lifecycle|initcontainers|sidecars"
    r"|\w*topics|provisioning|zookeeper|cruisecontrol|entityoperator|kafkaexporter|metrics"
    r"|cp-(?!kafka$|server$).*|.*log4j.*|(client|producer|consumer|connect|zookeeper)[\w-]*\.properties"
)
_MAY_BE_THE_BROKERS = re.compile(r"kafka|broker|controller|^(global|image|spec)$|env|config")


def read_values(node: YamlNode, section: Section, path: tuple[str, ...] = ()) -> None:
    if _is_named_value(node):
        section.entries.append(named_value(node, is_variable=False))
    elif node.kind == "text":
        _read_text(node, section)
    else:
        read_command(node, section)
        for child in node.children:
            if node.kind == "list":
                read_values(child, section)
            elif not path and _is_other_service(child, node):
                apart = Section()  # its image and its files are not the broker's
                _read_key(child, apart, path)
                section.entries += apart.entries
            else:
                _read_key(child, section, path)


def _is_other_service(node: YamlNode, chart: YamlNode) -> bool:
    """An umbrella chart has a key for each of its services."""
    is_umbrella = chart.get("kafka").kind == "mapping"
    return is_umbrella and node.kind == "mapping" and not _MAY_BE_THE_BROKERS.search(node.key.lower())


def has_environment(node: YamlNode) -> bool:
    return any(child.key.lower() in _ENVIRONMENT_KEYS for child in node.children)


def _read_key(node: YamlNode, section: Section, path: tuple[str, ...]) -> None:
    key = node.key.lower()
    is_given = bool(node.text or node.children)
    if key in _COMMAND_KEYS or _NOT_THE_BROKER.fullmatch(key):
        return
    if key in _ENVIRONMENT_KEYS:
        read_environment(node, section)
    elif key == "image":
        image = node.text or node.get("repository").text
        if not image.startswith("sha256:") and not is_broker_image(section.image):
            section.image = image
    elif key in _VARIABLE_FILE_KEYS and is_given:
        section.references.append(SettingsReference(node.line, "variables", node.key))
    elif key in _PROPERTIES_FILE_KEYS and is_given:
        section.references.append(SettingsReference(node.line, "mounted-file", node.key))
    elif key in _MOUNT_KEYS and node.kind == "list" and not any("=" in item.text for item in node.children):
        for text in node.texts():
            section.add_mount(text.line, text.text)
    elif entry := _setting(node, path):
        section.entries.append(entry)
        if "\n" in node.text and "=" in node.text:
            _read_text(node, section)
    else:
        read_values(node, section, (*path, node.key))


def _setting(node: YamlNode, path: tuple[str, ...]) -> SettingEntry | None:
    if node.key.startswith("KAFKA_") or node.key in CLUSTER_ID_VARIABLES:
        return SettingEntry(node.line, node.key, _value(node), "variable")
    value = "null" if node.kind == "null" else _value(node)
    if node.kind == "mapping" or (node.kind == "list" and value is None) or "=" in (value or ""):
        return None
    for start in range(len(path) + 1):
        name = ".".join((*path[start:], node.key))
        meant = respelled(name)
        if meant == node.key:
            return SettingEntry(node.line, node.key, value, "property", part=node.line)
        # In a chart, logDir is as likely the folder of the broker's own log.
        if meant and meant != "log.dir" and ("." not in node.key or start < len(path)):
            shortest = node.key if respelled(node.key) == meant else name.removeprefix("kafka.")
            return SettingEntry(node.line, shortest, "null" if value == "" else value, "chart")
    nested = ".".join((*path[-1:], node.key))
    if not why_not_a_setting(node.key) and why_not_a_setting(nested):
        return SettingEntry(node.line, nested, value, "property")
    is_other = "\n" in node.text or respelled(node.key) == "log.dir"
    return None if is_other else SettingEntry(node.line, node.key, value, "property")


def _value(node: YamlNode) -> str | None:
    if node.kind == "list" and all(item.kind == "text" for item in node.children):
        return ",".join(item.text for item in node.children)
    return node.text if node.kind == "text" else None


def _read_text(node: YamlNode, section: Section) -> None:
    """An embedded server.properties or script, or one line of a list of overrides."""
    if "=" in node.text or "\n" in node.text or ": " in node.text:
        read_text_lines(node.lines(), section)


def _is_named_value(node: YamlNode) -> bool:
    keys = {child.key.lower() for child in node.children}
    return bool(keys & {"name", "key"}) and bool(keys & {"value", "valuefrom"})


def named_value(node: YamlNode, *, is_variable: bool) -> SettingEntry:
    """`{name: ..., value: ...}`. With `valueFrom`, the value is unknown."""
    name = node.get("name") if node.get("name").text else node.get("key")
    is_variable = is_variable or "." not in name.text
    return SettingEntry(
        name.line, name.text, _value(node.get("value")), "variable" if is_variable else "property"
    )


def read_environment(node: YamlNode, section: Section) -> None:
    if node.kind == "text":
        _read_text(node, section)
    for child in node.children:
        if node.kind == "mapping":
            value = _value(child.get("value") if child.kind == "mapping" else child)
            section.entries.append(SettingEntry(child.line, child.key, value, "variable"))
        elif child.kind == "text":
            name, equals, value = child.text.partition("=")
            section.entries.append(
                SettingEntry(child.line, name.strip(), value if equals else None, "variable")
            )
        elif child.get("name").text:
            section.entries.append(named_value(child, is_variable=True))
        else:
            read_environment(child, section)


def read_command(node: YamlNode, section: Section) -> None:
    words: list[Word] = []
    for part in (node.get(key) for key in _COMMAND_KEYS):
        for text in part.texts():
            for number, line in text.lines():
                words += ((number, word) for word in split_words(line.strip()))
    read_words(words, section)
