"""Typed calls between processes, over one authenticated connection per caller and server."""
