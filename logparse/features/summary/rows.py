"""`segments summary` as JSON."""

from logparse.advice.shell import command_line
from logparse.features.predict.estimates import Estimates, date_of
from logparse.features.summary.concerns import Summary
from logparse.output.rows import Row, about


def body(summary: Summary, estimates: Estimates) -> Row:
    deletion, unchecked = estimates.next, summary.unchecked
    return {
        "volumes": (
            {
                "log_dirs": volume.space.log_dirs,
                "broker_ids": [broker.id for broker in volume.brokers],
                "used_bytes": volume.space.used_bytes,
                "free_bytes": volume.space.free_bytes,
                "full_at_ms": volume.full_at_ms,
            }
            for volume in summary.overview.volumes
        ),
        "topics": (topic._asdict() for topic in summary.overview.topics),
        "next_deletion": None
        if deletion is None
        else {
            **about(deletion.partition),
            "base_offset": deletion.segment.base_offset,
            "at_ms": date_of(deletion),
        },
        "unseen": summary.unseen,
        "unchecked": {"command": command_line(unchecked.remedy.action)} if unchecked else None,
    }
