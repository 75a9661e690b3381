"""Turns an action into the words of a shell command."""

import json
import os
from collections.abc import Iterator, Sequence
from typing import TypedDict, assert_never

from logparse.advice import actions
from logparse.advice.checks import checks_for
from logparse.advice.words import Command as Command
from logparse.advice.words import NewLine, in_turn, kafka_tool, option, piped, quote, reaching_brokers


class PartitionsFile(TypedDict):
    version: int
    partitions: list[dict[str, object]]


def _with_values(arguments: Sequence[str]) -> Iterator[str]:
    """Keeps each option with its value. Every one of them has a value."""
    remaining = iter(arguments)
    for argument in remaining:
        yield option(argument, next(remaining, "")) if argument.startswith("--") else quote(argument)


def command_for(action: actions.Action) -> Command:
    """The tests of its guards, and then the change. This is the only way to the words of a change."""
    return in_turn(*checks_for(actions.guards_of(action)), _change(action))


def command_line(action: actions.Action | None) -> str | None:
    return " ".join(command_for(action)) if action else None


def check_line(action: actions.Action | None) -> str | None:
    """The tests alone, for a script that makes the change in its own way."""
    checks = checks_for(actions.guards_of(action)) if action else []
    return " ".join(in_turn(*checks)) if checks else None


def _change(action: actions.Action) -> Command:
    match action:
        case actions.AlterTopic(topic, key, value) | actions.LowerRetention(topic, key, value):
            setting = option("--add-config", f"{key}={value}")
            return kafka_tool("configs", "--alter", option("--topic", topic), setting)
        case actions.DescribeSettings(topic):
            return kafka_tool("configs", "--describe --all", option("--topic", topic))
        case actions.DescribeReplicas(topic):
            return kafka_tool("topics", "--describe", option("--topic", topic))
        case actions.FindHangingTransactions(topic, partition):
            return kafka_tool(
                "transactions", "find-hanging", option("--topic", topic), f"--partition {partition}"
            )
        case actions.AskSegments(command, inputs, options):
            return [f"segments {command}", *_with_values([*inputs, *options])]
        case actions.SaveRecords(path, topic, partition, from_offset, output, broker_id):
            where = option("--topic", topic), f"--partition {partition}"
            whose = [] if broker_id is None else [f"--broker {broker_id}"]
            what = f"--from-offset {from_offset}", "--to-log-end --format jsonl"
            dump = "(umask 077 && segments dump", quote(path), *whose, *where, *what
            return [*dump, f"> {quote(output)})"]
        case actions.KeepFiles(patterns, suffix):
            first, *others = (_keep_files(*place, suffix) for place in patterns)
            return [*first, *(word for head, *rest in others for word in (NewLine(f"; {head}"), *rest))]
        case actions.RestoreTopic(topic, inputs, topic_id, is_deleted, into):
            which = [option("--topic-id", topic_id)] if topic_id else []
            older = [] if topic_id and is_deleted else ["--include-deleted"]
            source = *_with_values(inputs), option("--topic", topic), *which, *older
            renaming = [option("--into", into)] if into else []
            return ["segments restore", *source, *renaming, *reaching_brokers()]
        case actions.MoveGroup():
            return _move_group(action)
        case actions.EndHold(topic, settings):
            added = ",".join(f"{key}={value}" for key, value in settings if value is not None)
            deleted = ",".join(key for key, value in settings if value is None)
            changes = (
                option(*each) for each in (("--add-config", added), ("--delete-config", deleted)) if each[1]
            )
            return kafka_tool("configs", "--alter", option("--topic", topic), *changes)
        case actions.ResetToEarliest(group, topic, partitions):
            scope = f"{topic}:{','.join(map(str, partitions))}"
            target = option("--group", group), option("--topic", scope)
            return kafka_tool("consumer-groups", *target, "--reset-offsets --to-earliest --execute")
        case actions.RestoreSetting(topic, key, old):
            change = option("--delete-config", key) if old is None else option("--add-config", f"{key}={old}")
            return kafka_tool("configs", "--alter", option("--topic", topic), change)
        case actions.MoveReplica():
            return _change(actions.MoveReplicas((action,)))
        case actions.TuneTopic(topic, settings):
            listed = ",".join(
                f"{key}=[{value}]" if "," in value else f"{key}={value}" for key, value in settings
            )
            return kafka_tool("configs", "--alter", option("--topic", topic), option("--add-config", listed))
        case actions.MoveReplicas(moves, pins):
            options = "--reassignment-json-file /dev/stdin", "--execute --additional"
            moving = piped(_echo(reassignment_file(moves)), kafka_tool("reassign-partitions", *options))
            return in_turn(*map(_change, pins), moving)
        case actions.DeleteRecords():
            return _change(actions.DeleteManyRecords((action,)))
        case actions.DeleteManyRecords(requests):
            tool = kafka_tool("delete-records", "--offset-json-file /dev/stdin")
            return piped(_echo(delete_records_file(requests)), tool)
        case actions.AbortTransaction(topic, partition, first_offset):
            where = option("--topic", topic), f"--partition {partition}"
            return kafka_tool("transactions", "abort", *where, f"--start-offset {first_offset}")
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
        case actions.MoveOut():
            return _move_out(action)
        case actions.GiveBack(log_dir, user_id, group_id):
            inside = quote(f"{log_dir}/")  # the log dir may be a link
            return in_turn([f"chown -R {user_id}:{group_id} --", inside], ["chmod -R u+rwX --", inside])
        case actions.FormatLogDirs(cluster_id, config_file, has_dynamic_quorums):
            quorum = ["--no-initial-controllers"] if has_dynamic_quorums else []
            node = option("--cluster-id", cluster_id), option("--config", config_file)
            return kafka_tool("storage", "format --ignore-formatted", *quorum, *node)
        case _:
            assert_never(action)


