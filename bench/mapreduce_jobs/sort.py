def map_batch(lines):
    return [(line, None) for line in lines]
