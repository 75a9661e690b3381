"""Decodes one key or value at a time, as JSON. The export extra is needed only once there is a schema."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from logparse.errors import MissingExtraError
from logparse.extras import require
from logparse.schemas.catalog import Catalog
from logparse.schemas.model import FRAME_BYTES, Misfit, schema_id_of, split_header
from logparse.schemas.values import json_text

if TYPE_CHECKING:
    from logparse.schemas.codecs import Codec, Codecs


class Datum(NamedTuple):
    """A decoded key or value."""

    schema_id: int | None
    """None if only the schema's GUID is known."""
    text: str
    """As compact JSON."""
    unfit_fields: Sequence[str] = ()

    @property
    def json(self) -> Any:
        return json.loads(self.text)


class RecordDecoder:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    @cached_property
    def _codecs(self) -> "Codecs | str":
        """Or why there are none."""
        try:
            require("export", "decoding")
        except MissingExtraError as error:
            return str(error)
        from logparse.schemas.codecs import Codecs

        return Codecs(self._catalog, for_columns=False)

    def decode(self, data: bytes | None, header: bytes | None = None) -> Datum | None:
        """None if no schema is named. Raises `Misfit` if one is, and the bytes cannot be decoded.

        `header` is the value of the header that names the schema. With one, the bytes have no frame.
        """
        schema_id = schema_id_of(data)
        if data is not None and header is not None:
            schema_id, indexes = split_header(header)
            data = bytes(FRAME_BYTES) + indexes + data
        if data is None or schema_id is None:
            return None
        text, _, unfit_fields = self._codec(schema_id).decode(data, json_text)
        return Datum(self._catalog.number_of(schema_id), text, unfit_fields)

    def decode_alike(self, values: Sequence[bytes]) -> list[Datum] | None:
        """A quicker `decode` for values that all have the same frame. None if they need a closer look."""
        frames = {value[:FRAME_BYTES] for value in values}
        schema_id = schema_id_of(frames.pop()) if len(frames) == 1 else None
        if schema_id is None or self.why_unusable(schema_id):
            return None
        texts, number = (
            self._codec(schema_id).decode_all(values, json_text),
            self._catalog.number_of(schema_id),
        )
        return texts and [Datum(number, text) for text in texts]

    def why_unusable(self, schema_id: int) -> str | None:
        try:
            self._codec(schema_id)
        except Misfit as misfit:
            return str(misfit)
        return None

    def _codec(self, schema_id: int) -> "Codec":
        if not self._catalog:
            self._catalog.schema(schema_id)  # raises, and spares the import
        if isinstance(self._codecs, str):
            raise Misfit(self._codecs)
        return self._codecs.of(schema_id)
