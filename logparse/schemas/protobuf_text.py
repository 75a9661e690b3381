"""Changes the text of a schema that a registry accepts, so that Google's stricter compiler does too.

Every line stays where it was, as the compiler's errors name lines.
"""

import re

from logparse.schemas.model import PROTOBUF_TOKEN

_MARK = "_Clash0"
_CLASHES = (
    r'JSON name of field "(\w+)" .* conflicts with',
    r'Note that enum values use C\+\+ scoping rules.* Therefore, "(\w+)" must be unique',
    r"Enum name (\w+) has the same name as",
)


def without_custom_options(text: str) -> str:
    """They say nothing about the bytes, and a registry does not ask that they be declared."""
    tokens = [found for found in PROTOBUF_TOKEN.finditer(text) if not found[0].startswith(("//", "/*"))]
    words = [*(token[0] for token in tokens), ""]
    characters, at = list(text), 0

    def blank(start: int, stop: int) -> None:
        for token in tokens[start:stop]:
            characters[token.start() : token.end()] = " " * len(token[0])

    while at < len(tokens):
        if words[at : at + 2] == ["option", "("] and words[at - 1] != "rpc":
            start, at = at, _find(words, at, ";")
            blank(start, at + 1)
        elif words[at] == "[":
            start, end, has_kept = at, _find(words, at + 1, "]"), False
            while at < end:
                before, at = at, _find(words, at + 1, ",", "]")
                if words[before + 1] == "(":
                    blank(before + (before == start), at)
                elif not has_kept:
                    blank(before + (before == start), before + 1)  # the comma before the first that stays
                    has_kept = True
            if not has_kept:
                blank(start, end + 1)
        at += 1
    return "".join(characters)


def _find(words: list[str], start: int, *wanted: str) -> int:
    """The first of these that is not within brackets, or else the end."""
    depth = 0
    for at in range(start, len(words)):
        if not depth and words[at] in wanted:
            return at
        depth += (words[at] in ("[", "{")) - (words[at] in ("]", "}"))
    return len(words) - 1


def without_clashes(name: str, text: str, errors: str) -> str:
    """Marks each name that is refused only because generated code or JSON could not tell it from another."""
    lines = text.split("\n")
    for clash in _CLASHES:
        for line, column, word in re.findall(
            rf"(?m)^{re.escape(name)}:(\d+):(\d+): (?!warning).*{clash}", errors
        ):
            row = int(line) - 1
            places = [found.end() for found in re.finditer(rf"\b{word}\b", lines[row])]
            if end := next((end for end in places if end >= int(column)), max(places, default=0)):
                lines[row] = f"{lines[row][:end]}{_MARK}{line}x{column}{lines[row][end:]}"
    return "\n".join(lines)


def unmarked(name: str) -> str:
    return name.partition(_MARK)[0]
