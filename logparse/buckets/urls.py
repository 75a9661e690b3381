"""Tells the URL of a bucket from a local path. A URL is otherwise handled as a path is."""

import os
import re

from logparse.buckets.credentials import has_scheme, shown
from logparse.errors import PathError

_SCHEMES = ("s3://", "gs://", "az://")
_CREDENTIALS = r"^\w+://[^/]*:|^(s3|gs)://[^/]*@|\?[\w.-]+="  # az://CONTAINER@ACCOUNT holds none
_VARIABLES = {
    "s3": "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
    "gs": "GOOGLE_APPLICATION_CREDENTIALS",
    "az": "AZURE_STORAGE_ACCOUNT_KEY or AZURE_STORAGE_SAS_TOKEN",
}


def is_url(path: str) -> bool:
    return path.startswith(_SCHEMES)


def split_url(url: str) -> tuple[str, str]:
    """`s3://bucket/a/b/` gives `s3://bucket` and `a/b`. A key is taken as typed, without %-decoding."""
    scheme, _, rest = url.partition("://")
    bucket, _, key = rest.partition("/")
    return f"{scheme}://{bucket}", key.strip("/")


def refuse_unusable_url(path: str) -> None:
    """A path is repeated in answers, manifests and printed commands, so it must hold no credentials."""
    if not has_scheme(path):
        return
    if not is_url(path):
        raise PathError(f"{shown(path)} cannot be used: a URL must begin with s3://, gs:// or az://")
    if re.search(_CREDENTIALS, path):
        raise PathError(
            f"{shown(path)}: a bucket's URL cannot carry credentials. Put them in the environment, as"
            f" {_VARIABLES[path[:2]]}"
        )


def absolute(path: str) -> str:
    refuse_unusable_url(path)
    return "/".join(filter(None, split_url(path))) if is_url(path) else os.path.abspath(path)


def parent_and_name(path: str) -> tuple[str, str]:
    """Like `os.path.split`. The parent of a bucket is its scheme, so the two can be joined again."""
    parent, name = os.path.split(path)
    return (f"{parent}//" if f"{parent}//" in _SCHEMES else parent), name
