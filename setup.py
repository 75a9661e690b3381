"""Compiles the loops. That is optional: without a compiler the install goes on, and they run as they are."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

LOOPS = [
    Extension(
        ".".join(source.with_suffix("").parts),
        sources=[str(source)],
        define_macros=[("Py_LIMITED_API", "0x030B0000")],
        extra_compile_args=["-O3", "-g0", "-fwrapv", "-funroll-loops"],
        py_limited_api=True,
    )
    for source in sorted(Path("logparse/loops").glob("*.py"))
    if "\nimport cython\n" in source.read_text()
]
DIRECTIVES = {
    "language_level": 3,
    "wraparound": False,
    "initializedcheck": False,
    "show_performance_hints": False,
}

extensions = cythonize(LOOPS, build_dir="build/cython", compiler_directives=DIRECTIVES, quiet=True)
for extension in extensions:
    extension.optional = True  # cythonize drops this

setup(
    ext_modules=extensions,
    options={"bdist_wheel": {"py_limited_api": "cp311"}, "build_ext": {"parallel": os.cpu_count()}},
)
