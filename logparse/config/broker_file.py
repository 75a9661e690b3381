"""`--broker-config`: a broker's static settings, from whatever file an operator keeps them in."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from logparse.config.brokers import find_brokers
from logparse.config.entries import NumberedLines, Section
from logparse.config.formats.detect import read_sections, without_terminal_noise
from logparse.config.formats.process import is_process_file, read_process_file
from logparse.config.formats.reported import described_entry
from logparse.config.images import release_of_image, wraps_cluster_id
from logparse.config.keys import SYNONYMS
from logparse.config.names import USED_NAMES, respelled
from logparse.config.precedence import Outcome
from logparse.config.text import LineError, decode, error_at, nothing_understood, read_bytes, split_lines
from logparse.errors import InputError
from logparse.findings.codes import Code
from logparse.findings.model import Finding

_COMMENT = re.compile(r"^\s*[#!;].*|\s#.*")
_WORD = re.compile(r"(?<![\w.${(-])[A-Za-z][\w.-]*")


@dataclass(frozen=True, slots=True)
class BrokerFile:
    """What a file says of one broker."""

    path: str
    values: dict[str, str]
    """Only what we use, under broker names and normalised. The rest may be secret, and is dropped."""
    node_id: int | None
    cluster_id: str | None
    log_dirs: tuple[str, ...]
    metadata_log_dir: str | None
    process_roles: tuple[str, ...] = ()
    uses_zookeeper: bool = False
    """Whether zookeeper.connect is set."""
    unresolved: frozenset[str] = frozenset()
    """The broker names whose value is unknown. Where a field has a value for one, that is only assumed."""
    findings: tuple[Finding, ...] = ()
    """A warning for each setting that was recognised and is not applied, or only assumed."""
    cordoned_log_dirs: tuple[str, ...] = ()
    voters: tuple[int, ...] = ()
    """The node ids in controller.quorum.voters, in rising order. It is empty unless they are known."""
    image_release: tuple[int, ...] | None = None
    """The Kafka release that the tag of the container's image names."""
    wraps_cluster_id: bool = False
    """Whether that image formats with Some(ID) in place of the cluster id."""
    has_secured_listener: bool = False


def read_broker_files(path: str) -> list[BrokerFile]:
    """One for each broker that the file describes."""
    data = read_bytes(path)
    is_of_process = is_process_file(data)
    lines = [] if is_of_process else split_lines(decode(path, data))
    numbered = list(enumerate(lines, 1))
    try:
        sections = [read_process_file(data)] if is_of_process else read_sections(numbered)
        brokers = find_brokers(sections)
        outcomes = [Outcome(path, section) for section in brokers.sections]
    except LineError as error:
        raise error_at(path, error.line, error) from None
    except InputError as error:
        raise nothing_understood(path, lines, str(error)) from None
    unread = _unread_names(numbered, sections)
    for outcome in outcomes:
        for entry in brokers.left_out:
            outcome.not_applied(entry, "it is set for a container that is not the broker")
        for name, (line, written) in unread.items():
            message = f"{written} is not applied: the file names it in a place or a form that cannot be read"
            outcome.unknown(line, message, name)
        if not outcome.is_about_kafka:
            outcome.unresolved |= USED_NAMES
    if not any(outcome.is_about_kafka or outcome.findings for outcome in outcomes):
        cause = "found no broker setting; expected lines like log.retention.hours=168 or KAFKA_NODE_ID=1"
        raise nothing_understood(path, lines, cause)
    return [from_outcome(path, outcome) for outcome in outcomes]


def read_broker_file(path: str) -> BrokerFile:
    """For when no log dir can tell which of several brokers is meant."""
    first, *others = read_broker_files(path)
    if others:
        raise InputError(
            f"{path} describes {len(others) + 1} brokers; give a PATH, whose node id then chooses among them"
        )
    return first


