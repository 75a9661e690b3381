"""A schema, made ready to decode. Arrow is slow to import, so Avro needs it only to fill columns."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from logparse.schemas.avro_reader import AvroReader
from logparse.schemas.avro_schema import AvroNode, parse_avro_schema
from logparse.schemas.catalog import Catalog
from logparse.schemas.model import FRAME_BYTES, FieldMisfit, Misfit, Schema, brief, spelled, unfit_fields_in

if TYPE_CHECKING:
    import pyarrow as pa

    from logparse.schemas.protobuf import Protobuf

_MOST_REMEMBERED_FAILURES = 10_000


class Decoded(NamedTuple):
    finished: Any
    value: Any
    unfit_fields: list[str]
    """The field of each value that does not fit its logical type."""


class Codec:
    def __init__(self, schema_id: int, schema: Schema, *, for_columns: bool) -> None:
        self.id, self.is_json = schema_id, schema.kind == "JSON"
        self.avro: AvroNode | None = None
        self.protobuf: Protobuf | None = None
        self._has_logical_types = self._has_decimals = False
        self._read: Callable[[bytes], Any]
        if schema.kind == "AVRO":
            self.avro = parse_avro_schema(schema)
            reader = AvroReader(self.avro)
            self._read = reader.read
            if for_columns:
                from logparse.schemas.avro_types import avro_type

                self._type = avro_type(self.avro)
            self._has_logical_types = any(node.logical for node in reader.nodes)
            self._has_decimals = any(node.logical == "decimal" for node in reader.nodes)
        elif self.is_json:
            from logparse.schemas.json_schema import json_type, read_json

            self._read, self._type = read_json, json_type(schema)
        elif schema.kind == "PROTOBUF":
            from logparse.schemas import protobuf  # slow to import

            self.protobuf = protobuf.Protobuf(schema)
            self._read = self.protobuf.read
            self._has_logical_types = self.protobuf.has_timestamps
        else:
            raise Misfit(f"its type is {brief(schema.kind)}, not AVRO, PROTOBUF or JSON")

    def arrow_type(self, messages: Iterable[tuple[int, ...]]) -> "pa.DataType":
        """`messages` are the indexes of the Protobuf messages to cover."""
        from logparse.schemas.column_types import merge_all

        return merge_all([*map(self.protobuf.arrow_type, messages)]) if self.protobuf else self._type

    def why_not(self, misfit: FieldMisfit) -> str:
        return f"it does not fit {spelled(self.id)}: {misfit}"

    def decode(
        self, framed: bytes, finish: Callable[[Any], Any], column: "pa.DataType | None" = None
    ) -> Decoded:
        """Applies `finish` to the decoded value, which may be meant for a `column`. Raises only `Misfit`."""
        try:
            value = self._read(framed[FRAME_BYTES:])
            if self.avro and self._has_decimals and column is not None:
                from logparse.schemas.avro_columns import with_long_decimals_unfit

                value = with_long_decimals_unfit(self.avro, column, value)
            return Decoded(finish(value), value, unfit_fields_in(value) if self._has_logical_types else [])
        except FieldMisfit as misfit:
            raise Misfit(self.why_not(misfit)) from None
        except RecursionError:
            raise Misfit(f"it is nested too deeply to be decoded with {spelled(self.id)}") from None

    def decode_all(self, records: Sequence[bytes], finish: Callable[[Any], Any]) -> list[Any] | None:
        """What `decode` finishes for each. None if any is a misfit, or has a value that is unfit."""
        try:
            values = [self._read(framed[FRAME_BYTES:]) for framed in records]
            return None if self._has_logical_types and unfit_fields_in(values) else [*map(finish, values)]
        except (Misfit, RecursionError):
            return None


class Codecs:
    """Prepares each schema of a catalog once."""

    def __init__(self, catalog: Catalog, *, for_columns: bool = True) -> None:
        self._catalog, self._for_columns = catalog, for_columns
        self._ready: dict[int, Codec] = {}
        self._failures: dict[int, str] = {}

    def of(self, schema_id: int) -> Codec:
        """Raises `Misfit` if the schema is unknown or unusable."""
        if schema_id in self._failures:
            raise Misfit(self._failures[schema_id])
        if schema_id not in self._ready:
            try:
                self._ready[schema_id] = _prepare(
                    schema_id, self._catalog.schema(schema_id), self._for_columns
                )
            except Misfit as misfit:
                if len(self._failures) < _MOST_REMEMBERED_FAILURES:
                    self._failures[schema_id] = str(misfit)
                raise
        return self._ready[schema_id]


def _prepare(schema_id: int, schema: Schema, for_columns: bool) -> Codec:
    try:
        return Codec(schema_id, schema, for_columns=for_columns)
    except Misfit as misfit:
        cause = str(misfit)
    except KeyError as error:
        cause = f"a type lacks the attribute {error}"
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        cause = f"it is malformed: {error}"
    raise Misfit(f"{spelled(schema_id)} cannot be used: {cause}")
