"""One real broker for the tests that leave it running. Anyone may use its plain listener."""

import subprocess

import pytest

from tools.broker import Broker, free_port

QUICK_START = ["-XX:TieredStopAtLevel=1"]
USERS = "notifier", "reader", "stranger"


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    folder, secure_port = tmp_path_factory.mktemp("kafka"), free_port()
    subject = "-subj", "/CN=kafka", "-addext", "subjectAltName=IP:127.0.0.1"
    files = "-keyout", folder / "key.pem", "-out", folder / "ca.pem"
    request = "openssl", "req", "-x509", "-newkey", "rsa:2048", "-noenc"
    subprocess.run([*request, *subject, *files], check=True, capture_output=True)
    (folder / "store.pem").write_text(
        (folder / "key.pem").read_text() + (folder / "ca.pem").read_text()
    )
    login = "org.apache.kafka.common.security"
    passwords = " ".join(f'user_{user}="{user}-secret"' for user in USERS)
    properties = {
        "num.partitions": 3,
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "store.pem",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": (
            f"{login}.plain.PlainLoginModule required {passwords};"
        ),
        "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": (
            f"{login}.scram.ScramLoginModule required;"
        ),
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
    }
    with Broker(folder, 0, {"SASL_SSL": secure_port}, properties, QUICK_START) as running:
        running.secure_address, running.authority = f"127.0.0.1:{secure_port}", folder / "ca.pem"
        yield running
