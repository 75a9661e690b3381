"""Decides which of one broker's entries hold, and says why each of the others does not."""

import re
from dataclasses import dataclass, replace
from typing import assert_never

from logparse.config.entries import NO_LINE, Section, SettingEntry
from logparse.config.images import ContainerImage
from logparse.config.keys import KEYS, SYNONYMS, normalise
from logparse.config.names import USED_NAMES, is_kafka_like, respelled, squashed, why_not_a_setting
from logparse.config.placeholders import has_placeholder, with_defaults
from logparse.config.text import LineError
from logparse.errors import InputError
from logparse.findings.codes import Code
from logparse.findings.model import Finding

_CHART, _VARIABLE_UNDER_FILE, _PROPERTY, _VARIABLE, _ARGUMENT = range(5)
"""The layers, weakest first. The images write the variables after any mounted file, so those win."""

_ALWAYS_LOGGED = (
    *(name for name, _ in KEYS["retention.ms"].synonyms),
    *(name for name, _ in KEYS["segment.ms"].synonyms),
    "log.cleanup.policy",
    "log.dirs",
    "log.retention.bytes",
    "log.retention.check.interval.ms",
    "log.segment.bytes",
)
_VOTERS = "controller.quorum.voters"
_HARMLESS_VALUE = re.compile(r"""["']?[-+]?\d[\d.,_e+]{0,20} ?([a-z]{0,2}|[KMGT]i?B?|days?|hours?)["']?|""")


@dataclass(frozen=True, slots=True)
class _Candidate:
    entry: SettingEntry
    name: str
    layer: int
    strength: int = 0
    doubt: str | None = None

    @property
    def rank(self) -> tuple[int, int, bool]:
        return self.layer, self.strength, not self.entry.is_inherited

    @property
    def text(self) -> str | None:
        if self.entry.value is None or self.entry.origin == "property":
            return self.entry.value
        text = self.entry.value.strip().strip("\"'")
        # Bitnami's chart keeps a large number from becoming a float with an underscore.
        return text.removeprefix("_") if self.entry.origin == "chart" and text[1:].isdigit() else text


def _secures_a_listener(entry: SettingEntry) -> bool:
    """The default map gives each protocol a listener of its own name, whether that is used or not."""
    name, value = squashed(entry.name), (entry.value or "").upper()
    if name in ("listeners", "advertisedlisteners"):
        return re.search(r"(SSL|SASL_PLAINTEXT)://", value) is not None
    pairs = re.findall(r"(\w+):(SASL_\w+|SSL)", value) if name == "listenersecurityprotocolmap" else []
    return any(listener != protocol for listener, protocol in pairs)


