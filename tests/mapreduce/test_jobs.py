"""Jobs as users run them, on local processes."""

import gzip
import json
import signal
import subprocess
from collections import Counter
from pathlib import Path
from random import Random

import pytest

from tests.cluster import SHERPA, is_running, until

WORD_COUNT = """
    from sherpa.mapreduce import count

    def map(line):
        count("lines")
        print("a job's own output is not the command's")
        for word in line.split():
            yield word, 1

    def combine(word, counts):
        return sum(counts)
"""
SWALLOWING = """
    def map(line):
        yield from [(("a", "x"), 1)] * 20_000 * (line == "ab")
        yield ("b", "x" if line == "ab" else None), 1

    def reduce(key, values):
        try:
            yield "sum", sum(values)
        except Exception:
            pass
"""
HANGING = """
    import os, pathlib, signal

    def map(line):
        pathlib.Path(f"pid-{os.getpid()}").touch()
        signal.pause()
"""


def output(folder="out"):
    parts = sorted(Path(folder).glob("part-*"))
    assert {path.name for path in Path(folder).iterdir()} == {"_SUCCESS", *(p.name for p in parts)}
    return "".join((gzip.open if p.suffix == ".gz" else open)(p, "rt").read() for p in parts)


def results():
    return [tuple(json.loads(line).values()) for line in output().splitlines()]


@pytest.fixture
def words(mr):
    random = Random(0)
    lines = [" ".join(f"w{random.randrange(50)}" for _ in range(5)) for _ in range(200)]
    Path("in/deeper").mkdir(parents=True)
    Path("in/a").write_text("\n".join(lines[:100]))
    Path("in/deeper/b.gz").write_bytes(gzip.compress("\n".join(lines[100:]).encode()))
    Path("in/_SUCCESS").write_text("not input")
    return Counter(" ".join(lines).split())


def test_word_count(mr, words):
    job = mr(
        "run", "job.py", "in", "out", "--split-size=20", "--reducers=3", "--gzip", job=WORD_COUNT
    )
    assert sorted(results()) == sorted((word, {"value": n}) for word, n in words.items())
    assert (job["counters"]["lines"], job["counters"]["records out"]) == (200, 50)
    mr("run", "job.py", "in", "out", fails="exists")
    assert [(each["id"], each["state"]) for each in mr("list")] == [(job["id"], "succeeded")]
    assert mr("show", job["id"])["attempts"] == job["attempts"]


def test_chained_steps_with_a_total_order(mr, words):
    job = """
        from collections import Counter
        from sherpa.mapreduce import Step

        steps = [
            Step(
                map_batch=lambda lines: Counter(" ".join(lines).split()).items(),
                reduce=lambda word, counts: [(word, sum(counts))],
                partition=lambda word, count: len(word) % count,
            ),
            Step(map=lambda pair: [((-pair[1], pair[0]), {"word": pair[0]})]),
        ]
    """
    mr("run", "job.py", "in", "out", "--sorted", "--reducers=3", job=job)
    assert [fields["word"] for _, fields in results()] == sorted(
        words, key=lambda w: (-words[w], w)
    )
    assert all(part.stat().st_size for part in Path("out").glob("part-*"))


def test_more_runs_than_one_task_can_read(mr):
    Path("in").write_text("".join(f"{number * 37 % 200:03}\n" for number in range(200)))
    arguments = "--sorted", "--split-size=4", "--output-format=text"
    job = mr("run", "job.py", "in", "out", *arguments, job="def map(line): yield line, None")
    assert output().split() == [f"{number:03}" for number in range(200)]
    assert job["stages"]["merge"]["done"] > 1


def test_a_sort_stays_within_its_memory(mr):
    job = """
        import os, pathlib
        status = pathlib.Path("/proc/self/status")
        peak = lambda: int(status.read_text().split("VmHWM:")[1].split()[0])
        idle = peak()

        def map(seed):
            for number in range(80_000 if seed == "1" else 800):
                yield os.urandom(10), os.urandom(1000 if seed == "1" else 100_000)

        def reduce(key, values):
            if key[0] == 255:
                yield "growth", (peak() - idle) * 1024
    """
    Path("in").write_text("1\n2\n")
    done = mr(
        "run", "job.py", "in", "out", "--memory=16MiB", "--processes=1", "--split-size=2", job=job
    )
    assert done["counters"]["bytes spilled"] > 160 * 10**6
    assert max(fields["value"] for _, fields in results()) < 16 * 2**20


