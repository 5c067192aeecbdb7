"""Benchmarks: against peers (`bench`), at size (`bench.scale`), by client (`bench.interfaces`)."""
