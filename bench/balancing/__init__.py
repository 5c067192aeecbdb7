"""Balancers compared on a model of a cluster, where an hour takes seconds."""
