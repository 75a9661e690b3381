"""Turns an action into the words of a shell command."""

import json
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TypedDict, assert_never

from logparse.advice import actions

Command = list[str]

_CONNECT = '--bootstrap-server "$BOOTSTRAP"'


def quote(word: str) -> str:
    """Control characters are spelled out, so that what is pasted is what was seen."""
    if word.isprintable():
        return shlex.quote(word)
    data = word.encode(errors="surrogateescape")
    return "$'" + "".join(chr(b) if 32 <= b < 127 and b not in b"\\'" else f"\\x{b:02x}" for b in data) + "'"


class PartitionsFile(TypedDict):
    version: int
    partitions: list[dict[str, object]]


def _option(flag: str, value: object) -> str:
    text = str(value)
    return f"{flag}{'=' if text.startswith('-') else ' '}{quote(text)}"


def _with_values(arguments: Sequence[str]) -> Iterator[str]:
    """Keeps each option with its value. Every one of them has a value."""
    remaining = iter(arguments)
    for argument in remaining:
        yield _option(argument, next(remaining, "")) if argument.startswith("--") else quote(argument)


def _kafka_tool(name: str, *arguments: str) -> Command:
    return [f"kafka-{name}.sh", _CONNECT, *arguments]


def command_for(action: actions.Action) -> Command:
    """Each word is already quoted. A line may be broken between any two words."""
    match action:
        case actions.AlterTopic(topic, key, value) | actions.LowerRetention(topic, key, value):
            setting = _option("--add-config", f"{key}={value}")
            return _kafka_tool("configs", "--alter", _option("--topic", topic), setting)
        case actions.DescribeSettings(topic):
            return _kafka_tool("configs", "--describe --all", _option("--topic", topic))
        case actions.DescribeReplicas(topic):
            return _kafka_tool("topics", "--describe", _option("--topic", topic))
        case actions.FindHangingTransactions(topic, partition):
            return _kafka_tool(
                "transactions", "find-hanging", _option("--topic", topic), f"--partition {partition}"
            )
        case actions.AskSegments(command, inputs, options):
            return [f"segments {command}", *_with_values([*inputs, *options])]
        case actions.SaveRecords(path, topic, partition, from_offset, output, broker_id):
            where = _option("--topic", topic), f"--partition {partition}"
            whose = [] if broker_id is None else [f"--broker {broker_id}"]
            what = f"--from-offset {from_offset}", "--to-log-end --format jsonl"
            return ["segments dump", quote(path), *whose, *where, *what, f"> {quote(output)}"]
        case actions.ResetToEarliest(group, topic, partitions):
            scope = f"{topic}:{','.join(map(str, partitions))}"
            target = _option("--group", group), _option("--topic", scope)
            return _kafka_tool("consumer-groups", *target, "--reset-offsets --to-earliest --execute")
        case actions.RestoreSetting(topic, key, old):
            change = (
                _option("--delete-config", key) if old is None else _option("--add-config", f"{key}={old}")
            )
            return _kafka_tool("configs", "--alter", _option("--topic", topic), change)
        case actions.MoveReplica():
            return command_for(actions.MoveReplicas((action,)))
        case actions.MoveReplicas(moves):
            options = "--reassignment-json-file /dev/stdin", "--execute --additional"
            return [*_echo(reassignment_file(moves)), "| kafka-reassign-partitions.sh", _CONNECT, *options]
        case actions.DeleteRecords():
            return command_for(actions.DeleteManyRecords((action,)))
        case actions.DeleteManyRecords(requests):
            tool = "| kafka-delete-records.sh", _CONNECT, "--offset-json-file /dev/stdin"
            return [*_echo(delete_records_file(requests)), *tool]
        case actions.AbortTransaction(topic, partition, first_offset):
            where = _option("--topic", topic), f"--partition {partition}"
            return _kafka_tool("transactions", "abort", *where, f"--start-offset {first_offset}")
        case actions.RemoveFolder(path, link_target):
            return ["rm -r --", *(quote(each) for each in (link_target, path) if each)]
        case actions.RemoveDeletedFiles(folder):
            return ["find -H", quote(folder), "-maxdepth 1 -name '*.deleted' -delete"]
        case actions.RemoveSegments():
            return _remove_segments(action)
        case actions.RemoveIndexes():
            return _remove_indexes(action)
        case actions.ReplaceFolder():
            return _replace_folder(action)
        case actions.FormatLogDirs(cluster_id, config_file, has_dynamic_quorums):
            quorum = ["--no-initial-controllers"] if has_dynamic_quorums else []
            node = _option("--cluster-id", cluster_id), _option("--config", config_file)
            return ["kafka-storage.sh format --ignore-formatted", *quorum, *node]
        case _:
            assert_never(action)


def command_line(action: actions.Action | None) -> str | None:
    return " ".join(command_for(action)) if action else None


def delete_records_request(action: actions.DeleteRecords) -> PartitionsFile:
    return delete_records_file([action])


