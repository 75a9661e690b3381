"""YAML, and so JSON, as a tree of texts with their lines. No tag is acted on, and aliases are bounded."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from logparse.config.entries import NumberedLines
from logparse.errors import InputError

if TYPE_CHECKING:
    import yaml

_MAX_CHARACTERS = 8 << 20
_MAX_DEPTH = 64
_MAX_NODES = 300_000
_STANDARD_TAG = "tag:yaml.org,2002:"
_TOO_DEEP = f"it is nested more than {_MAX_DEPTH} levels deep, or an alias refers to itself"
_TOO_LARGE = "it is too large as YAML or JSON, with its aliases filled in; give only the broker's part"


@dataclass(frozen=True, slots=True)
class YamlNode:
    kind: Literal["text", "null", "mapping", "list", "placeholder"]
    """A placeholder is `{{ .Values.name }}`, or a value with a tag such as `!Ref`."""
    line: int
    text: str = field(default="", repr=False)
    children: tuple["YamlNode", ...] = ()
    key: str = ""
    """Its key, if its parent is a mapping. `line` is then the line of the key."""
    text_line: int = 0
    """Where the text begins, if each of its lines is a line of the file."""

    def get(self, *keys: str) -> "YamlNode":
        """What is under these keys, one in another, whatever their case. A null node if nothing is."""
        node = self
        for key in keys:
            matching = (child for child in reversed(node.children) if child.key.lower() == key.lower())
            node = next(matching, YamlNode("null", node.line))
        return node

    def texts(self) -> Iterator["YamlNode"]:
        if self.kind == "text":
            yield self
        for child in self.children:
            yield from child.texts()

    def lines(self) -> NumberedLines:
        lines = self.text.split("\n")
        if self.text_line:
            return list(enumerate(lines, self.text_line))
        return [(self.line, line) for line in lines]


def parse_documents(text: str, first_line: int = 1) -> list[YamlNode] | None:
    """None if the text is not YAML. The parser's message is dropped, since it quotes the text."""
    import yaml  # slow to import

    if len(text) > _MAX_CHARACTERS:
        raise InputError(_TOO_LARGE)
    # JSON may be indented with tabs, which YAML does not allow.
    text = text.replace("\t", "  ")
    try:
        documents = list(yaml.compose_all(text, Loader=yaml.SafeLoader))
    except (yaml.YAMLError, ValueError, OverflowError):  # the last two for an escape beyond Unicode
        return None
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    builder = _Builder(text, first_line)
    return [builder.build(document, None, 0) for document in documents]


class _Builder:
    def __init__(self, text: str, first_line: int) -> None:
        self._text, self._first_line = text, first_line
        self._nodes = self._characters = 0

    def build(self, node: "yaml.Node", key: "yaml.Node | None", depth: int) -> YamlNode:
        import yaml

        self._count(depth)
        line = (key or node).start_mark.line + self._first_line
        name = key.value if key else ""
        self._characters += len(name)
        if isinstance(node, yaml.SequenceNode):
            items = tuple(self.build(item, None, depth + 1) for item in node.value)
            return YamlNode("list", line, children=items, key=name)
        if isinstance(node.value, str):
            return self._scalar(node, line, name)
        pairs = self._pairs(node, depth)
        if any(not isinstance(inner.value, str) for inner, _ in pairs):
            return YamlNode("placeholder", line, key=name)
        children = tuple(self.build(value, inner, depth + 1) for inner, value in pairs)
        return YamlNode("mapping", line, children=children, key=name)

    def _scalar(self, node: "yaml.Node", line: int, name: str) -> YamlNode:
        if node.tag == f"{_STANDARD_TAG}null":
            return YamlNode("null", line, key=name)
        if not node.tag.startswith(_STANDARD_TAG):
            return YamlNode("placeholder", line, key=name)
        start, end, style = node.start_mark, node.end_mark, getattr(node, "style", None)
        text, text_line = node.value, 0
        if style == "|":
            text_line = start.line + self._first_line + 1
        elif style is None and end.line > start.line and self._text[start.index] not in "&!":
            # Lines of properties under a heading are one plain scalar, which YAML folds into one line.
            text, text_line = self._text[start.index : end.index], start.line + self._first_line
        self._characters += len(text)
        return YamlNode("text", line, text, key=name, text_line=text_line)

    def _pairs(self, mapping: "yaml.Node", depth: int) -> list[tuple["yaml.Node", "yaml.Node"]]:
        """With `<<` merged in: a mapping's own key wins, and then the first that is merged."""
        import yaml

        self._count(depth, len(mapping.value))
        pairs = [(key, value) for key, value in mapping.value if key.tag != f"{_STANDARD_TAG}merge"]
        merged = [value for key, value in mapping.value if key.tag == f"{_STANDARD_TAG}merge"]
        taken = {key.value for key, _ in pairs if isinstance(key.value, str)}
        for value in merged:
            for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                self._count(depth)
                if isinstance(source, yaml.MappingNode):
                    for key, inner in self._pairs(source, depth + 1):
                        if isinstance(key.value, str) and key.value not in taken:
                            taken.add(key.value)
                            pairs.append((key, inner))
        return pairs

    def _count(self, depth: int, nodes: int = 1) -> None:
        self._nodes += nodes
        if depth > _MAX_DEPTH:
            raise InputError(_TOO_DEEP)
        if self._nodes > _MAX_NODES or self._characters > _MAX_CHARACTERS:
            raise InputError(_TOO_LARGE)
