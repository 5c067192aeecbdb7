from collections import Counter


def map_batch(lines):
    return Counter(" ".join(lines).split()).items()


def combine(word, counts):
    return sum(counts)
