"""One bucket of S3, Google Cloud Storage or Azure. The optional obstore enters through this module alone.

A refusal that concerns one object is an `OSError`, so that the others can still be read. Any other failure
is a `PathError`, which ends the command: an answer from a store that has gone would lack an unknown part.
"""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, NamedTuple

from logparse.buckets.credentials import shown
from logparse.buckets.settings import store_settings
from logparse.errors import PathError
from logparse.extras import require

_RETRIES: Any = {
    "max_retries": 5,
    "retry_timeout": timedelta(seconds=60),
    "backoff": {"init_backoff": timedelta(milliseconds=100), "max_backoff": timedelta(seconds=2), "base": 3},
}
_PAGE_OBJECTS = 1000
_REPLACED = "the object was replaced after it was listed"


class StoredObject(NamedTuple):
    """It has no time, because the time of an upload says nothing about the file."""

    key: str
    size_bytes: int
    etag: str


def connect(bucket_url: str) -> Any:
    """obstore takes the endpoint and the credentials from the environment. Its own endpoints are HTTPS."""
    from obstore.store import from_url

    return from_url(bucket_url, retry_config=_RETRIES, **store_settings(bucket_url))


def _stored(meta: Any) -> StoredObject:
    return StoredObject(meta["path"], meta["size"], (meta["e_tag"] or "").strip('"'))


def _translate(error: BaseException, action: str, url: str) -> Exception:
    """obstore gives the status of a failed listing only as text, in a message of many lines."""
    text = str(error).partition("\n\nDebug source")[0]
    text = re.sub(r"\w+://\S+", lambda address: shown(address[0]), text)  # of the endpoint, or of a proxy
    status = re.search(r"status code: (\d+) ([^:]*)", text)
    code = re.search(r"<Code>(\w+)</Code>", text)
    answer = " ".join([*(status.groups() if status else ()), *([f"({code[1]})"] if code else ())])
    if status and status[1] in ("401", "403"):
        return OSError(errno.EACCES, f"access is denied: the store answered {answer}", url)
    if "(code: AccessDenied)" in text:  # a deletion answers for each key by itself
        return OSError(errno.EACCES, "access is denied", url)
    if status and status[1] == "416":  # the range begins after the object's new end
        return OSError(errno.EIO, _REPLACED, url)
    if action == "list" and (
        odd := re.search(r'Path "(.*)" contained (empty|illegal)|parsing Path "(.*?)"', text)
    ):
        return OSError(
            errno.EINVAL, f"the key {odd[1] or odd[3]} is no valid path, and stops the listing", url
        )
    if isinstance(error, FileNotFoundError) and action != "write":
        return FileNotFoundError(errno.ENOENT, "there is no such object", url)
    if status:
        cause = f"the store answered {answer}"
    elif refusal := re.search(r"InvalidCertificate\(\s*(\w+)", str(error)):
        cause = f"its TLS certificate is not accepted ({refusal[1]}). Name its authority in SSL_CERT_FILE"
    elif server := re.search(r"(https?://[^/\s]+).*HTTP error: (.*)", text):
        cause = f"{server[1]} does not answer ({server[2]})"
    elif "HTTP error" in text:
        cause = "the connection broke, or timed out"
    else:
        cause = " ".join(text.split())[:300]
    return PathError(f"cannot {action} {url}: {cause}")


class ObjectStore:
    def __init__(self, bucket_url: str) -> None:
        require("cloud", "a bucket")
        if bucket_url.endswith("/"):
            raise PathError(f"{bucket_url} names no bucket; write it as {bucket_url}BUCKET/PREFIX")
        self.url = bucket_url
        with self._trying("open", ""):
            self._client = connect(bucket_url)

    @contextmanager
    def _trying(self, action: str, key: str) -> Iterator[None]:
        from obstore.exceptions import BaseError

        url = f"{self.url}/{key}" if key else self.url
        try:
            yield
        except (BaseError, OSError, ValueError) as error:
            raise _translate(error, action, url) from None
        except BaseException as error:
            if type(error).__name__ == "PanicException":  # obstore does not export it
                raise PathError(
                    f"cannot {action} {url}: no request can be made of the settings. Check that the endpoint"
                    " begins with http:// or https://, and that no key ends in a line break"
                ) from None
            raise

    def iter_tree(self, folder: str) -> Iterator[StoredObject]:
        """Every object below a folder, fetched a page at a time."""
        with self._trying("list", folder):
            for page in self._client.list(folder, chunk_size=_PAGE_OBJECTS):
                yield from map(_stored, page)

    def list_folder(self, folder: str) -> tuple[list[StoredObject], list[str]]:
        """The objects in a folder, and the keys of the folders in it."""
        with self._trying("list", folder):
            found = self._client.list_with_delimiter(folder)
        return [_stored(meta) for meta in found["objects"]], list(found["common_prefixes"])

    def describe(self, key: str) -> StoredObject:
        with self._trying("read", key):
            return _stored(self._client.head(key))

    def read_range(self, stored: StoredObject, start: int, end: int) -> bytes:
        """Exactly these bytes of the object as it was listed. The range must not be empty."""
        url = f"{self.url}/{stored.key}"
        try:
            with self._trying("read", stored.key):
                answer = self._client.get(stored.key, options={"range": (start, end)})
                found, data = _stored(answer.meta), bytes(answer.bytes())
        except FileNotFoundError:  # callers take that error for a broker's own deletion, and say nothing
            raise OSError(errno.EIO, "the object was removed after it was listed", url) from None
        if found != stored or len(data) != end - start:
            raise OSError(errno.EIO, _REPLACED, url)
        return data

    def read(self, key: str) -> bytes:
        with self._trying("read", key):
            return bytes(self._client.get(key).bytes())

    def write(self, key: str, data: bytes) -> None:
        """An object appears whole, or not at all."""
        with self._trying("write", key):
            self._client.put(key, data)

    def remove(self, key: str) -> None:
        with self._trying("remove", key):
            self._client.delete(key)
