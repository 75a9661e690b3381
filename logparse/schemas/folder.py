"""Reads a folder of schema files. A file whose name begins with a number is the schema with that id."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from logparse.buckets.credentials import shown
from logparse.config.text import decode, read_bytes
from logparse.errors import InputError
from logparse.schemas.catalog import Catalog, Listed
from logparse.schemas.model import Schema, SchemaReference

_KINDS = {".avsc": "AVRO", ".proto": "PROTOBUF", ".json": "JSON"}
_ID = re.compile(r"(\d{1,10})[-_.]")
_ONLY_IN_AVRO = "record", "enum", "fixed"
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
"""Avro's parser for Java allows comments, so many files begin with a licence."""
_MAX_BYTES = 16 << 20


def _iter_files(folder: Path, above: tuple[str, ...] = ()) -> Iterator[Path]:
    """Hidden names are left out: Kubernetes keeps a second copy under one, and a Mac its attributes."""
    if (real := os.path.realpath(folder)) in above:
        return
    for path in sorted(folder.glob("[!.]*")):
        if os.path.isdir(path):
            yield from _iter_files(path, (*above, real))
        elif path.suffix.lower() in _KINDS and (os.path.isfile(path) or not os.path.exists(path)):
            yield path  # a broken link too, so that it is named if a record needs it


def _schema_in(file: Path) -> Schema:
    """People also save Avro schemas, and the answers of a registry, under the suffix .json."""
    kind, text = _KINDS[file.suffix.lower()], decode(str(file), read_bytes(str(file), _MAX_BYTES))
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip()
    if kind == "PROTOBUF":
        return Schema(kind, text)
    text = _STRING_OR_COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not valid JSON: {error}") from None
    if isinstance(document, dict) and "type" not in document and isinstance(document.get("schema"), str):
        return Schema(str(document.get("schemaType") or "AVRO"), document["schema"])
    is_avro = (
        document.get("type") in _ONLY_IN_AVRO
        if isinstance(document, dict)
        else isinstance(document, list | str)
    )
    return Schema("AVRO" if is_avro else kind, text)


def read_schema_folder(path: str) -> Catalog:
    """Any schema can refer to any other file of its kind. A bad file harms only the records that need it."""
    folder = Path(path)
    if not os.path.isdir(folder):
        raise InputError(
            f"--schemas {shown(path)}: expected a folder, or a URL that begins with http or https"
        )
    references = defaultdict[str, list[SchemaReference]](list)
    claims: dict[int, tuple[Path, Schema]] = {}
    faults: dict[int, str] = {}
    for file in _iter_files(folder):
        schema_id = int(match[1]) if (match := _ID.match(file.name)) else None
        try:
            schema = _schema_in(file)
        except InputError as error:
            if schema_id is not None:
                faults[schema_id] = str(error)
            continue
        references[schema.kind].append(SchemaReference(file.relative_to(folder).as_posix(), schema))
        if schema_id is not None:
            first_file, first = claims.setdefault(schema_id, (file, schema))
            if (first.kind, first.text) != (schema.kind, schema.text):
                faults[schema_id] = f"{first_file} and {file} both claim the schema id {schema_id}"
    shared = {kind: Schema(kind, "", tuple(found)) for kind, found in references.items()}
    listed = {
        schema_id: [Listed(Schema(schema.kind, schema.text, folder=shared[schema.kind]))]
        for schema_id, (_, schema) in claims.items()
        if schema_id not in faults
    }
    if not listed:
        advice = "no file is named after a schema id, like 7.avsc, 8-clicks.proto or 9.json"
        raise InputError(next(iter(faults.values()), f"--schemas {path}: {advice}"))
    return Catalog(path, listed, faults=faults)
