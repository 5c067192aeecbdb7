"""Readers turn a file's text into rows. They need no cluster."""

from sherpa.bulk.readers.formats import open_reader
from sherpa.bulk.readers.options import ReadOptions

__all__ = ["ReadOptions", "open_reader"]
