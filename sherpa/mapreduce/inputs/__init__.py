"""A job's input: finding its files, cutting them into splits, and reading a split's records."""
