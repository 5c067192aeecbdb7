"""MapReduce over any fsspec file system. docs/mapreduce.md is its manual; a job imports these."""

from sherpa.mapreduce.counters import count
from sherpa.mapreduce.steps import Step

__all__ = ["Step", "count"]
