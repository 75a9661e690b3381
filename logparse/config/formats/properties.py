"""server.properties, as java.util.Properties reads it."""

import re

from logparse.config.entries import NumberedLines, SettingEntry
from logparse.config.text import LineError

_WINDOWS_PATH = re.compile(r"\b[A-Za-z]:\\")


def read_properties(lines: NumberedLines) -> list[SettingEntry]:
    import javaproperties  # slow to import

    # In a Windows prompt or path, a backslash and a "u" start no escape.
    texts = [text.replace("\\u", "/u") if _WINDOWS_PATH.search(text) else text for _, text in lines]
    entries, index = [], 0
    try:
        for element in javaproperties.parse("\n".join(text.replace("\r", "") for text in texts)):
            if isinstance(element, javaproperties.KeyValue):
                entries.append(
                    SettingEntry(lines[index][0], element.key, element.value, "property", part=lines[0][0])
                )
            index += element.source.count("\n")
    except javaproperties.InvalidUEscapeError:
        raise LineError(lines[index][0], "Invalid \\u escape: four hexadecimal digits must follow") from None
    return entries