class Outcome:
    """The settings of one section. No message holds a value that could be a secret."""

    def __init__(self, path: str, section: Section) -> None:
        self._path = path
        self.values: dict[str, str] = {}
        """By broker name. Those of `SYNONYMS` are normalised."""
        self.unresolved: set[str] = set()
        self.findings: list[Finding] = []
        self.is_about_kafka = False
        self.image = section.image
        self.voter_lists: set[str | None] = set()
        """Each value of controller.quorum.voters. No setting rests on it, so an unknown one is no finding."""
        self.has_secured_listener = any(map(_secures_a_listener, section.entries))
        self._winners: dict[str, _Candidate] = {}
        by_name: dict[str, list[_Candidate]] = {}
        image = ContainerImage(section)
        for entry in dict.fromkeys(section.entries):
            if candidate := self._candidate(entry, image):
                by_name.setdefault(candidate.name, []).append(candidate)
        for candidates in by_name.values():
            self._choose(sorted(candidates, key=lambda candidate: (candidate.rank, candidate.entry.line)))
        self._report_weaker_units()
        self._follow_references(section)
        if section.is_logged:
            self.unresolved.update(name for name in _ALWAYS_LOGGED if name not in self._winners)

    def is_set(self, name: str) -> bool:
        """Whether the file gives it a value, be that known or not."""
        return bool(self.values.get(name)) or (name in self._winners and name in self.unresolved)

    def not_applied(self, entry: SettingEntry, reason: str) -> None:
        self._report(Code.SETTING_NOT_APPLIED, entry.line, f"{entry.name} is not applied: {reason}")

    def unknown(self, line: int, message: str, *names: str) -> None:
        self.unresolved.update(names)
        self._report(Code.SETTING_UNKNOWN, line, message)

    def _report(self, code: Code, line: int, message: str) -> None:
        located = message if line == NO_LINE else f"line {line}: {message}"
        self.findings.append(Finding(code, "warning", located, self._path))

    def _candidate(self, entry: SettingEntry, image: ContainerImage) -> _Candidate | None:
        if entry.value == "null" and entry.origin == "chart":
            return None
        ignored_because = None
        match entry.origin:
            case "variable":
                reading = image.read(entry)
                if reading is None:
                    return None
                layer = _VARIABLE_UNDER_FILE if reading.yields_to_file else _VARIABLE
                candidate = _Candidate(entry, reading.name, layer, reading.strength, reading.doubt)
                ignored_because = reading.ignored_because
            case "chart":
                name = respelled(entry.name) or entry.name
                doubt = f"it is read as {name}, but not every chart passes it to the broker"
                candidate = _Candidate(entry, name, _CHART, doubt=doubt)
            case "property" | "reported":
                candidate = _Candidate(entry, entry.name, _PROPERTY)
            case "argument":
                candidate = _Candidate(entry, entry.name, _ARGUMENT)
            case _:
                assert_never(entry.origin)
        self.is_about_kafka |= is_kafka_like(candidate.name)
        if candidate.name == _VOTERS and not ignored_because:
            self.voter_lists.add(candidate.text)
        if candidate.name not in USED_NAMES:
            if entry.origin != "reported" and (mistake := why_not_a_setting(candidate.name)):
                self.not_applied(entry, mistake)
            return None
        if ignored_because:
            self.not_applied(entry, ignored_because)
            return None
        return candidate

    def _choose(self, candidates: list[_Candidate]) -> None:
        *losers, winner = candidates
        for loser in losers:
            if _comparable(loser) == _comparable(winner):
                continue
            # Within server.properties the last line wins. Elsewhere the two may be for different nodes.
            if loser.rank == winner.rank and (
                loser.entry.origin != "property" or loser.entry.part != winner.entry.part
            ):
                winner = replace(winner, doubt=f"{loser.entry.place} gives it another value")
            elif not _is_default(loser) and loser.entry.origin != "reported":
                self.not_applied(loser.entry, f"{winner.entry.name} on {winner.entry.place} replaces it")
        self._winners[winner.name] = winner
        self._apply(winner)

    def _apply(self, winner: _Candidate) -> None:
        entry, name, text, doubt = winner.entry, winner.name, winner.text, winner.doubt
        cause = "its value comes from outside this file"
        if text is not None and has_placeholder(text):
            text, cause = with_defaults(text), "its value is a placeholder that cannot be resolved here"
            doubt = "its value is a placeholder, whose default is used"
        elif text is not None and name not in SYNONYMS and re.search(r"\s[\w.]+=", text):
            text, cause = None, "its value runs on into another setting"
        if text is None:
            self.unknown(entry.line, f"{entry.name} is not applied: {cause}", name)
        elif text.strip() != "null":
            try:
                self.values[name] = normalise(name, text) if name in SYNONYMS else text.strip()
            except InputError as error:
                problem = str(error) if _HARMLESS_VALUE.fullmatch(text) else str(error).partition(", not ")[0]
                if entry.origin != "chart" and text == winner.text:
                    raise LineError(entry.line, problem) from None
                self.unknown(entry.line, f"{entry.name} is not applied: {problem}", name)
                return
            if doubt:
                self.unknown(entry.line, f"{entry.name} is only assumed to hold: {doubt}", name)

    def _report_weaker_units(self) -> None:
        for key in KEYS.values():
            given = [self._winners[name] for name, _ in key.synonyms if name in self.values]
            for weaker in given[1:]:
                is_same = self.values[weaker.name] == self.values[given[0].name]
                if not is_same and not _is_default(weaker) and weaker.entry.origin != "reported":
                    stronger = given[0].entry
                    self.not_applied(weaker.entry, f"{stronger.name} on {stronger.place} takes precedence")

    def _follow_references(self, section: Section) -> None:
        """What another file may set is unknown, unless this one sets it in a layer that is as strong."""
        # An --override on a line of its own looks like a property as well.
        overridden = {(entry.line, entry.name) for entry in section.entries if entry.origin == "argument"}
        has_properties = any(
            entry.origin in ("property", "reported")
            and "." in entry.name
            and is_kafka_like(entry.name)
            and (entry.line, entry.name) not in overridden
            for entry in section.entries
        )
        reported_layers = set()
        for reference in section.references:
            layer = _VARIABLE if reference.kind == "variables" else _PROPERTY
            if layer in reported_layers or (layer == _PROPERTY and has_properties):
                continue
            reported_layers.add(layer)
            settled = {name for name, winner in self._winners.items() if winner.layer >= layer}
            message = (
                f"{reference.name} may hold settings that are not in this file, "
                "so those that this file does not fix are assumed"
            )
            self.unknown(reference.line, message, *(USED_NAMES - settled))


def _comparable(candidate: _Candidate) -> str | None:
    if candidate.text is None or candidate.name not in SYNONYMS:
        return candidate.text
    try:
        return normalise(candidate.name, candidate.text)
    except InputError:
        return candidate.text


def _is_default(candidate: _Candidate) -> bool:
    """Kafka's sample server.properties spells out some defaults, and replacing those is no mistake."""
    if candidate.name not in SYNONYMS:
        return False
    return _comparable(candidate) == str(SYNONYMS[candidate.name][0].default)
