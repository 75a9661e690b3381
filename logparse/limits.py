"""Bounds on what a file can make us allocate. Each has a flag of the same name."""

from typing import NamedTuple


class Limits(NamedTuple):
    max_batch_bytes: int = 128 << 20
    """The size of one batch, on disk or decompressed. Brokers accept 1 MiB by default."""
    max_batch_records: int = 1_000_000
    max_batch_headers: int = 1_000_000
    max_text_record_bytes: int = 16 << 20
    """The size of one record that `export` writes as JSON Lines."""
    max_archive_members: int = 5_000_000
    max_depth: int = 16
    """The number of folder levels between PATH and a partition."""


DEFAULT_LIMITS = Limits()


def over_limit(what: str, name: str, limits: Limits) -> str:
    return f"{what} is over the limit of {getattr(limits, name):,}; raise it with --{name.replace('_', '-')}"
