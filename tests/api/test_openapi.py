"""schemathesis makes requests from the spec, valid and invalid, and checks the replies by it."""

import subprocess
import sys
from pathlib import Path

from sherpa import Client

SETTINGS = """
seed = 1
generation.max-examples = 25
generation.database = "none"
warnings = false

[checks]
# Some rules are beyond a schema: a continuation must come from a reply, a filter must be JSON.
positive_data_acceptance.enabled = false
negative_data_rejection.expected-statuses = [400, 404, 413]

# Most calls should meet a table that exists, so only the table calls make up names. So do the calls
# on one shard, which would otherwise succeed in a case that was meant to have a faulty name.
[[operations]]
include-path-regex = "^/V1/(get|set|delete|multi|[a-z_]*scan|tables/.table./(?!quota|shards/))"
parameters = { "path.table" = "things" }

[[operations]]
include-path = "/V1/tables/{table}/quota"
parameters = { "path.table" = "limited" }

[[operations]]
include-path = "/V1/stream/{table}"
parameters = { "path.table" = "things", "query.wait" = 0 }

# A faulty write gets its error inside a 200 reply.
[[operations]]
include-path = "/V1/multiset/{table}"
checks.negative_data_rejection.enabled = false
"""


def test_the_server_does_what_its_spec_says(own_cluster, tmp_path):
    with Client(own_cluster.url) as db:
        db.create_table("limited")
        things = db.create_table("things", kind="ordered", split_at=["m"])
        for key in "0amz":
            things.set(key, {"n": 1})
    (tmp_path / "schemathesis.toml").write_text(SETTINGS)
    schemathesis = Path(sys.executable).with_name("schemathesis")
    # Each of these would start or stop processes.
    left_out = [
        f"--exclude-operation-id={n}" for n in ("addUnit", "removeUnit", "drainUnit", "addRegion")
    ]
    done = subprocess.run(
        [schemathesis, "run", f"{own_cluster.url}/openapi.json", "--no-color", *left_out],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Tested: 51" in done.stdout
