"""Variables and commands: `env`, a script, `docker run`, a Dockerfile or a systemd unit."""

import json
import re
import shlex
from dataclasses import replace

from logparse.config.entries import NumberedLines, Section, SettingEntry, SettingsReference
from logparse.config.images import is_broker_image
from logparse.config.placeholders import expand

_NAME = r"KAFKA_[\w.]+|[A-Z][A-Z0-9_]*"
# The value is the rest of the line, since `env` and `kubectl describe` do not quote it.
_WHOLE_LINE = re.compile(
    r"""(?:export\s+|declare\s+-x\s+|set\s+|ENV\s+|-\s+|\$env:)?"""
    rf"""(?P<quote>["']?)(?P<name>{_NAME})(?:(?P=quote)\s*:|\s*=)\s*(?P<value>.*)"""
)
_OLD_DOCKERFILE_LINE = re.compile(rf"ENV\s+(?P<name>{_NAME})\s+(?P<value>[^=\s].*)")
_MORE_THAN_A_VALUE = re.compile(
    r"""[\s"'](KAFKA_\w+|[A-Z][A-Z0-9_]*)=|\s(&&|kafka-server-start|--override)|;\s+\S"""
)
_LINE_END = re.compile(r"""(\s#.*|\s?[\\;]|(?<=["']),)$""")
_ASSIGNMENT = re.compile(rf"(?:\[|-e=?|--env=|Environment=)?(?P<name>{_NAME})=(?P<value>.*)", re.DOTALL)
_QUOTED_ASSIGNMENT = re.compile(r"""["'](KAFKA_\w+)=([^"']*)["']""")
_JSON_FORM = re.compile(r"(?:CMD|ENTRYPOINT)\s+(\[.*\])")
_RUN = re.compile(r"\b(docker|podman|nerdctl)\s+(container\s+|service\s+)?(run|create)\b")
_START_SCRIPT = re.compile(r"kafka-server-start(\.sh|\.bat)?$|^kafka\.Kafka$")
_IMAGE_SCRIPT = re.compile(r"/docker/(run|configure|launch)$|/(run|setup|entrypoint|start-kafka)\.sh$")
_CLIENT_SCRIPT = re.compile(r"kafka-(topics|configs|acls|console-\w+)(\.sh)?$")
_MOUNT_OPTIONS = ("-v", "--volume", "--mount", "COPY", "ADD")
_MAX_LINE_LENGTH = 1 << 16

Word = tuple[int, str]


def read_shell(lines: NumberedLines, section: Section) -> None:
    words: list[Word] = []
    for number, line in lines:
        line = line.strip()
        if line.startswith(("#", "!", ";")) or len(line) > _MAX_LINE_LENGTH:
            continue
        if entry := whole_line_variable(number, line):
            section.entries.append(entry)
        elif line.startswith(("[", '"', "'")) and len(quoted := _QUOTED_ASSIGNMENT.findall(line)) > 0:
            section.entries += (SettingEntry(number, name, value, "variable") for name, value in quoted)
        else:
            words += ((number, word) for word in split_words(line))
    read_words(words, section)
    if any(line.lstrip().startswith("ExecStart=") for _, line in lines):
        expand_arguments(section)


def whole_line_variable(number: int, line: str) -> SettingEntry | None:
    match = _OLD_DOCKERFILE_LINE.fullmatch(line) or _WHOLE_LINE.fullmatch(line)
    if not match or _MORE_THAN_A_VALUE.search(match["value"].split(" #")[0]):
        return None
    return SettingEntry(number, match["name"], _LINE_END.sub("", match["value"]).strip("\"' "), "variable")


def split_words(line: str) -> list[str]:
    if json_form := _JSON_FORM.fullmatch(line):
        try:
            return [str(word) for word in json.loads(json_form[1])]
        except (ValueError, RecursionError):
            pass  # Docker too takes such a line as a shell's command
    is_go_list = line.startswith("[") and line.endswith("]")  # docker inspect --format '{{.Config.Env}}'
    lexer = shlex.shlex(line[:-1] if is_go_list else line, posix=True, punctuation_chars=";&|")
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    try:
        words = list(lexer)
    except ValueError:  # a quotation that goes on in the next line
        words = [word.strip("\"';") for word in line.split()]
    comment = next((index for index, word in enumerate(words) if word.startswith("#")), len(words))
    return [word.removesuffix("\\") for word in words[:comment] if word not in ("\\", "`", "^", "-")]


def read_words(words: list[Word], section: Section, depth: int = 0) -> None:
    previous = ""
    is_started = False
    for number, word in words:
        option, _, attached = word.partition("=")
        if previous == "--override" or (option == "--override" and attached):
            name, equals, value = (word if previous == "--override" else attached).partition("=")
            section.entries.append(SettingEntry(number, name.strip(), value if equals else None, "argument"))
        elif previous in ("-e", "--env") and re.fullmatch(_NAME, word):
            section.entries.append(SettingEntry(number, word, None, "variable"))
        elif (assignment := _ASSIGNMENT.fullmatch(word)) and "--override" not in word:
            section.entries.append(SettingEntry(number, assignment["name"], assignment["value"], "variable"))
        elif len(word.split()) > 1 and depth < 3:  # as in sh -c "..."
            inner = [(number, part) for line in word.split("\n") for part in split_words(line.strip())]
            read_words(inner, section, depth + 1)
        elif option in ("--env-file", "EnvironmentFile"):
            section.references.append(SettingsReference(number, "variables", option))
        elif previous in _MOUNT_OPTIONS or option in _MOUNT_OPTIONS:
            section.add_mount(number, word)
        elif _START_SCRIPT.search(word):
            section.starts_kafka_directly = is_started = True
            section.references.append(
                SettingsReference(number, "started-file", "the broker's properties file")
            )
        elif _IMAGE_SCRIPT.search(word):
            section.starts_kafka_directly = section.runs_client = False
            is_started = True
        elif _CLIENT_SCRIPT.search(word):
            section.runs_client = not is_started
        elif previous == "FROM" or (_is_image_name(word, previous) and not section.image):
            section.image = word
        previous = word


def _is_image_name(word: str, previous: str) -> bool:
    is_qualified = re.fullmatch(r"\w[\w.:-]*(/[\w.-]+)+([:@][\w.:@${}-]+)?", word) is not None
    return is_qualified and previous not in ("cd", "cat") and is_broker_image(word)


def expand_arguments(section: Section) -> None:
    """Fills the process's own variables into its `--override` values."""
    variables = section.variables()
    section.entries = [
        replace(entry, value=expand(entry.value, variables))
        if entry.origin == "argument" and entry.value
        else entry
        for entry in section.entries
    ]


def split_containers(lines: NumberedLines) -> list[NumberedLines]:
    """What comes before the first `docker run`, and then the lines of each."""
    parts: list[NumberedLines] = [[]]
    for number, line in lines:
        if _RUN.search(line) and not line.lstrip().startswith("#"):
            parts.append([])
        parts[-1].append((number, line))
    return parts
