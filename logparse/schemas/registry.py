"""Asks a running Schema Registry for the schemas that records name. It only ever sends GET."""

import json
import os
import ssl
import string
from base64 import b64encode
from itertools import islice
from typing import Any
from urllib.parse import quote, unquote_to_bytes

from logparse.buckets.credentials import split_credentials
from logparse.errors import InputError
from logparse.schemas.catalog import DEFAULT_CONTEXT, split_subject
from logparse.schemas.model import Misfit, Schema, SchemaReference, guid_of, spelled

_TIMEOUT_SECONDS = 20
_CHUNK_BYTES, _MOST_CHUNKS = 4096, 16_384
_MOST_UNKNOWN = 200
"""Binary data can look like a frame with any id, and must not become a request for each record."""
_MOST_REFERENCE_LEVELS = 50
_BUSY = 408, 429, 500, 502, 503, 504
"""Confluent's own client asks again after these, three times."""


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
        guid = guid_of(schema_id)
        path = f"/schemas/guids/{guid}" if guid else f"/schemas/ids/{schema_id}"
        if self._unknown >= _MOST_UNKNOWN and path not in self._known:
            raise Misfit(
                f"{spelled(schema_id)} was not asked for, as {self.url} lacked {_MOST_UNKNOWN} others"
            )
        for subject in (f"{topic}-value", f"{topic}-key") if topic and not guid else ():
            if schema := self._schema(f"{path}?subject={quote(subject, safe='')}"):
                return schema
        schema = self._schema(path)
        self._unknown += schema is None
        return schema

    def _schema(
        self, path: str, context: str = DEFAULT_CONTEXT, levels: int = _MOST_REFERENCE_LEVELS
    ) -> Schema | None:
        if path not in self._known:
            try:
                answer = self._get(path)
                self._known[path] = None if answer is None else self._parse(answer, context, levels)
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                raise InputError(f"{self.url}{path} did not answer with a schema") from None
        return self._known[path]

    def _parse(self, answer: Any, context: str, levels: int) -> Schema:
        """A reference that names no context is in its parent's."""
        references, (context, _) = [], split_subject(answer.get("subject") or "", context)
        for entry in (levels and answer.get("references")) or ():
            own_context, subject = split_subject(entry["subject"], context)
            qualified = subject if own_context == DEFAULT_CONTEXT else f":{own_context}:{subject}"
            path = f"/subjects/{quote(qualified, safe='')}/versions/{int(entry['version'])}"
            if schema := self._schema(f"{path}?deleted=true", own_context, levels - 1):
                references.append(SchemaReference(str(entry["name"]), schema))
        return Schema(str(answer.get("schemaType") or "AVRO"), answer["schema"].strip(), tuple(references))

    def _get(self, path: str) -> Any:
        if self._query:
            path += ("&" if "?" in path else "?") + self._query
        try:
            status, body = _ask(self.url + path, self._authorization)
        except OSError as error:
            raise InputError(f"the registry at {self.url} does not answer: {_cause_of(error)}") from None
        if status not in (200, 404):
            hint = "; give credentials as https://USER:PASSWORD@HOST" if status in (401, 403) else ""
            raise InputError(f"the registry at {self.url} answered with status {status}{hint}")
        return json.loads(body) if status == 200 else None


def _ask(url: str, authorization: str | None) -> tuple[int, bytes]:
    """It trusts the machine's own certificate authorities. It needs the export extra, as decoding does."""
    import requests
    from urllib3.util import Retry

    retry = Retry(
        connect=0,
        read=1,
        other=0,
        status=3,
        status_forcelist=_BUSY,
        backoff_factor=0.5,
        raise_on_status=False,
        retry_after_max=_TIMEOUT_SECONDS,
    )
    headers = {"Accept": "application/vnd.schemaregistry.v1+json"}
    headers |= {"Authorization": authorization} if authorization else {}
    trusted = ssl.get_default_verify_paths()
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
        verify = trusted.cafile or trusted.capath or True
        with session.get(
            url, headers=headers, timeout=_TIMEOUT_SECONDS, stream=True, verify=verify
        ) as answer:
            return answer.status_code, b"".join(islice(answer.iter_content(_CHUNK_BYTES), _MOST_CHUNKS))


def _cause_of(error: BaseException) -> str:
    """Only the system's own words are shown. The client's quote the request, which can hold a secret."""
    while error.__context__ and not getattr(error, "strerror", None):
        error = error.__context__
    return getattr(error, "strerror", None) or type(error).__name__
