"""CRC-32C, from the crc32c package.

That package's `__init__` looks up its own version, which would add a fifth to the time of a short command.
So this loads only its extension.
"""

from collections.abc import Callable
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any

_package: Any = find_spec("crc32c")
_spec: Any = PathFinder.find_spec("crc32c._crc32c", _package.submodule_search_locations)
_extension = module_from_spec(_spec)
_spec.loader.exec_module(_extension)

crc32c: Callable[..., int] = _extension.crc32c
"""It takes the bytes and, to continue one, an earlier CRC."""
