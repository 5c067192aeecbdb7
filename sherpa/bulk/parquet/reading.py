"""Reading what an export wrote."""

from collections.abc import Iterator
from typing import IO

import msgspec
import pyarrow
import pyarrow.parquet

from sherpa.bulk.loading.pairs import checked_fields
from sherpa.bulk.parquet.columns import EXACT, KEY, METADATA, Column, stored_of
from sherpa.bulk.rows import BadFile, Batch, Problem, Row, in_batches
from sherpa.model.errors import SherpaError
from sherpa.model.keys import encode_key


def batches_in(file: IO[bytes]) -> Iterator[Batch]:
    """Rows are numbered as if they were lines."""
    try:
        yield from in_batches(_rows(file))
    except (pyarrow.ArrowException, OSError, msgspec.DecodeError, UnicodeError) as error:
        raise BadFile(f"The Parquet file is damaged or cut short: {error}") from None


def _rows(file: IO[bytes]) -> Iterator[Row | Problem]:
    parquet = pyarrow.parquet.ParquetFile(file, page_checksum_verification=True, pre_buffer=False)
    described = (parquet.metadata.metadata or {}).get(METADATA)
    columns = msgspec.json.decode(described or b"[]", type=list[Column])
    if not described or parquet.schema_arrow.names != [KEY, *(c.name for c in columns), EXACT]:
        raise BadFile(
            "This Parquet file is not as `sherpa export` writes them. Load it through a job, "
            "whose map gives each row its key: sherpa mr run JOB.py FILE table://NAME"
        )
    number = 0
    for group in range(parquet.num_row_groups):  # which the export kept small enough to hold
        cells = parquet.read_row_group(group, use_threads=False).columns
        for key, *row in zip(*(column.to_pylist() for column in cells), strict=True):
            number += 1
            try:
                encode_key(key)
                fields = msgspec.json.format(stored_of(row, columns), indent=-1)
                yield Row(number, key, (), checked_fields(fields))
            except SherpaError as error:
                yield Problem(number, str(error))