def test_hadoop_streaming(mr, words):
    Path("mapper.sh").write_text(
        """#!/bin/sh
        echo reporter:counter:Files,"${mapreduce_map_input_file##*/}",1 >&2
        tr ' ' '\\n' | sed 's/$/\\t1/'
        """
    )
    reducer = r"""cut -f1 | uniq -c | awk '{ print $2 "\t" $1 }'"""
    job = mr(
        "stream",
        "--mapper=mapper.sh",
        "--file=mapper.sh",
        f"--reducer={reducer}",
        "in",
        "out",
        "--reducers=2",
    )
    assert sorted(output().splitlines()) == sorted(f"{word}\t{n}" for word, n in words.items())
    assert job["counters"]["Files.b.gz"] == 1
    mr("stream", "--mapper=head -1", "in/a", "first")
    assert output("first") == Path("in/a").read_text().splitlines(keepends=True)[0]
    mr("stream", "--mapper=echo oops >&2; exit 3", "in", "bad", fails="status 3:\noops")


def test_a_failing_job_shows_its_traceback_and_its_record(mr):
    Path("in.csv").write_text("name,age\nann,30\nbob,?\ncy,4\n")
    job = "def map(row):\n    yield row['name'], int(row['age'])\n"
    said = mr("run", "job.py", "in.csv", "out", job=job, fails="{'age': '?', 'name': 'bob'}")
    assert 'job.py", line 2, in map' in said and "int(row['age'])" in said and "in.csv" in said
    assert not Path("out").exists()
    assert mr("list")[0]["state"] == "failed"


@pytest.mark.parametrize(
    ("job", "message"),
    [
        ("def mapper(line): pass", "must define map"),
        ("def map(line) oops", "SyntaxError"),
        ("def map(line): return line, 1", "(key, value) pairs"),
        ("def map(line): yield line, object()", "cannot be written"),
        ("import os\ndef map(line): os._exit(9)", "ended with status 9"),
        ("def map(line): return [next(iter(()))]", "StopIteration"),
        (SWALLOWING, "cannot be sorted"),
        (HANGING, "--task-timeout"),
    ],
    ids=range(8),
)
def test_a_mistake_is_explained(mr, job, message):
    Path("in").write_text("ab\ncd\n")
    options = "--split-size=3", "--memory=16MiB", *["--task-timeout=0.1"] * (job is HANGING)
    mr("run", "job.py", "in", "out", *options, job=job, fails=message)
    assert not Path("out").exists()


def test_attempts_that_crash_or_hang_leave_no_trace_in_the_output(mr):
    job = """
        import os, pathlib, signal
        from sherpa.mapreduce import count

        def map(line):
            count("lines")
            yield line, None
            if line != "fine" and not (tried := pathlib.Path(line)).exists():
                tried.touch()
                os._exit(1) if line == "dies" else signal.pause()
    """
    Path("in").write_text("fine\ndies\nhang\n")
    arguments = "--split-size=5", "--output-format=text", "--processes=2"
    done = mr("run", "job.py", "in", "out", *arguments, job=job)
    assert (output(), done["counters"]["lines"]) == ("fine\ndies\nhang\n", 3)
    assert {"failed", "cancelled"} < {attempt["state"] for attempt in done["attempts"]}


@pytest.mark.parametrize("how", ["mr kill", signal.SIGTERM, signal.SIGKILL])
def test_a_job_that_is_stopped_leaves_no_output_and_no_process(mr, tmp_path, how):
    Path("in").write_text("line\n")
    Path("job.py").write_text(HANGING.replace("\n    ", "\n"))
    with subprocess.Popen([*SHERPA, "mr", "run", "job.py", "in", "out"]) as driver:
        (marker,) = until(lambda: list(tmp_path.glob("pid-*")))
        if how == "mr kill":
            (record,) = until(lambda: list(tmp_path.glob("history/*.json")))
            subprocess.run([*SHERPA, "mr", "kill", record.stem], check=True)
        else:
            driver.send_signal(how)
    assert driver.returncode != 0 and not Path("out").exists()
    until(lambda: not is_running(int(marker.name[4:])))
    assert how == signal.SIGKILL or mr("list")[0]["state"] == "killed"
