"""Turns the text of a Protobuf schema into descriptors, with Google's compiler."""

import re
from base64 import b64decode
from collections.abc import Iterable, Iterator
from functools import lru_cache
from importlib.resources import files
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorProto, FileDescriptorSet
from google.protobuf.message import DecodeError

from logparse.schemas.model import PROTOBUF_TOKEN, Misfit, Schema, brief
from logparse.schemas.protobuf_text import without_clashes, without_custom_options
from logparse.schemas.protoc import COMPILER
from logparse.temporary import temporary_folder

ROOT = "registered-schema.proto"
_TIMEOUT_SECONDS = 60
_BASE64 = re.compile(r"[A-Za-z0-9+/]+=*")
# A registry prints a map that a client registered as a nested message with this option, which the compiler
# refuses in source text. A reserved field number stands in for it during the compilation.
_MAP_ENTRY = re.compile(r"\boption\s+map_entry\s*=\s*true\s*;")
_MAP_ENTRY_MARK = 536_870_000


def _as_descriptor(name: str, text: str) -> FileDescriptorProto | None:
    """Clients other than Java's register a serialized descriptor, which some registries keep as it is."""
    if not _BASE64.fullmatch(text):
        return None
    try:
        descriptor = FileDescriptorProto.FromString(b64decode(text))
    except (ValueError, DecodeError):
        return None  # the compiler will say what is wrong, and only if the file is needed
    descriptor.name = name
    return descriptor


def _write_sources(folder: Path, sources: Iterable[tuple[str, str]]) -> FileDescriptorSet:
    """Returns those that need no compiling."""
    compiled = FileDescriptorSet()
    for name, text in sources:
        if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts:
            raise Misfit(f"its import {brief(name)} is not a plain relative path")
        if name.startswith("google/protobuf/"):
            continue  # a registry's print of these can be one that the compiler refuses
        if descriptor := _as_descriptor(name, text):
            compiled.file.append(descriptor)
        else:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            accepted = _MAP_ENTRY.sub(f"reserved {_MAP_ENTRY_MARK};", without_custom_options(text))
            (folder / name).write_bytes(accepted.encode())
    return compiled


def _built_in_folders() -> list[str]:
    """A registry knows Google's and Confluent's common types, so no schema lists them as references."""
    from google.type import date_pb2

    return [
        str(files("grpc_tools") / "_proto"),
        f"google/type={Path(date_pb2.__file__).parent}",
        f"confluent={files('logparse.schemas') / 'confluent'}",
    ]


@lru_cache(maxsize=256)
def _compile(sources: tuple[tuple[str, str], ...], tries: int = 5) -> bytes:
    with TemporaryDirectory(
        prefix="segments-", dir=temporary_folder(), ignore_cleanup_errors=True
    ) as temporary:
        folder = Path(temporary)
        (folder / "source").mkdir()
        (folder / "given").write_bytes(_write_sources(folder / "source", sources).SerializeToString())
        includes = [f"--proto_path={path}" for path in ("source", *_built_in_folders())]
        options = ["--descriptor_set_in=given", "--descriptor_set_out=compiled", "--include_imports"]
        try:
            complaints = COMPILER.run(folder, [*includes, *options, ROOT], _TIMEOUT_SECONDS)
        except TimeoutError:
            raise Misfit(f"compiling it takes more than {_TIMEOUT_SECONDS} seconds") from None
        if complaints is not None:
            told = complaints.replace("source/", "")
            changed = tuple((name, without_clashes(name, text, told)) for name, text in sources)
            if tries and changed != sources:
                return _compile(changed, tries - 1)
            errors = [line for line in complaints.splitlines() if line]
            first = next((line for line in errors if "warning:" not in line), "the compiler failed")
            raise Misfit(first.replace(f"{ROOT}:", "line ")[:200].rstrip("."))
        return (folder / "compiled").read_bytes()


def _iter_messages(messages: Iterable[DescriptorProto]) -> Iterator[DescriptorProto]:
    for message in messages:
        yield message
        yield from _iter_messages(message.nested_type)


def _iter_paths(
    messages: Iterable[DescriptorProto], prefix: str, counts_maps: bool
) -> Iterator[tuple[tuple[int, ...], str]]:
    """Indexes count the messages as they are written, so not those that the compiler makes for maps."""
    written = [message for message in messages if counts_maps or not message.options.map_entry]
    for index, message in enumerate(written):
        yield (index,), prefix + message.name
        for path, name in _iter_paths(message.nested_type, f"{prefix}{message.name}.", counts_maps):
            yield (index, *path), name


def _imported_files(schema: Schema) -> dict[str, Schema]:
    """The files of its folder that a schema names, or that those name. The rest need not be prepared."""
    every, found, queue = schema.all_references(), dict[str, Schema](), [schema]
    for each in queue:
        descriptor = _as_descriptor(ROOT, each.text)
        quoted = (token[1:-1] for token in PROTOBUF_TOKEN.findall(each.text) if token[0] in "\"'")
        for name in descriptor.dependency if descriptor else quoted:
            if name in every and name not in found:
                found[name] = every[name]
                queue.append(every[name])
    return found


def compile_schema(schema: Schema) -> tuple[list[FileDescriptorProto], dict[tuple[int, ...], str]]:
    """Gives the files, each after its imports, and the full name for each list of message indexes."""
    references = _imported_files(schema) if schema.folder else schema.all_references()
    sources = {name: other.text for name, other in references.items()} | {ROOT: schema.text}
    try:
        compiled = list(FileDescriptorSet.FromString(_compile(tuple(sources.items()))).file)
    except OSError as error:  # a caller would take it for a failure to read the log
        cause = f"{temporary_folder()}: {error.strerror}. Set TMPDIR"
        raise Misfit(f"it cannot be compiled in a temporary folder: {cause}") from None
    root, by_name = compiled[-1], {file.name: file for file in compiled}
    # ProtobufSchema.effectiveFile: such a schema stands for the file that it imports.
    while not root.message_type and not root.enum_type and len(root.public_dependency) == 1:
        root = by_name[root.dependency[root.public_dependency[0]]]
    prefix = f"{root.package}." if root.package else ""
    names = dict(_iter_paths(root.message_type, prefix, bool(_BASE64.fullmatch(sources.get(root.name, "")))))
    for message in _iter_messages(message for file in compiled for message in file.message_type):
        if any(reserved.start == _MAP_ENTRY_MARK for reserved in message.reserved_range):
            message.options.map_entry = True
    return compiled, names
