"""`segments groups` as JSON and CSV."""

from collections.abc import Sequence

from logparse.advice.shell import command_line
from logparse.features.groups.advice import GroupAdvice
from logparse.features.groups.consumers import Groups
from logparse.features.groups.positions import Position
from logparse.output.rows import Row


def position_row(position: Position) -> Row:
    replica, deletion = position.replica, position.first_loss
    return {
        "group": position.group,
        "topic": position.topic,
        "partition": position.partition,
        "broker_id": replica.broker_id if replica else None,
        "log_dir": replica.log_dir if replica else None,
        "status": position.status,
        "committed_offset": position.committed_offset,
        "log_start_offset": replica.log_start_offset if replica else None,
        "log_end_offset": replica.log_end_offset if replica else None,
        "lag": position.lag,
        "lost": position.lost,
        "readable": position.readable,
        "loses_at_ms": position.loses_at_ms,
        "expected_loss_at_ms": position.expected_loss_at_ms,
        "estimated_loss_at_ms": position.estimated_loss_at_ms,
        "remote_loss_at_ms": position.remote_loss_at_ms,
        "reads_remotely": position.reads_remotely,
        "remote_gap": position.remote_gap,
        "latest_loss_at_ms": position.latest_loss_at_ms,
        "with_writes": position.with_writes,
        "settled_by": deletion.settled_by if deletion else None,
        "skips": position.skips,
        "commit_expires_at_ms": position.commit_expires_at_ms,
        "members": position.members,
        "source": position.source,
        "group_type": position.group_type,
        "keeping_up": position.is_keeping_up,
    }


def body(answer: Groups, advice: Sequence[GroupAdvice]) -> Row:
    return {
        "coverage": answer.coverage.as_row(),
        "share_coverage": answer.share_coverage.as_row(),
        "unseen": answer.unseen,
        "positions": map(position_row, answer.positions),
        "uncommitted": map(position_row, answer.uncommitted),
        "pending": [
            dict(zip(("group", "topic", "partition", "offset"), c[:4], strict=True)) for c in answer.pending
        ],
        "invisible_groups": answer.invisible,
        "commands": [command_line(entry.action) for entry in advice],
    }
