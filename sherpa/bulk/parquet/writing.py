"""Writing one Parquet file."""

from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow
import pyarrow.parquet

from sherpa.bulk.parquet.columns import EXACT, KEY, METADATA, Column, row_of
from sherpa.bulk.stored import RawRecord
from sherpa.model.limits import MIB
from sherpa.model.values import to_json

_GROUP_BYTES = 64 * MIB  # of Python's objects
_CELL_BYTES = 64
_TYPES = {
    "null": pyarrow.string(),
    "boolean": pyarrow.bool_(),
    "integer": pyarrow.int64(),
    "double": pyarrow.float64(),
    "text": pyarrow.string(),
    "json": pyarrow.json_(),
}


def write_parquet(file: Any, records: Iterable[RawRecord], columns: Sequence[Column]) -> None:
    typed = [(column.name, _TYPES[column.kind]) for column in columns]
    members = [(KEY, _TYPES["text"]), *typed, (EXACT, _TYPES["json"])]
    schema = pyarrow.schema(members, {METADATA: to_json(columns)})
    rows: list[list[Any]] = []
    weight = 0
    with pyarrow.parquet.ParquetWriter(
        file, schema, compression="zstd", write_page_checksum=True
    ) as writer:

        def flush() -> None:
            cells = zip(*rows, strict=True)
            writer.write_table(
                pyarrow.table(
                    list(map(pyarrow.array, cells, schema.types, strict=True)), schema=schema
                )
            )
            rows.clear()

        for record in records:
            rows.append([record.key, *row_of(bytes(record.fields), columns)])
            weight += len(record.key) + len(record.fields) + _CELL_BYTES * len(members)
            if weight >= _GROUP_BYTES:
                flush()
                weight = 0
        if rows:
            flush()
