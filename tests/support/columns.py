"""Decode a column of records with schemas that a test spells out."""

import io
import json

import pyarrow as pa
import pyarrow.parquet

from logparse.schemas.arrow import ColumnDecoder, schema_uses_in
from logparse.schemas.catalog import Catalog, Listed
from logparse.schemas.model import Schema, SchemaReference


def schema(definition, kind="AVRO", references=None):
    text = definition if kind == "PROTOBUF" else json.dumps(definition)
    return Schema(kind, text, tuple(SchemaReference(*entry) for entry in (references or {}).items()))


def catalog_of(*schemas):
    """Their ids count from 1."""
    return Catalog("the test", {number: [Listed(each)] for number, each in enumerate(schemas, 1)})


def decode_column(catalog, records):
    """Gives the array, after a trip through Parquet, and the reasons by row."""
    column = pa.array([b"before", *records], pa.binary()).slice(1)
    decoder = ColumnDecoder(catalog, schema_uses_in(column, catalog))
    array, misfits = decoder.decode(column)
    array.validate(full=True)
    assert array.type == decoder.type
    pyarrow.parquet.write_table(pa.table({"decoded": array}), file := io.BytesIO())
    return pyarrow.parquet.ParquetFile(file).read()["decoded"].combine_chunks(), dict(misfits)


def decode(catalog, records):
    array, misfits = decode_column(catalog, records)
    return array.to_pylist(), misfits
