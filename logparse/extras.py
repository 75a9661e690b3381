"""The heavy libraries are optional. Ask for an extra here before importing one of its libraries."""

import sys
from importlib.util import find_spec
from typing import Literal

from logparse.errors import MissingExtraError

Extra = Literal["export", "cloud", "dask", "restore"]

_LIBRARIES: dict[Extra, tuple[str, ...]] = {
    "export": ("pyarrow", "grpc_tools", "requests"),
    "cloud": ("obstore", "Crypto", "boto3"),
    "dask": ("distributed",),
    "restore": ("confluent_kafka",),
}


def require(extra: Extra, purpose: str) -> None:
    """Raises `MissingExtraError` unless the extra is installed. `purpose` is a noun, such as "decoding"."""
    install = f"in a clone of segments, run: pip install '.[{extra}]'"  # the project is not on PyPI
    if getattr(sys, "frozen", False):
        raise MissingExtraError(
            f"{purpose} needs the {extra} extra, and the single executable has no extras."
            f" On a machine with Python, {install}"
        )
    if not all(map(find_spec, _LIBRARIES[extra])):
        raise MissingExtraError(f"{purpose} needs the {extra} extra. To install it, {install}")