def delete_records_request(action: actions.DeleteRecords) -> PartitionsFile:
    return delete_records_file([action])


def delete_records_file(requests: Sequence[actions.DeleteRecords]) -> PartitionsFile:
    """The JSON that kafka-delete-records.sh reads."""
    return {
        "version": 1,
        "partitions": [{"topic": r.topic, "partition": r.partition, "offset": r.offset} for r in requests],
    }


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


def _move_group(action: actions.MoveGroup) -> Command:
    """The tool reads its file twice. From a pipe it would move nothing, and still exit with 0."""
    lines = (quote(f"{action.topic},{number},{offset}") for number, offset in action.offsets)
    reset = option("--group", action.group), '--reset-offsets --from-file "$file" --execute'
    writing = ["printf '%s\\n'", *lines, '> "$file"']
    return in_turn(["(file=$(mktemp)"], writing, kafka_tool("consumer-groups", *reset), ['rm "$file")'])


def _keep_files(log_dir: str, patterns: Sequence[str], suffix: str) -> Command:
    """No link can leave a mount, so a log dir that is one has to be copied.

    Each run makes a folder of its own, because a topic that was made again has files of the same names.
    """
    kept = quote(f"../{os.path.basename(log_dir)}{suffix}")
    globs = ("./" + "*".join(part and quote(part) for part in pattern.split("*")) for pattern in patterns)
    linking, copying = (f'cp {flags} --parents "$@"' for flags in ("-al", "-a"))
    entering = f"(cd {quote(log_dir)}", f"&& mkdir -p {kept}"
    return [
        *entering,
        "&& set --",
        *globs,
        f'"$(mktemp -d {kept}/XXXXXX)"',
        f"&& ({linking}",
        f"|| {copying}))",
    ]