def file_for_node(
    files: Sequence[BrokerFile], node_id: int | None, log_dirs: Sequence[str], findings: list[Finding]
) -> BrokerFile | None:
    """One file stands for every broker; of several, each gets its own.

    If none has its id, that is the only one which names its log dirs: a start would meet the wrong id there.
    """
    own = [file for file in files if file.node_id == node_id]
    paths = set(map(os.path.abspath, log_dirs))
    naming = [file for file in files if not paths.isdisjoint(map(os.path.normpath, file.log_dirs))]
    if not own and len(naming) == 1:
        own = naming
    matching = list(files) if len(files) == 1 else own + [file for file in files if file.node_id is None]
    node = "a log dir without a node id" if node_id is None else f"node {node_id}"
    if not matching:
        for path in dict.fromkeys(file.path for file in files):
            message = f"its settings are for other nodes, so none is applied to {node}"
            findings.append(Finding(Code.SETTING_NOT_APPLIED, "warning", message, path))
        return None
    chosen, *others = matching
    findings += chosen.findings
    for other in others:
        lost = [name for name, value in other.values.items() if chosen.values.get(name) != value]
        if lost and other.path != chosen.path:
            message = f"{', '.join(lost)} is not applied to {node}: a node takes one file, here {chosen.path}"
            findings.append(Finding(Code.SETTING_NOT_APPLIED, "warning", message, other.path))
    return chosen


def _unread_names(lines: NumberedLines, sections: list[Section]) -> dict[str, tuple[int, str]]:
    """Settings that the text names and no reader has met, so that an unforeseen layout is never silent."""
    if any(section.is_logged for section in sections):
        return {}
    met = {respelled(entry.name) for section in sections for entry in section.entries}
    unread: dict[str, tuple[int, str]] = {}
    for number, line in without_terminal_noise([(number, line) for number, line in lines if line]):
        for word in () if described_entry(number, line) else _WORD.findall(_COMMENT.sub("", line)):
            name = respelled(word)
            is_plain = name in SYNONYMS or word == name or word.startswith("KAFKA_")
            # log4j has a log.dir of its own.
            if name and is_plain and name not in met and word != "log.dir":
                unread.setdefault(name, (number, word))
    return unread


def from_outcome(path: str, outcome: Outcome) -> BrokerFile:
    values, unresolved = outcome.values, set(outcome.unresolved)

    def first_of(name: str, older_name: str) -> str:
        """The older name counts only where the newer is not set."""
        if outcome.is_set(name) and values.get(name) != "-1":
            return values.get(name, "")
        if older_name in unresolved:
            unresolved.add(name)
        return values.get(older_name, "")

    node, log_dirs = first_of("node.id", "broker.id"), first_of("log.dirs", "log.dir")
    roles = _split(values.get("process.roles", ""))
    cluster_id = values.get("cluster.id", "")
    return BrokerFile(
        path=path,
        values={name: value for name, value in values.items() if name in SYNONYMS},
        node_id=int(node) if node.isdecimal() and len(node) <= 10 else None,
        cluster_id=cluster_id or None,
        log_dirs=_split(_as_path(log_dirs)),
        metadata_log_dir=_as_path(values.get("metadata.log.dir", "")) or None,
        process_roles=tuple(role for role in roles if role in ("broker", "controller")),
        uses_zookeeper=outcome.is_set("zookeeper.connect"),
        unresolved=frozenset(unresolved),
        findings=tuple(dict.fromkeys(outcome.findings)),
        cordoned_log_dirs=_split(_as_path(values.get("cordoned.log.dirs", ""))),
        voters=_voter_ids(outcome.voter_lists),
        image_release=release_of_image(outcome.image),
        wraps_cluster_id=wraps_cluster_id(outcome.image),
        has_secured_listener=outcome.has_secured_listener,
    )


def _voter_ids(lists: set[str | None]) -> tuple[int, ...]:
    """Of one list such as 1@host:9093,2@host:9093. The hosts are dropped."""
    if len(lists) != 1:
        return ()
    (text,) = lists
    ids = [re.match("([0-9]{1,10})@", voter) for voter in _split(text or "")]
    return tuple(sorted({int(found[1]) for found in ids if found})) if all(ids) else ()


def _as_path(text: str) -> str:
    """A name on the disk is UTF-8, even where our own locale has only ASCII."""
    return re.sub(r"[^\ud800-\udfff]+", lambda found: os.fsdecode(found[0].encode()), text)


def _split(text: str) -> tuple[str, ...]:
    """The broker logs a list in brackets."""
    listed = text[1:-1] if text.startswith("[") and text.endswith("]") else text
    return tuple(part.strip() for part in listed.split(",") if part.strip())
