"""Compiles all the Python code for the executable: `freeze.py WORK_FOLDER DEBIAN_PACKAGE...`.

Writes the bytecode to frozen.bin, and CPython's table of it to frozen.h. main.c includes both.
It also fetches what build.sh needs from PyPI: Cython, and the C of crc32c.
"""

import io
import marshal
import re
import subprocess
import sys
import sysconfig
import tomllib
import zipfile
from collections.abc import Iterator
from importlib.metadata import distributions
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
COMMON_LICENCES = Path("/usr/share/common-licenses")
REPLACED = {"backports.zstd", "cramjam", "crc32c", "isal", "xxhash"}
"""These dependencies have no pure Python form. The modules in python/ stand in for them."""
LEFT_OUT = re.compile(
    r"""( __phello__ | _osx_support | _pyio | aifc | argparse | asynchat | asyncio | asyncore | bdb
        | cProfile | cgi | cgitb | chunk | cmd | code | compileall | config-.* | crypt | ctypes | curses
        | dbm | distutils | doctest | ensurepip | filecmp | fileinput | ftplib | getopt | http.cookiejar
        | http.server | idlelib | imaplib | imghdr | lib2to3 | logging.config | logging.handlers | mailbox
        | mailcap | modulefinder | multiprocessing | nntplib | optparse | pdb | pickletools | pipes
        | plistlib | poplib | profile | pstats | py_compile | pyclbr | pydoc | pydoc_data | rlcompleter
        | sched | shelve | sitecustomize | smtpd | smtplib | sndhdr | socketserver | sqlite3 | ssl | sunau
        | symtable | tabnanny | telnetlib | test | timeit | tkinter | trace | tracemalloc | turtle
        | turtledemo | unittest | uu | venv | wave | webbrowser | wsgiref | xdrlib | xml.dom | xmlrpc
        | zipapp
        | Cython\.(?!Shadow$)\w+ | pyximport
        | markdown_it | mdurl | pygments | rich.markdown | rich.syntax | rich.traceback
        )(\.|$)""",
    re.VERBOSE,
)
"""Modules that `segments` has no use for. The last lines are Cython's compiler, and rich's highlighting."""


def requirements() -> dict[str, str]:
    required = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    return {re.split(r"[^\w.-]", line)[0]: line for line in required}


def fetch_crc32c(folder: Path) -> Path:
    """Unpacks its source distribution, and returns where."""
    options = ["--quiet", "--no-deps", "--no-binary=crc32c", "--dest", folder]
    subprocess.run([sys.executable, "-m", "pip", "download", *options, requirements()["crc32c"]], check=True)
    [archive] = folder.glob("*.tar.gz")
    subprocess.run(["tar", "--no-same-owner", "-xzf", archive, "-C", folder], check=True)
    return folder / archive.name.removesuffix(".tar.gz")


def install_dependencies(folder: Path) -> None:
    wanted = [line for name, line in requirements().items() if name not in REPLACED]
    options = ["--quiet", "--no-compile", "--root-user-action=ignore", "--ignore-installed"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *options, "--target", folder, *wanted], check=True
    )


def compile_modules(base: Path, pattern: str, *, optimize: int) -> Iterator[tuple[str, bytes, bool]]:
    """Gives each module's name, its bytecode, and whether it is a package."""
    for file in sorted(base.glob(pattern)):
        path = file.relative_to(base)
        name = ".".join(path.with_suffix("").parts).removesuffix(".__init__")
        if not LEFT_OUT.match(name):
            code = compile(file.read_bytes(), str(path), "exec", dont_inherit=True, optimize=optimize)
            yield name, marshal.dumps(code), file.stem == "__init__"


def licences(packages: Path, crc32c: Path, debian_packages: list[str]) -> Iterator[tuple[str, str]]:
    """Gives a heading and a text for everything in the executable that others wrote."""
    common: set[str] = set()
    for package in debian_packages:
        query = ["dpkg-query", "-Wf", "${source:Package} ${source:Version}", package]
        text = Path("/usr/share/doc", package, "copyright").read_text()
        common.update(re.findall(r"/usr/share/common-licenses/([\w.-]*\w)", text))
        yield f"Debian's source package {subprocess.check_output(query, text=True)}", text
    for name in sorted(common):
        path = COMMON_LICENCES / name
        yield str(path), path.read_text()
    for found in sorted(distributions(path=[str(packages)]), key=lambda found: found.name):
        files = [file for file in found.files or [] if re.match("LICEN[CS]E|COPYING|NOTICE", file.name)]
        if not files and found.metadata["License"] == "Apache-2.0":  # Cython's wheel only names it
            files = [COMMON_LICENCES / "Apache-2.0"]
        if not files:
            sys.exit(f"{found.name} comes without the text of its licence, so it cannot be shipped.")
        yield f"{found.name} {found.version}, from PyPI", "\n".join(file.read_text() for file in files)
    texts = [
        file.read_text() for pattern in ("LICENSE*", "AUTHORS*") for file in sorted(crc32c.glob(pattern))
    ]
    yield f"{crc32c.name.replace('-', ' ')}, from PyPI", "\n".join(texts)


def data_files(packages: Path, crc32c: Path, debian_packages: list[str]) -> bytes:
    """A zip archive of the files that are not code."""
    sections = dict(licences(packages, crc32c, debian_packages))
    texts = [f"{'=' * 79}\n{heading}\n{'=' * 79}\n\n{text}" for heading, text in sections.items()]
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("licences.txt", "\n".join([(HERE / "notice.txt").read_text(), *texts]))
        for file in sorted(ROOT.glob("logparse/**/*.*")):
            if file.suffix not in (".py", ".pyc", ".pxd", ".so"):
                archive.write(file, file.relative_to(ROOT))
    return buffer.getvalue()


def main(work: Path, debian_packages: list[str]) -> None:
    packages = work / "packages"
    install_dependencies(packages)
    archive = data_files(packages, fetch_crc32c(work / "crc32c"), debian_packages)
    data = compile(f"ARCHIVE = {archive!r}", "_data_files.py", "exec")
    modules = [
        # Level 2 drops docstrings and assertions. Ours stay, because the docstrings are the commands' help.
        *compile_modules(Path(sysconfig.get_path("stdlib")), "**/*.py", optimize=2),
        *compile_modules(packages, "**/*.py", optimize=2),
        *compile_modules(ROOT, "logparse/**/*.py", optimize=0),
        *compile_modules(HERE / "python", "**/*.py", optimize=0),
        ("_data_files", marshal.dumps(data), False),
    ]
    with (work / "frozen.bin").open("wb") as bytecode, (work / "frozen.h").open("w") as table:
        # A stand-in takes the place of an earlier module with its name.
        for name, code, is_package in {module[0]: module for module in modules}.values():
            table.write(f'{{"{name}", bytecode + {bytecode.tell()}, {len(code)}, {int(is_package)}}},\n')
            bytecode.write(code)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
