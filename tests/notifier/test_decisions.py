"""The notifier's parts that need no broker."""

import json
import subprocess
import threading
from pathlib import Path

import msgspec
import pytest
from kafka.errors import KafkaTimeoutError

from notifier import topic
from notifier.settings import Settings, connection_options, read_settings
from notifier.topic import flushes_of
from sherpa import Client
from tests.cluster import SHERPA, Cluster, until
from tools.broker import HOST, free_port


def test_a_flush_fits_one_batch_and_a_marker_goes_alone():
    said = [
        ("a", 10),
        ("b", 10),
        (None, 0),
        ("c", 10),
        ("d", 5000),
        ("e", 400),
        ("f", 400),
        ("g", 400),
    ]
    events = [msgspec.Raw(json.dumps({"key": key, "v": "x" * size})) for key, size in said]
    keys = [[key for key, _ in flush] for flush in flushes_of(events, 1000)]
    assert keys == [[b"a", b"b"], [None], [b"c"], [b"d"], [b"e", b"f"], [b"g"]]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('sasl_password = "p"', "sasl settings need"),
        ('security_protocol = "SASL_SSL"', "SASL needs"),
        ('ssl_cafile = "ca.pem"', "ssl settings need"),
        ("partition = 3", "unknown field `partition`"),
    ],
)
def test_settings_that_would_be_ignored_are_refused(tmp_path, text, words):
    (tmp_path / "kafka.toml").write_text(text)
    with pytest.raises(msgspec.ValidationError, match=words):
        read_settings(tmp_path / "kafka.toml")


def test_faulty_settings_stop_the_cluster_from_starting(tmp_path):
    (tmp_path / "kafka.toml").write_text('security_protocol = "SSL"\nssl_cafile = "missing.pem"')
    up = [*SHERPA, "up", "--data", tmp_path, "--port=0"]
    for option, words in (f"{HOST}:{free_port()}", "missing.pem"), ("localhost", "not HOST:PORT"):
        done = subprocess.run([*up, "--kafka", option], capture_output=True, text=True, timeout=60)
        assert done.returncode and words in done.stderr and "Traceback" not in done.stderr


def test_failing_to_connect_leaves_nothing_open(monkeypatch):
    monkeypatch.setitem(topic._PATIENCE, "bootstrap_timeout_ms", 50)
    connection = connection_options(f"{HOST}:{free_port()}", Settings(), Path())
    before = threading.active_count()
    for _ in range(10):
        with pytest.raises(KafkaTimeoutError):
            topic.Topic("t", connection, Settings())
    until(lambda: threading.active_count() <= before)


def test_with_kafka_down_writes_go_on_and_the_subscription_says_why_it_waits(tmp_path):
    with Cluster(tmp_path, f"--kafka={HOST}:{free_port()}") as cluster, Client(cluster.url) as db:
        table = db.create_table("t")
        table.subscribe("s", topic="t", start="now")
        for number in range(100):
            table.set("k", {"n": number})
        until(lambda: "Kafka is not taking events" in (table.subscription("s").problem or ""))
        assert table.subscription("s").lag_seconds > 0
