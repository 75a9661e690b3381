"""The file that Kafka's tools take as --command-config."""

import pytest

from logparse.errors import InputError
from logparse.features.restore.client_config import read_client_config


def read(tmp_path, text):
    (path := tmp_path / "client.properties").write_text(text)
    return read_client_config(str(path))


def test_scram_over_tls(tmp_path):
    text = r"""
bootstrap.servers=127.0.0.1:1
security.protocol=SASL_SSL
sasl.mechanism=SCRAM-SHA-512
sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \
    username='op erator' password="a;b=\\"c" tokenauth=true;
ssl.truststore.type=PEM
ssl.truststore.certificates=-----BEGIN CERTIFICATE----- \
    QUJD REVG -----END CERTIFICATE-----
ssl.endpoint.identification.algorithm=
enable.metrics.push=true
sasl.client.callback.handler.class=Handler
Stray-Secret
"""
    settings, left_out = read(tmp_path, text)
    assert settings == {
        "security.protocol": "SASL_SSL",
        "sasl.mechanism": "SCRAM-SHA-512",
        "sasl.username": "op erator",
        "sasl.password": 'a;b="c',
        "ssl.ca.pem": "-----BEGIN CERTIFICATE-----\nQUJD\nREVG\n-----END CERTIFICATE-----\n",
        "ssl.endpoint.identification.algorithm": "none",
    }
    assert left_out == [
        "enable.metrics.push",
        "sasl.client.callback.handler.class",
        "a line that is no setting",
        "tokenauth in sasl.jaas.config",
    ]


def test_the_extensions_of_an_oauth_login(tmp_path):
    text = r"""
sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required \
    extension_logicalCluster="lkc-1" extension_identityPoolId='pool-2';
"""
    extensions = "logicalCluster=lkc-1,identityPoolId=pool-2"
    assert read(tmp_path, text) == ({"sasl.oauthbearer.extensions": extensions}, [])


def test_an_empty_file_means_plain_text():
    assert read_client_config("/dev/null") == ({}, [])


def test_stores_that_the_client_reads(tmp_path):
    text = "ssl.truststore.type=PEM\nssl.truststore.location=ca\n"
    text += "ssl.keystore.location=k.p12\nssl.keystore.password=x"
    expected = {"ssl.ca.location": "ca", "ssl.keystore.location": "k.p12", "ssl.keystore.password": "x"}
    assert read(tmp_path, text) == (expected, [])


@pytest.mark.parametrize("store", ["truststore", "keystore"])
def test_a_java_store_is_refused_with_the_command_that_converts_it(tmp_path, store):
    with pytest.raises(InputError, match=f"ssl.{store}.location cannot be carried over.*keytool"):
        read(tmp_path, f"ssl.{store}.location=store.jks")
