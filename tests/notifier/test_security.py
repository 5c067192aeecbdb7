"""SASL over TLS, with just the ACLs that docs/streams.md asks for."""

import json
import re
import subprocess

import pytest
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ACLResourcePatternType,
    ResourcePattern,
    ResourceType,
    UserScramCredentialUpsertion,
)

from sherpa import Client
from tests.cluster import Cluster, until
from tests.notifier.reading import administer, until_published

pytestmark = pytest.mark.needs_tools

NOTIFIER_NEEDS = "CREATE", "WRITE", "DESCRIBE_CONFIGS"


def allow(user, operation, topic, pattern):
    resource = ResourcePattern(ResourceType.TOPIC, topic, ACLResourcePatternType[pattern])
    return ACL(f"User:{user}", "*", ACLOperation[operation], ACLPermissionType.ALLOW, resource)


def settings(folder, authority, mechanism, password):
    (folder / "data").mkdir(exist_ok=True)
    lines = {"security_protocol": "SASL_SSL", "sasl_mechanism": mechanism, "ssl_cafile": authority}
    lines |= {"sasl_username": "notifier", "sasl_password": password}
    text = "".join(f'{name} = "{value}"\n' for name, value in lines.items() if value)
    (folder / "data" / "kafka.toml").write_text(text)


def kcat(broker, user, *arguments):
    options = {"security.protocol": "SASL_SSL", "ssl.ca.location": broker.authority}
    options |= {"sasl.mechanism": "PLAIN", "sasl.username": user, "sasl.password": f"{user}-secret"}
    given = (f"-X{name}={value}" for name, value in options.items())
    command = "kcat", "-b", broker.secure_address, *given, "-Xmessage.timeout.ms=3000", *arguments
    return subprocess.run(command, input="forged", capture_output=True, text=True, timeout=30)


def test_acls_protect_a_topic(broker, tmp_path):
    with administer(broker) as admin:
        acls = [allow("notifier", each, "sherpa.", "PREFIXED") for each in NOTIFIER_NEEDS]
        admin.create_acls([*acls, allow("reader", "READ", "sherpa.users", "LITERAL")])
        scram = UserScramCredentialUpsertion("notifier", "SCRAM-SHA-256", "scram-secret")
        admin.alter_user_scram_credentials([scram])
    settings(tmp_path, broker.authority, "SCRAM-SHA-256", "scram-secret")
    with Cluster(tmp_path, "--auth", f"--kafka={broker.secure_address}") as cluster:
        db = Client(cluster.url, token=cluster.admin_token)
        users = db.create_table("users")
        for topic in "sherpa.users", "sherpa.private", "elsewhere":
            users.subscribe(topic, topic=topic, start="now")
        users.set("ann", {})
        until_published(users, "sherpa.users")
        until_published(users, "sherpa.private")
        until(lambda: "Authorization" in (users.subscription("elsewhere").problem or ""))

    assert "authorization failed" in kcat(broker, "reader", "-P", "-t", "sherpa.users").stderr
    assert (
        json.loads(kcat(broker, "reader", "-C", "-e", "-t", "sherpa.users").stdout)["key"] == "ann"
    )
    for user, topic in ("reader", "sherpa.private"), ("stranger", "sherpa.users"):
        refused = kcat(broker, user, "-C", "-e", "-t", topic)
        assert (refused.stdout, "authorization failed" in refused.stderr) == ("", True)

    with Cluster(tmp_path) as cluster:
        users = Client(cluster.url, token=cluster.admin_token).table("users")
        for authority, password, words in [
            (None, "notifier-secret", "CERTIFICATE_VERIFY_FAILED"),
            (broker.authority, "wrong", "name.* password"),
        ]:
            settings(tmp_path, authority, "PLAIN", password)
            cluster.kill("local-notifier-1")
            until(lambda w=words: re.search(w, users.subscription("sherpa.users").problem or ""))
        users.set("bob", {})
        settings(tmp_path, broker.authority, "PLAIN", "notifier-secret")
        cluster.kill("local-notifier-1")
        until_published(users, "sherpa.users")