def _remove_segments(action: actions.RemoveSegments) -> Command:
    """Files go in the order of their names, so an interruption leaves no hole in the log.

    Then the leader epochs are cut as retention cuts them. Otherwise the offsets would seem to be lost.
    """
    segment_files = r"| grep -E '^[0-9]{20}\.(log|snapshot|(time|txn)?index)$'"
    below = f"| awk '$0 < \"{action.below_offset:020}\"'"
    removal = [f"(cd {quote(action.folder)}", "&& ls", segment_files, below]
    if not action.passed_epochs:
        return [*removal, "| xargs rm)"]
    count = f"2s/.*/{1 + action.later_epochs}/"
    first = f"3,{2 + len(action.passed_epochs)}c{action.passed_epochs[-1]} {action.below_offset}"
    script = f"&& sed -i -e '{count}' -e '{first}'"
    return [*removal, "| xargs rm", NewLine(script), "leader-epoch-checkpoint)"]


def _reset_recovery_point(
    action: actions.ReplaceFolder | actions.RemoveIndexes, log_dir: str = ""
) -> list[str]:
    """A start that ends while it rebuilds an index leaves that index full of zeros.

    Below the recovery point, the next start would trust it, and retention would date the segment to 1970.
    """
    topic, _, number = action.name.rpartition("-")
    file, entry = f"{log_dir}recovery-point-offset-checkpoint", f"{topic.replace('.', '[.]')} {number}"
    script = quote(rf"s/^\({entry}\) .*/\1 0/")
    return [f"sed -i {script} {file}", f"sync {file}"] if action.resets_recovery_point else []


def _remove_indexes(action: actions.RemoveIndexes) -> Command:
    removal = ["rm --", *(quote(f"{action.folder}/{file}") for file in action.files)]
    if not action.resets_recovery_point:
        return removal
    rewrite, sync = _reset_recovery_point(action)
    return in_turn([f"(cd {quote(action.log_dir)}", f"&& {rewrite}", f"&& {sync})"], removal)


def _move_out(action: actions.MoveOut) -> Command:
    """Every folder is made before anything moves."""
    paths: dict[str, list[str]] = {}
    for path, folder in action.moves:
        paths.setdefault(quote(folder), []).append(quote(path))
    emptying = [["truncate -cs 0 --", *map(quote, action.emptied_markers)]] if action.emptied_markers else []
    moving = (["mv --", *moved, folder] for folder, moved in paths.items())
    return in_turn(["mkdir -p --", *paths], *emptying, *moving)


def _replace_folder(action: actions.ReplaceFolder) -> Command:
    """No broker starts while `unfinished-repair` is in its log dir, so none meets a half-replaced folder.

    If there is room, the old folder stays until the new one is whole. Then a step that fails leaves one of
    them in place, even for someone who just removes `unfinished-repair`.
    """
    folder, kept = quote(f"../{action.name}"), quote(f"{action.keep_in}/{action.name}")
    copying = [
        f"cp -Rp {quote(action.new_folder)} new",
        f'chown -R "$(stat -c %u:%g {kept if action.moves_old_first else folder})" new',
        "sync new/* new",
        *(["rm -f ../cleaner-offset-checkpoint"] if action.resets_cleaner else []),
        *_reset_recovery_point(action, "../"),
    ]
    if action.moves_old_first:
        changes = [f"mv {folder} {kept}", *copying, f"mv new {folder}"]
    else:
        changes = [*copying, f"mv {folder} old", f"mv new {folder}", f"mv old {kept}"]
    entering = [f"mkdir {actions.UNFINISHED_REPAIR}", f"cd {actions.UNFINISHED_REPAIR}"]
    blocker = action.name + actions.AWAITS_REPAIR
    holding = []
    for other in action.holds_back:
        replaced, blocking = f"{other.keep_in}/{action.name}", f"{other.log_dir}/{blocker}"
        holding.append(f"(test -e {quote(replaced)} || mkdir -p {quote(blocking)})")
    leaving = ["cd ..", *([f"rm -rf {quote(f'./{blocker}')}"] if action.may_be_held_back else [])]
    steps = [
        *holding,
        f"mkdir -p {quote(action.keep_in)}",
        *entering,
        *changes,
        *leaving,
        f"rmdir {actions.UNFINISHED_REPAIR})",
    ]
    return [f"(cd {quote(action.log_dir)}", *(f"&& {step}" for step in steps)]
