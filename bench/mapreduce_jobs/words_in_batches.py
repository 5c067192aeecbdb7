from collections import Counter
from itertools import batched


def map_batch(lines):
    counts = Counter()
    for some in batched(lines, 1000, strict=False):
        counts.update(" ".join(some).split())
    return counts.items()


def combine(word, counts):
    return sum(counts)
