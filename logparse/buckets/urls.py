"""Tells the URL of a bucket from a local path. A URL is otherwise handled as a path is."""

import os

_SCHEMES = ("s3://", "gs://", "az://")


def is_url(path: str) -> bool:
    return path.startswith(_SCHEMES)


def split_url(url: str) -> tuple[str, str]:
    """`s3://bucket/a/b/` gives `s3://bucket` and `a/b`. A key is taken as typed, without %-decoding."""
    scheme, _, rest = url.partition("://")
    bucket, _, key = rest.partition("/")
    return f"{scheme}://{bucket}", key.strip("/")


def absolute(path: str) -> str:
    return "/".join(filter(None, split_url(path))) if is_url(path) else os.path.abspath(path)


def parent_and_name(path: str) -> tuple[str, str]:
    """Like `os.path.split`. The parent of a bucket is its scheme, so the two can be joined again."""
    parent, name = os.path.split(path)
    return (f"{parent}//" if f"{parent}//" in _SCHEMES else parent), name
