"""Takes the credentials out of a URL as people paste it, with / # ? @ or + unescaped in a password."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_SCHEME = r"[A-Za-z][\w+.-]*://"
_HOST = r"(\[[0-9A-Fa-f:.]+\]|[\w.-]+)(:\d*)?"
_AT_SIGN_MAY_FOLLOW_HOST = rf"(?s)([^/?#]*@)?{_HOST}(/[^?]*)?\?.*=.*@|[^:@]*[/?#][^:]*@"


class SplitUrl(NamedTuple):
    address: str
    """The scheme, the host and the path. Only this part may be shown."""
    user_and_password: str
    query: str


def has_scheme(text: str) -> bool:
    return re.match(_SCHEME, text) is not None


def split_credentials(url: str) -> SplitUrl | None:
    """The host follows the last @. None if that is in doubt, as any part could then be a secret."""
    scheme, rest = url.split("://", 1) if has_scheme(url) else ("", url)
    user_and_password, _, after = rest.rpartition("@")
    place, _, query = after.partition("#")[0].partition("?")
    if re.match(_AT_SIGN_MAY_FOLLOW_HOST, rest) or not re.fullmatch(_HOST, place.partition("/")[0]):
        return None
    return SplitUrl(f"{scheme}://{place}" if scheme else place, user_and_password, query)


def shown(text: str) -> str:
    """A URL as a message may name it, even if its scheme was forgotten. A path is left as it is."""
    if not has_scheme(text) and not re.match(r"[^/@]+:.+@", text):
        return text
    if parts := split_credentials(text):
        return parts.address
    return f"{text.partition('://')[0]}://..." if has_scheme(text) else "..."


def without_credentials_of(arguments: Iterable[str], message: str) -> str:
    """For a message that may quote the command line, whoever has worded it."""
    for argument in arguments:
        value = argument.partition("=")[2] if argument.startswith("--") else argument
        url = value[found.start() :] if (found := re.search(_SCHEME, value)) else value
        if url != shown(url) and re.search(r"[@?]|://[^/]*:", url):
            for spelling in url, repr(url)[1:-1]:
                message = message.replace(spelling, shown(url))
            if (parts := split_credentials(url)) and ":" in parts.user_and_password:
                message = message.replace(f"{parts.user_and_password}@", "")
    return message
