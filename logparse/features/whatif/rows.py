"""`segments predict --set` as JSON."""

from dataclasses import asdict

from logparse.features.whatif.difference import Difference
from logparse.features.whatif.remote import total_bytes
from logparse.output.rows import Row


def difference_row(difference: Difference) -> Row:
    return {
        "freed_segments": len(difference.freed),
        "freed_bytes": difference.freed_bytes,
        "freed_by_ms": difference.freed_by_ms,
        "earlier_segments": len(difference.earlier),
        "earlier_bytes": difference.earlier_bytes,
        "earlier_by_ms": difference.earlier_by_ms,
        "spared_segments": difference.spared_segments,
        "spared_bytes": difference.spared_bytes,
        "remote": {
            "deleted_segments": len(difference.remote.deleted),
            "deleted_bytes": total_bytes(difference.remote.deleted),
            "earlier_segments": len(difference.remote.earlier),
            "earlier_bytes": total_bytes(difference.remote.earlier),
            "spared_segments": len(difference.remote.spared),
            "spared_bytes": total_bytes(difference.remote.spared),
            "unseen_partitions": difference.remote.unseen_partitions,
        },
        "victims": [asdict(victim) for victim in difference.victims],
        "hurried_groups": difference.hurried,
        "coverage": difference.coverage.as_row(),
        "share_coverage": difference.share_coverage.as_row(),
        "unseen": difference.unseen,
    }