def delete_records_file(requests: Sequence[actions.DeleteRecords]) -> PartitionsFile:
    """The JSON that kafka-delete-records.sh reads."""
    return {"version": 1, "partitions": [asdict(request) for request in requests]}


def reassignment_file(moves: Sequence[actions.MoveReplica]) -> PartitionsFile:
    """The JSON that kafka-reassign-partitions.sh reads."""
    return {"version": 1, "partitions": list(map(_reassignment_row, moves))}


def _reassignment_row(move: actions.MoveReplica) -> dict[str, object]:
    replicas = [move.to_broker if broker == move.from_broker else broker for broker in move.replicas]
    row: dict[str, object] = {"topic": move.topic, "partition": move.partition, "replicas": replicas}
    if move.to_log_dir:
        row["log_dirs"] = [move.to_log_dir if broker == move.to_broker else "any" for broker in replicas]
    return row


def _echo(file: PartitionsFile) -> Command:
    """Each partition is a word of its own, so that lines can break between them."""
    *others, last = (json.dumps(row, separators=(",", ":")) for row in file["partitions"])
    head = '{"version":1,"partitions":'
    rows = [*(f"{row}," for row in others), last + "]}"]
    return [f"echo {quote(head)}", quote(f"[{rows[0]}"), *map(quote, rows[1:])]


def _remove_segments(action: actions.RemoveSegments) -> Command:
    """Files go in the order of their names, so an interruption leaves no hole in the log."""
    segment_files = r"| grep -E '^[0-9]{20}\.(log|snapshot|(time|txn)?index)$'"
    below = f"| awk '$0 < \"{action.below_offset:020}\"'"
    return [f"(cd {quote(action.folder)}", "&& ls", segment_files, below, "| xargs rm)"]


def _reset_recovery_point(action: actions.ReplaceFolder | actions.RemoveIndexes) -> list[str]:
    """A start that ends while it rebuilds an index leaves that index full of zeros.

    Below the recovery point, the next start would trust it, and retention would date the segment to 1970.
    """
    topic, _, number = action.name.rpartition("-")
    file, entry = "recovery-point-offset-checkpoint", f"{topic.replace('.', '[.]')} {number}"
    script = quote(rf"s/^\({entry}\) .*/\1 0/")
    return [f"sed -i {script} {file}", f"sync {file}"] if action.resets_recovery_point else []


def _remove_indexes(action: actions.RemoveIndexes) -> Command:
    removal = ["rm --", *(quote(f"{action.folder}/{file}") for file in action.files)]
    if not action.resets_recovery_point:
        return removal
    rewrite, sync = _reset_recovery_point(action)
    return [f"(cd {quote(action.log_dir)}", f"&& {rewrite}", f"&& {sync})", "&&", *removal]


def _replace_folder(action: actions.ReplaceFolder) -> Command:
    """No broker starts while `unfinished-repair` is in its log dir, so none meets a half-replaced folder.

    If there is room, the old folder stays until the new one is whole. Then a step that fails leaves one of
    them in place, even for someone who just removes `unfinished-repair`.
    """
    checkpoint, staging = "replication-offset-checkpoint", "unfinished-repair"
    folder, new, kept = map(quote, (f"./{action.name}", action.new_folder, f"{action.keep_in}/{action.name}"))
    logs = f"stat -Lc '%i %s %Y' {folder}/*.log"
    checks = [
        f'[ "$(stat -c %Y {checkpoint})" = {action.checkpointed_at_s} ]',
        *(["[ -e .kafka_cleanshutdown ]"] if action.was_stopped_cleanly else []),
        '{ [ ! -e .lock ] || ! grep -qs ":$(stat -c %i .lock) " /proc/locks; }',
        f"[ -d {folder} ]",
        f'[ "$({logs} | LC_ALL=C sort | sha256sum | cut -c -16)" = {action.fingerprint} ]',
        f"[ -d {new} ]",
        f"stat -c %s {new}/* | awk '{{n += $1}} END {{exit n != {action.new_bytes}}}'",
        f"[ ! -e {kept} ]",
    ]
    copying = [
        f"cp -Rp {new} {staging}/new",
        f'chown -R "$(stat -c %u:%g {checkpoint})" {staging}/new',
        f"sync {staging}/new/* {staging}/new",
        *(["rm -f cleaner-offset-checkpoint"] if action.resets_cleaner else []),
    ]
    placing = [*_reset_recovery_point(action), f"mv {staging}/new {folder}"]
    if action.moves_old_first:
        changes = [f"mv {folder} {kept}", *copying, *placing]
    else:
        changes = [*copying, f"mv {folder} {staging}/old", *placing, f"mv {staging}/old {kept}"]
    steps = [*checks, f"mkdir -p {quote(action.keep_in)}", f"mkdir {staging}", *changes, f"rmdir {staging}"]
    failure = "|| { echo 'Not replaced: see docs/repair.md' >&2; false; })"
    return [f"(cd {quote(action.log_dir)}", *(f"&& {step}" for step in steps), failure]
