"""`python peers.py spark|dask JOB INPUT OUTPUT`. It prints the seconds that the job took, once
the system had started."""

import os
import sys
import time
from bisect import bisect
from collections import Counter
from itertools import batched
from operator import add
from pathlib import Path

CORES = os.process_cpu_count()
PARTS = 16


def counted(lines):
    counts = Counter()
    for some in batched(lines, 1000, strict=False):
        counts.update(" ".join(some).split())
    return counts.items()


def as_line(pair):
    return f"{pair[0]}\t{pair[1]}"


def spark(job, source, output):
    from pyspark import SparkConf, SparkContext

    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.driver.memory": "4g",
        "spark.python.worker.memory": "2g",
    }
    context = SparkContext(f"local[{CORES}]", conf=SparkConf().setAll(list(settings.items())))
    context.range(CORES, numSlices=CORES).sum()  # starts its workers
    began, lines = time.monotonic(), context.textFile(source)
    if job == "sort":
        results = lines.sortBy(lambda line: line, numPartitions=PARTS)
    elif job == "words":
        pairs = lines.flatMap(str.split).map(lambda word: (word, 1))
        results = pairs.reduceByKey(add, CORES).map(as_line)
    else:
        results = lines.mapPartitions(counted).reduceByKey(add, CORES).map(as_line)
    results.saveAsTextFile(output)
    return time.monotonic() - began


def dask(job, source, output):
    import dask.bag

    began, lines = time.monotonic(), dask.bag.read_text(source, blocksize="32MiB")
    if job == "sort":  # bags have no sort, so this groups by range and sorts each group
        sample = sorted(lines.take(10_000))
        cuts = [sample[len(sample) * part // PARTS] for part in range(1, PARTS)]
        groups = lines.groupby(lambda line: bisect(cuts, line), npartitions=PARTS, shuffle="disk")
        Path(output).mkdir()

        def save(group):
            with Path(output, f"part-{group[0]:05}").open("w") as part:
                part.writelines(sorted(group[1]))

        groups.map(save).compute()
    else:
        if job == "words":
            counts = lines.map(str.split).flatten().frequencies()
        else:
            totals = lines.map_partitions(lambda part: list(counted(part)))
            counts = totals.foldby(0, lambda n, pair: n + pair[1], 0, add, 0)
        counts.map(as_line).to_textfiles(f"{output}/part-*")
    return time.monotonic() - began


if __name__ == "__main__":
    print({"spark": spark, "dask": dask}[sys.argv[1]](*sys.argv[2:]))
