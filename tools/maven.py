"""The jars that a POM names, fetched from Maven Central into .cache once."""

import fcntl
import hashlib
import shutil
import subprocess
from pathlib import Path

import click

_CACHE = Path(__file__).parent.parent / ".cache"


def fetch_jars(pom: Path) -> Path:
    """The folder of jars for `NAME-pom.xml`. Any number of processes may ask at once."""
    name = pom.name.removesuffix("-pom.xml")
    if missing := [tool for tool in ("java", "mvn") if not shutil.which(tool)]:
        raise click.ClickException(f"Running {name} needs {' and '.join(missing)} on the PATH.")
    folder = _CACHE / f"{name}-{hashlib.sha256(pom.read_bytes()).hexdigest()[:8]}"
    if not folder.exists():
        _CACHE.mkdir(exist_ok=True)
        # One lock for every POM, since they share Maven's local repository.
        with (_CACHE / "maven.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not folder.exists():
                _fetch(pom, folder)
    return folder


def _fetch(pom: Path, folder: Path) -> None:
    draft = folder.with_suffix(".draft")
    shutil.rmtree(draft, ignore_errors=True)  # an interrupted fetch
    goal = "dependency:copy-dependencies", "-DincludeScope=runtime", f"-DoutputDirectory={draft}"
    subprocess.run(["mvn", "--batch-mode", "--quiet", "--file", pom, *goal], check=True)
    draft.rename(folder)


if __name__ == "__main__":
    for each in Path(__file__).parent.glob("*-pom.xml"):
        fetch_jars(each)
