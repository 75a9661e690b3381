"""What the executable runs: the `segments` command, with its data files and one more option."""

import sys
from importlib.machinery import BuiltinImporter, FrozenImporter, ModuleSpec
from typing import TYPE_CHECKING

import click

from logparse import loops

if TYPE_CHECKING:
    import zipfile


def _data_path(name: str) -> "zipfile.Path":
    import io
    import zipfile

    from _data_files import ARCHIVE

    return zipfile.Path(io.BytesIO(ARCHIVE), name)


class _Resources:
    """Lets importlib.resources find a package's files, such as the report's style sheet."""

    def __init__(self, package: str) -> None:
        self._folder = package.replace(".", "/") + "/"

    def files(self) -> "zipfile.Path":
        return _data_path(self._folder)


class _CompiledLoops:
    """CPython itself looks for no linked module inside a package."""

    @staticmethod
    def find_spec(name: str, *_: object) -> ModuleSpec | None:
        return BuiltinImporter.find_spec(name) if name.startswith("logparse.loops.") else None


def _print_licences(ctx: click.Context, _param: click.Parameter, is_asked: bool) -> None:
    if is_asked and not ctx.resilient_parsing:
        click.echo(_data_path("licences.txt").read_text(encoding="utf-8"))
        ctx.exit()


def run() -> None:
    sys.frozen = True
    FrozenImporter.get_resource_reader = _Resources
    if not loops.IS_REFUSED:
        sys.meta_path.insert(0, _CompiledLoops)
    from logparse.cli import main

    add_licences = click.option(
        "--licences",
        is_flag=True,
        is_eager=True,
        expose_value=False,
        callback=_print_licences,
        help="Show the licences of the software in this executable.",
    )
    add_licences(main)()
