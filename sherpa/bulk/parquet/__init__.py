"""A table as Parquet: typed columns to query, and one more for whatever those cannot hold."""

from importlib.util import find_spec
from typing import IO

from sherpa.model.errors import BadRequest


def require_pyarrow() -> None:
    if not find_spec("pyarrow"):
        raise BadRequest("Parquet needs pyarrow: pip install pyarrow")


def is_parquet(file: IO[bytes]) -> bool:
    """Raises if it is, and cannot be read here."""
    file.seek(0)
    # A line of text can start with these letters, but then no control character follows.
    if found := (start := file.read(5)).startswith(b"PAR1") and start[4:] in (b"\x15", b"\x19"):
        require_pyarrow()
    return found
