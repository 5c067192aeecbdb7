"""Installed as users install it, in a new environment outside the checkout."""

import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.cluster import Cluster

ROOT = Path(__file__).parents[2]
PROGRAM = """
import asyncio, importlib.resources, sys, sherpa

assert sherpa.__file__.startswith(sys.prefix)
assert (importlib.resources.files("sherpa") / "py.typed").is_file()

async def main():
    async with sherpa.AsyncClient(sys.argv[1]) as db:
        print((await db.table("people").get("ann")).fields)

asyncio.run(main())
"""


def wheel(folder):
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True)
    return next(folder.glob("sherpa_store-*.whl"))


def repository(_):
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("this needs git, and a clone")
    return f"git+file://{ROOT}"


@pytest.mark.parametrize("source", [wheel, repository])
def test_it_installs_and_runs(tmp_path, source):
    programs = tmp_path / "env" / "bin"
    venv.create(programs.parent)
    pip = [sys.executable, "-m", "pip", "--python", programs / "python", "install", "--quiet"]
    pip.append("--no-compile")  # most of what the dependencies hold is never imported
    pinned = ["--constraint", ROOT / "constraints.txt"]
    subprocess.run([*pip, *pinned, source(tmp_path)], check=True, cwd=tmp_path)

    with Cluster(tmp_path, command=[programs / "sherpa"], yak=True) as cluster:
        imported = cluster.cli("import", "people", "-", "--key=id", stdin="id,age\nann,30\n")
        assert imported.returncode == 0, imported.stderr
        assert cluster.cli("yak", "plan").stdout == "Nothing needs doing.\n"
        python = [programs / "python", "-c", PROGRAM, cluster.url]
        assert subprocess.check_output(python, cwd=tmp_path) == b"{'id': 'ann', 'age': 30}\n"
