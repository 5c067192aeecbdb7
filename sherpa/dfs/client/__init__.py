"""Sherpa's own client for the DFS: an fsspec file system, which outlives a datanode's death."""
