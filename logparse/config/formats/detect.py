"""Tells which form a `--broker-config` file has, and hands it to the module for that form."""

import re
import textwrap
from dataclasses import replace
from itertools import pairwise

from logparse.config.entries import NumberedLines, Section
from logparse.config.formats import compose, kubernetes, reported
from logparse.config.formats.fragments import read_fragments
from logparse.config.formats.lines import read_text_lines
from logparse.config.formats.shell import split_containers
from logparse.config.formats.values import has_environment, read_values
from logparse.config.formats.yaml_tree import YamlNode, parse_documents

_MAY_BE_YAML = re.compile(r"""\s*(- |\[\s*($|["{\[])|\{|["']?[\w.-]+["']?\s*:(\s|$)|"[\w.-]+":)""")
_TERMINAL_NOISE = re.compile(
    r"""\s*(
        ``` | \$\s | PS\s[A-Z]:\\                      # a code fence, or a prompt
      | \[?[\w.-]+@[\w.-]+[:\s][^\s$#]*\s?[$#%](\s|$)
      | Defaulted\scontainer\s | SLF4J:\s | WARN\[ | Warning:\s | \[\d{4}-\d\d-\d\d\s
    )""",
    re.VERBOSE,
)


def read_sections(lines: NumberedLines) -> list[Section]:
    if reported.is_log(lines):
        return reported.read_log(lines)
    pasted = [line for _, line in without_terminal_noise(lines)]
    may_be_yaml = any(_MAY_BE_YAML.match(line) for line in pasted)
    if may_be_yaml:
        documents = parse_documents(textwrap.dedent("\n".join(pasted)))
        if documents and _are_structured(documents):
            return _read_documents(documents)
    sections = []
    # One blank line is enough to end a continued property.
    lines = [this for before, this in pairwise([(0, ""), *lines]) if before[1] or this[1]]
    for described in reported.split_described(lines):
        for index, part in enumerate(split_containers(described)):
            sections.append(Section(is_container=index > 0))
            read_text_lines(read_fragments(part, sections[-1]) if may_be_yaml else part, sections[-1])
    return sections


def without_terminal_noise(lines: NumberedLines) -> NumberedLines:
    return [(number, "" if _TERMINAL_NOISE.match(line) else line) for number, line in lines]


def _are_structured(documents: list[YamlNode]) -> bool:
    """Properties and a tool's output can be YAML by chance: one long text, or a mapping with odd keys."""
    filled = [document for document in documents if document.kind != "null"]
    keys = [child.key for document in filled for child in document.children]
    are_collections = all(document.kind in ("mapping", "list") for document in filled)
    has_lost_indentation = any(document.get("services", "image").kind == "text" for document in filled)
    has_odd_keys = any(re.search(r"[=\s]", key) for key in keys)
    return bool(filled) and are_collections and not has_odd_keys and not has_lost_indentation


def _read_documents(documents: list[YamlNode]) -> list[Section]:
    sections, resources = [], []
    for document in documents:
        is_list_of_objects = document.kind == "list" and any(
            kubernetes.is_resource(item) or compose.is_inspected_container(item) for item in document.children
        )
        for node in document.children if is_list_of_objects else [document]:
            if compose.is_inspected_container(node):
                sections.append(compose.read_inspected_container(node))
            elif compose.is_compose_file(node):
                sections += compose.read_compose_file(node)
            elif kubernetes.is_resource(node) or node.get("containers").kind == "list":
                resources.append(node)
            else:
                containers: list[Section] = []
                rest = Section()
                read_values(_take_out_containers(node, containers), rest)
                sections += (rest, *containers)
    return [*sections, *kubernetes.read_resources(resources)]


def _take_out_containers(node: YamlNode, containers: list[Section]) -> YamlNode:
    """In an excerpt or an unknown layout, whatever has an image and an environment is a container."""
    children = []
    for child in node.children:
        if child.get("image").kind == "text" and has_environment(child):
            containers.append(compose.read_container(child))
        else:
            children.append(_take_out_containers(child, containers))
    return replace(node, children=tuple(children))
