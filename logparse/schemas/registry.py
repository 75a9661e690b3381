"""Asks a running Schema Registry for the schemas that records name. It only ever sends GET."""

import json
import os
import string
from base64 import b64encode
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, unquote_to_bytes
from urllib.request import Request, urlopen

from logparse.buckets.credentials import split_credentials
from logparse.errors import InputError
from logparse.schemas.model import Misfit, Schema, SchemaReference

_TIMEOUT_SECONDS = 20
_MAX_BYTES = 16 << 20
_MOST_UNKNOWN = 200
"""Binary data can look like a frame with any id, and must not become a request for each record."""
_MOST_REFERENCE_LEVELS = 50


class Registry:
    def __init__(self, url: str) -> None:
        """A user and a password are sent as basic authentication, and a query as it is. Neither is shown."""
        parts = split_credentials(url)
        if not parts:
            raise InputError(
                "--schemas: cannot tell which part of the URL is the host. Write it as"
                " https://USER:PASSWORD@HOST, with %40 for any other @ and %3F for a ? in the password"
            )
        self.url = parts.address.rstrip("/")
        credentials = unquote_to_bytes(os.fsencode(parts.user_and_password))
        self._authorization = f"Basic {b64encode(credentials).decode()}" if credentials else None
        self._query = quote(os.fsencode(parts.query), safe=string.punctuation)
        self._known: dict[str, Schema | None] = {}
        self._unknown = 0

    def fetch(self, schema_id: int, topic: str | None) -> Schema | None:
        """The subject lets the registry search its other contexts."""
        path = f"/schemas/ids/{schema_id}"
        if self._unknown >= _MOST_UNKNOWN and path not in self._known:
            raise Misfit(f"schema {schema_id} was not asked for, as {self.url} lacked {_MOST_UNKNOWN} others")
        for subject in (f"{topic}-value", f"{topic}-key") if topic else ():
            if schema := self._schema(f"{path}?subject={quote(subject, safe='')}"):
                return schema
        schema = self._schema(path)
        self._unknown += schema is None
        return schema

    def _schema(self, path: str, levels: int = _MOST_REFERENCE_LEVELS) -> Schema | None:
        if path not in self._known:
            try:
                answer = self._get(path)
                self._known[path] = None if answer is None else self._parse(answer, levels)
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                raise InputError(f"{self.url}{path} did not answer with a schema") from None
        return self._known[path]

    def _parse(self, answer: Any, levels: int) -> Schema:
        references = []
        for entry in (levels and answer.get("references")) or ():
            path = f"/subjects/{quote(entry['subject'], safe='')}/versions/{int(entry['version'])}"
            if schema := self._schema(f"{path}?deleted=true", levels - 1):
                references.append(SchemaReference(str(entry["name"]), schema))
        return Schema(str(answer.get("schemaType") or "AVRO"), answer["schema"].strip(), tuple(references))

    def _get(self, path: str) -> Any:
        if self._query:
            path += ("&" if "?" in path else "?") + self._query
        request = Request(self.url + path, headers={"Accept": "application/vnd.schemaregistry.v1+json"})
        if self._authorization:
            request.add_unredirected_header("Authorization", self._authorization)
        try:
            with urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
                return json.loads(response.read(_MAX_BYTES))
        except HTTPError as error:
            with error:
                if error.code == 404:
                    return None
            hint = "; give credentials as https://USER:PASSWORD@HOST" if error.code in (401, 403) else ""
            raise InputError(f"the registry at {self.url} answered with status {error.code}{hint}") from None
        except (OSError, HTTPException) as error:
            # An HTTPException quotes the request or the answer, and either can hold the query.
            cause = getattr(error, "reason", error if isinstance(error, OSError) else type(error).__name__)
            raise InputError(f"the registry at {self.url} does not answer: {cause}") from None
