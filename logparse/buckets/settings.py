"""What obstore has to be told of the settings that a store's own tools obey."""

import os
import re
from datetime import timedelta
from pathlib import Path
from typing import Any

from logparse.errors import PathError

_PREFIXES = {"s3": "AWS", "gs": "GOOGLE", "az": "AZURE"}
_CLIENT_OPTIONS = (
    "allow_http",
    "allow_invalid_certificates",
    "connect_timeout",
    "default_content_type",
    "http1_only",
    "http2_keep_alive_interval",
    "http2_keep_alive_timeout",
    "http2_keep_alive_while_idle",
    "http2_max_frame_size",
    "http2_only",
    "pool_idle_timeout",
    "pool_max_idle_per_host",
    "proxy_ca_certificate",
    "proxy_excludes",
    "proxy_url",
    "randomize_addresses",
    "read_timeout",
    "timeout",
    "user_agent",
)
_AWS_FILES = {"AWS_CONFIG_FILE": "~/.aws/config", "AWS_SHARED_CREDENTIALS_FILE": "~/.aws/credentials"}
_OVERRIDDEN_BY = {
    "region": ("AWS_REGION", "AWS_DEFAULT_REGION"),
    "endpoint_url": ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT"),
}
_ENDPOINTS = {
    "s3": _OVERRIDDEN_BY["endpoint_url"],
    "gs": (),
    "az": ("AZURE_STORAGE_ENDPOINT", "AZURE_ENDPOINT"),
}
_ENDPOINT = re.compile(
    r"(?ai)https?://([\w.~%!$&'()*+,;=:-]*@)?(\[[0-9a-f:.]+\]|[\w.-]+)(:(?P<port>\d{1,5}))?(/[\w.~%/-]*)?"
)
_SENT_AS_THEY_ARE = "AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN", *_OVERRIDDEN_BY["region"]
_CREDENTIAL_LIFE = timedelta(minutes=10)
"""botocore renews credentials that have less time left."""


def store_settings(bucket_url: str) -> dict[str, Any]:
    """Given any client option, obstore drops those of the environment, so they are passed on here."""
    scheme = bucket_url.partition("://")[0]
    variables = {name: os.environ.get(f"{_PREFIXES[scheme]}_{name.upper()}") for name in _CLIENT_OPTIONS}
    options: dict[str, Any] = {"allow_http": True} | {name: text for name, text in variables.items() if text}
    for name in filter(os.environ.__contains__, _ENDPOINTS[scheme]):
        _check_endpoint(name, os.environ[name])
    if scheme != "s3":
        return {"client_options": options}
    for name in _SENT_AS_THEY_ARE:
        if re.search(r"[^!-~]", os.environ.get(name, "")):
            raise PathError(f"{name} holds a space, a line break or a character that is not ASCII")
    profile, settings = _read_profile() if _has_profiles() else ({}, {})
    if "endpoint" in settings:
        _check_endpoint("endpoint_url in the AWS profile", settings["endpoint"])
    if bundle := os.environ.get("AWS_CA_BUNDLE") or profile.get("ca_bundle"):
        try:
            options["root_certificate"] = Path(bundle).expanduser().read_bytes()
        except OSError as error:
            raise PathError(f"cannot read the certificate authority in {bundle}: {error.strerror}") from None
    return settings | {"client_options": options}


def _check_endpoint(name: str, endpoint: str) -> None:
    """obstore panics on one that is no URL. The value is not shown, as it may hold a password."""
    match = _ENDPOINT.fullmatch(endpoint)
    if not match or int(match["port"] or 0) >= 1 << 16:
        raise PathError(
            f"{name} is {'no URL' if endpoint else 'empty'}. Write it as https://HOST or http://HOST:PORT,"
            " without spaces or quotes"
        )


def _has_profiles() -> bool:
    files = (os.path.expanduser(os.environ.get(name, usual)) for name, usual in _AWS_FILES.items())
    return bool(os.environ.get("AWS_PROFILE")) or any(map(os.path.exists, files))


def _read_profile() -> tuple[dict[str, Any], dict[str, Any]]:
    """The profile, and the settings that follow from it. As for the AWS tools, a variable counts for more."""
    from botocore.exceptions import BotoCoreError, ClientError
    from botocore.session import Session
    from obstore.auth.boto3 import Boto3CredentialProvider

    try:
        session = Session()
        profile = session.get_scoped_config()
        settings = {
            name.removesuffix("_url"): profile[name]
            for name, variables in _OVERRIDDEN_BY.items()
            if name in profile and not any(map(os.environ.get, variables))
        }
        has_own_way = any(map(os.environ.get, ("AWS_ACCESS_KEY_ID", "AWS_SKIP_SIGNATURE")))
        if not has_own_way and (credentials := session.get_credentials()):
            credentials.get_frozen_credentials()  # an expired login fails here, where it can be named
            settings["credential_provider"] = Boto3CredentialProvider(session, ttl=_CREDENTIAL_LIFE)
    except (BotoCoreError, ClientError) as error:
        raise PathError(f"cannot use the AWS profile: {error}") from None
    return profile, settings
