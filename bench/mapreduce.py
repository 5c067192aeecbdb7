"""Word count and sort beside PySpark's RDDs and Dask's bags, on local files and every core."""

import os
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from operator import truediv
from pathlib import Path

import click
import numpy
from xxhash import xxh3_64_intdigest

from bench import machine, options
from bench.errors import BenchError
from bench.processes import output_of, unpin
from bench.report import markdown_table, with_spread

JOBS = Path(__file__).with_name("mapreduce_jobs")
_PEERS = "spark", "dask"
_NAMES = "words", "words_in_batches", "sort"
_VOCABULARY = 100_000
_LINES = 10_000  # made at once
MB = 10**6


def write_text(path: Path, size: int) -> int:
    """Words with Zipf's frequencies, twelve to a line. Returns how many."""
    random, total = numpy.random.default_rng(0), 0
    lengths = numpy.log2(numpy.arange(_VOCABULARY) + 2) * 0.45 + random.uniform(1, 4, _VOCABULARY)
    words = numpy.array([bytes(random.integers(97, 123, int(n), "u1")) for n in lengths], object)
    weights = 1 / numpy.arange(1, _VOCABULARY + 1)
    with path.open("wb") as file:
        while file.tell() < size:
            rows = words[random.choice(_VOCABULARY, (_LINES, 12), p=weights / weights.sum())]
            file.write(b"".join(b" ".join(row) + b"\n" for row in rows.tolist()))
            total += rows.size
    return total


def _write_records(path: Path, size: int) -> int:
    """Random lines of 100 bytes. Returns a sum of their hashes."""
    random = numpy.random.default_rng(0)
    with path.open("wb") as file:
        while file.tell() < size:
            rows = random.integers(48, 123, (_LINES, 100), "u1")
            rows[:, -1] = ord("\n")
            file.write(rows.tobytes())
    with path.open("rb") as file:
        return sum(map(xxh3_64_intdigest, file))


def _check(job: str, output: Path, expected: int) -> None:
    found, last = 0, b""
    for part in sorted(output.glob("part-*")):
        lines = part.read_bytes().splitlines(keepends=True)
        if job != "sort":
            found += sum(int(line.split()[1]) for line in lines)
        elif lines and (lines[0] < last or lines != sorted(lines)):
            raise BenchError(f"{part} is out of order.")
        else:
            found, last = found + sum(map(xxh3_64_intdigest, lines)), lines[-1] if lines else last
    if found != expected:
        raise BenchError(f"{output} does not match its input.")


def _peers_python() -> Path:
    """Spark is too large to install with the other tools."""
    folder = machine.CACHE / "mapreduce-peers"
    if not (folder / "installed").exists():
        output_of([sys.executable, "-m", "venv", "--clear", folder])
        output_of([folder / "bin/pip", "install", "pyspark", "dask[bag]", "cytoolz"])
        (folder / "installed").touch()
    return folder / "bin/python"


def _seconds(system: str, job: str, source: Path, output: Path, memory: str) -> float:
    """The peers are not charged for starting up. Sherpa is."""
    environment = os.environ | {"TMPDIR": str(output.parent), "SPARK_LOCAL_IP": "127.0.0.1"}
    if system in _PEERS:
        command = [python := _peers_python(), JOBS / "peers.py", system, job, source, output]
        environment |= {"PYSPARK_PYTHON": str(python), "SPARK_LOCAL_DIRS": str(output.parent)}
    else:
        command = [sys.executable, "-m", "sherpa", "mr", "run", JOBS / f"{job}.py", source, output]
        command += ["--output-format=text", *["--sorted", f"--memory={memory}"] * (job == "sort")]
        command += [f"--history={output.parent / 'history'}"]
    began = time.monotonic()
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise BenchError(f"{system} failed at {job}:\n{done.stderr[-3000:]}")
    return float(done.stdout.split()[-1]) if system in _PEERS else time.monotonic() - began


@options.command
@click.option("--only", multiple=True, type=click.Choice(_NAMES), help="Repeatable.")
@click.option("--memory", default="50MB", show_default=True, help="For each task of Sherpa's sort.")
@options.count("--megabytes", 1000, "Of input.")
@options.count("--repeats", 3, "Turns for each system.")
@options.scratch
def main(only: tuple[str, ...], memory: str, megabytes: int, repeats: int, scratch: Path) -> None:
    """Compare the three, taking turns. Every output is checked."""
    machine.claim(scratch)
    unpin(os.getpid())
    rows = []
    for job in only or _NAMES:
        seconds = defaultdict(list)
        with machine.data_folder(scratch) as folder:
            source, output = folder / "input", folder / "output"
            expected = (_write_records if job == "sort" else write_text)(source, megabytes * MB)
            for system in ["sherpa", *_PEERS] * repeats:
                os.sync()
                seconds[system].append(_seconds(system, job, source, output, memory))
                _check(job, output, expected)
                shutil.rmtree(output)
        fastest = map(min, *(seconds[peer] for peer in _PEERS), strict=True)
        ratios = list(map(truediv, fastest, seconds["sherpa"], strict=True))
        rows.append([job, *(with_spread(each, "{:.1f}") for each in seconds.values())])
        rows[-1].append(with_spread(ratios, "{:.2f}x"))
    click.echo(markdown_table(["seconds", "sherpa", *_PEERS, "the faster / sherpa"], rows))
    click.echo(f"\n- {megabytes:,} MB. Machine: {machine.describe(scratch)}")


if __name__ == "__main__":
    main()
