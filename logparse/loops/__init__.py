"""The loops over bytes. They are typed Python, which Cython compiles where there is a compiler.

A compiled module lies beside its source, and Python prefers it. SEGMENTS_PORTABLE=1 runs the source instead.
Every index is checked, except in the few functions that say so: those check their whole range first.
Compiled integers wrap around, so a loop tests a number from disk before it calculates with it.
"""

import os
import sys
from importlib.machinery import FileFinder, SourceFileLoader

IS_REFUSED = os.environ.get("SEGMENTS_PORTABLE", "") not in ("", "0")

if IS_REFUSED:
    sys.path_importer_cache |= {
        folder: FileFinder(folder, (SourceFileLoader, [".py"])) for folder in __path__
    }


def describe() -> str:
    from logparse.loops.memory import IS_COMPILED

    if IS_COMPILED:
        return "native reader"
    return f"portable reader: {'SEGMENTS_PORTABLE is set' if IS_REFUSED else 'it was not compiled'}"
