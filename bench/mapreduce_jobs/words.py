def map(line):
    for word in line.split():
        yield word, 1


def combine(word, counts):
    return sum(counts)
