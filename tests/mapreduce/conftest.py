import json
import subprocess
import sys
from textwrap import dedent

import pytest

from tests.cluster import SHERPA


@pytest.fixture
def mr(tmp_path, monkeypatch):
    """Runs `sherpa mr` in a folder of its own. `job` is saved there as job.py."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SHERPA_JOBS", str(tmp_path / "history"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))

    def mr(*arguments, job=None, fails=None):
        if job:
            (tmp_path / "job.py").write_text(dedent(job))
        done = subprocess.run([*SHERPA, "mr", *arguments, "--json"], capture_output=True, text=True)
        sys.stderr.write(done.stderr)
        assert (done.returncode != 0) == bool(fails)
        assert not [*tmp_path.glob("_job-*"), *tmp_path.glob("sherpa-job-*")]
        if fails:
            assert fails in done.stderr and "sherpa/mapreduce" not in done.stderr
            return done.stderr
        return json.loads(done.stdout)

    return mr
