"""Compose files and `docker inspect`: a section for each container."""

from dataclasses import replace

from logparse.config.entries import Section, SettingsReference
from logparse.config.formats.values import read_environment, read_values
from logparse.config.formats.yaml_tree import YamlNode

_MAX_EXTENDS = 8


def is_compose_file(document: YamlNode) -> bool:
    services = document.get("services").children
    return any(
        service.get(key).kind != "null" for service in services for key in ("image", "build", "environment")
    )


def read_compose_file(document: YamlNode) -> list[Section]:
    """Keys outside `services` count only where an alias brings them in."""
    services = document.get("services")
    extended = {_base_name(service) for service in services.children}
    sections = {service.key: _read_service(service, document) for service in services.children}
    # A service that others extend, and that has no id of its own, is only their pattern.
    return [
        section
        for name, section in sections.items()
        if name not in extended or any(key.endswith(("NODE_ID", "BROKER_ID")) for key in section.variables())
    ]


def _read_service(service: YamlNode, document: YamlNode) -> Section:
    section = read_container(service)
    for mounted in service.get("configs").children:
        content = document.get("configs", mounted.text or mounted.get("source").text, "content")
        read_values(content, section)
    for _ in range(_MAX_EXTENDS):
        extends = service.get("extends")
        if extends.kind == "null":
            break
        service = document.get("services", _base_name(service))
        if service.kind == "null":
            section.references.append(SettingsReference(extends.line, "variables", "extends"))
            break
        base, own = read_container(service), section.variables()
        inherited = Section()
        read_environment(service.get("environment"), inherited)
        section.entries += (
            replace(entry, is_inherited=True) for entry in inherited.entries if entry.name not in own
        )
        section.references += base.references
        section.image = section.image or base.image
    return section


def _base_name(service: YamlNode) -> str:
    """Empty unless the service extends one of this file."""
    extends = service.get("extends")
    return "" if extends.get("file").text else extends.text or extends.get("service").text


def is_inspected_container(node: YamlNode) -> bool:
    return node.get("Config", "Env").kind == "list"


def read_inspected_container(node: YamlNode) -> Section:
    section = read_container(node.get("Config"))
    for mounts in (node.get("Mounts"), node.get("HostConfig", "Binds")):
        for text in mounts.texts():
            section.add_mount(text.line, text.text)
    return section


def read_container(node: YamlNode) -> Section:
    section = Section(is_container=True)
    read_values(node, section)
    return section
