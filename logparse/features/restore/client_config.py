"""`--command-config`: the properties of Kafka's tools, as those of librdkafka. No value is ever shown."""

import re
from typing import NamedTuple

from logparse.config.formats.properties import read_properties
from logparse.config.text import LineError, error_at, read_lines
from logparse.errors import InputError

_SAME_NAME = (
    *("security.protocol", "client.id", "ssl.key.password", "sasl.mechanism", "sasl.kerberos.service.name"),
    *("sasl.oauthbearer.token.endpoint.url", "sasl.oauthbearer.scope"),
    # librdkafka's own names, for what Java keeps in a JAAS entry or a store.
    *("sasl.username", "sasl.password", "ssl.ca.location", "ssl.certificate.location", "ssl.key.location"),
)
_RENAMED = {name: name for name in _SAME_NAME} | {
    "ssl.truststore.certificates": "ssl.ca.pem",
    "ssl.keystore.certificate.chain": "ssl.certificate.pem",
    "ssl.keystore.key": "ssl.key.pem",
    "sasl.oauthbearer.client.credentials.client.id": "sasl.oauthbearer.client.id",
    "sasl.oauthbearer.client.credentials.client.secret": "sasl.oauthbearer.client.secret",
}
_JAAS_OPTIONS = {
    "username": "sasl.username",
    "password": "sasl.password",
    "clientId": "sasl.oauthbearer.client.id",
    "clientSecret": "sasl.oauthbearer.client.secret",
    "scope": "sasl.oauthbearer.scope",
    "principal": "sasl.kerberos.principal",
    "keyTab": "sasl.kerberos.keytab",
    "serviceName": "sasl.kerberos.service.name",
}
_JAAS_OPTION = re.compile(r"""([\w.]+)\s*=\s*(?:"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|([^\s;]+))""")
_PEM_BLOCK = re.compile(r"(-----BEGIN [^-]+-----)(.*?)(-----END [^-]+-----)", re.DOTALL)


class ClientConfig(NamedTuple):
    settings: dict[str, str]
    left_out: list[str]
    """The names of the settings that cannot be carried over."""


def read_client_config(path: str) -> ClientConfig:
    try:
        entries = read_properties(list(enumerate(read_lines(path), 1)))
    except LineError as error:
        raise error_at(path, error.line, error) from None
    given = {entry.name: (entry.value or "").strip() for entry in entries}
    given.pop("bootstrap.servers", None)  # only --bootstrap-server says where to write
    settings = {_RENAMED[name]: given.pop(name) for name in list(given) if name in _RENAMED}
    settings |= {name: _in_lines(value) for name, value in settings.items() if name.endswith(".pem")}
    if (algorithm := given.pop("ssl.endpoint.identification.algorithm", None)) is not None:
        settings["ssl.endpoint.identification.algorithm"] = algorithm or "none"
    if "sasl.oauthbearer.token.endpoint.url" in settings:
        settings["sasl.oauthbearer.method"] = "oidc"
    _take_stores(path, given, settings)
    left_out, extensions = [], []
    for name, *spellings in _JAAS_OPTION.findall(given.pop("sasl.jaas.config", "")):
        value = re.sub(r"\\(.)", r"\1", "".join(spellings))
        if name in _JAAS_OPTIONS:
            settings[_JAAS_OPTIONS[name]] = value
        elif name.startswith("extension_") and "," not in value:
            extensions.append(f"{name.removeprefix('extension_')}={value}")
        else:
            left_out.append(f"{name} in sasl.jaas.config")
    if extensions:
        settings["sasl.oauthbearer.extensions"] = ",".join(extensions)
    # A line that is no setting may be a part of a password or of a key.
    names = (
        name if re.fullmatch(r"[a-z]+(\.[a-z0-9_]+)+|acks", name) else "a line that is no setting"
        for name in given
    )
    return ClientConfig(settings, [*dict.fromkeys(names), *left_out])


def _in_lines(text: str) -> str:
    """A properties file joins the lines of a certificate or key, and OpenSSL needs them apart."""
    return "".join(
        "\n".join([begin, *body.split(), end, ""]) for begin, body, end in _PEM_BLOCK.findall(text)
    )


def _take_stores(path: str, given: dict[str, str], settings: dict[str, str]) -> None:
    def take(store: str) -> tuple[str, str, str]:
        location, kind, password = (
            given.pop(f"ssl.{store}.{part}", "") for part in ("location", "type", "password")
        )
        return location, kind.upper(), password

    location, kind, _ = take("truststore")
    if location and kind == "PEM":
        settings["ssl.ca.location"] = location
    elif location and not settings.keys() & {"ssl.ca.location", "ssl.ca.pem"}:
        raise InputError(
            f"{path}: ssl.truststore.location cannot be carried over, because only Java reads such a store."
            " Run `keytool -list -rfc -keystore STORE > ca.pem`, and add the line ssl.ca.location=ca.pem"
        )
    location, kind, password = take("keystore")
    if location and kind == "PEM":
        settings |= {"ssl.certificate.location": location, "ssl.key.location": location}
    elif location and (kind == "PKCS12" or location.endswith((".p12", ".pfx"))):
        settings |= {"ssl.keystore.location": location, "ssl.keystore.password": password}
    elif location and not settings.keys() & {"ssl.key.location", "ssl.key.pem"}:
        raise InputError(
            f"{path}: ssl.keystore.location cannot be carried over, because only Java reads a JKS store. Run"
            " `keytool -importkeystore -srckeystore STORE -destkeystore key.p12`, and name key.p12 there"
        )
