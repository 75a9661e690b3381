"""Text that is not YAML as a whole, though its lines are: a template, `kubectl describe`, a damaged paste."""

import re

from logparse.config.entries import NumberedLines, Section, SettingsReference
from logparse.config.formats.values import named_value, read_values
from logparse.config.formats.yaml_tree import YamlNode, parse_documents

_MAX_LINES = 20_000
_PAIR_KEYS = ("name", "value", "valueFrom")
_VARIABLE_FILE_HEADINGS = ("envFrom", "env_file", "Environment Variables from")


def read_fragments(lines: NumberedLines, section: Section) -> NumberedLines:
    """Gives each line to the YAML parser by itself. Returns the lines, with those that it took blank."""
    rest: NumberedLines = []
    item: dict[str, YamlNode] = {}
    for index, (number, line) in enumerate(lines):
        text = line.strip()
        node = _parse_line(number, text) if index < _MAX_LINES else None
        keys = [child.key for child in node.children] if node else []
        is_part_of_item = len(keys) == 1 and keys[0] in _PAIR_KEYS
        if text.startswith(("- ", "{", "}")) or (is_part_of_item and keys[0] in item):
            _add_item(item, section)
        if node and is_part_of_item:
            item[keys[0]] = node.children[0]
        elif node and keys[0] in _VARIABLE_FILE_HEADINGS:
            section.references.append(SettingsReference(number, "variables", keys[0]))
        elif node:
            read_values(node, section)
        rest.append((number, "" if node else line))
    _add_item(item, section)
    return rest


def _parse_line(number: int, text: str) -> YamlNode | None:
    if not re.search(r":(\s|$)|\":", text) or text.startswith(("#", "!")) or text.endswith("\\"):
        return None
    documents = parse_documents(text.removeprefix("- ").removesuffix(","), number)
    if not documents or documents[0].kind != "mapping" or not documents[0].children:
        return None
    key = documents[0].children[0].key
    return documents[0] if key in _VARIABLE_FILE_HEADINGS or re.fullmatch(r"[\w.-]+", key) else None


def _add_item(item: dict[str, YamlNode], section: Section) -> None:
    if "name" in item:
        node = YamlNode("mapping", item["name"].line, children=tuple(item.values()))
        if len(item) > 1 or item["name"].text.startswith("KAFKA_"):
            section.entries.append(named_value(node, is_variable=False))
    item.clear()
