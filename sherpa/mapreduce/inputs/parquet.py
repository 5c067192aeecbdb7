"""Parquet, which is cut between its row groups."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from sherpa.dfs.client.places import Places
from sherpa.mapreduce.errors import BadJob
from sherpa.mapreduce.inputs.splits import InputFile, Split


def survey(places: Places, file: InputFile, split_bytes: int) -> list[Split]:
    cuts, groups = file.cuts(split_bytes), defaultdict(list)
    with _opened(places, file.whole) as parquet:
        for number in range(parquet.num_row_groups):
            start = parquet.metadata.row_group(number).column(0).data_page_offset
            groups[bisect_right(cuts, start) - 1].append(number)
    splits = file.split_at(cuts)
    return [replace(splits[at], row_groups=tuple(numbers)) for at, numbers in groups.items()]


def records(places: Places, split: Split, batch_bytes: int) -> Iterator[list[Any]]:
    with _opened(places, split) as parquet:
        for number in split.row_groups:
            group = parquet.metadata.row_group(number)
            row_bytes = group.total_byte_size // max(group.num_rows, 1) + 8 * group.num_columns
            rows = max(batch_bytes // row_bytes, 1)
            for batch in parquet.iter_batches(rows, [number], use_threads=False):
                try:
                    found = batch.to_pylist()
                except ValueError as error:
                    raise BadJob(f"A value has no Python type: {error}") from None
                yield [dict(split.from_path) | row for row in found] if split.from_path else found


@contextmanager
def _opened(places: Places, split: Split) -> Iterator[Any]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise BadJob("Reading Parquet needs pyarrow: pip install pyarrow") from None
    with places.open(split.url, "rb") as file:
        try:
            yield pyarrow.parquet.ParquetFile(file)
        except pyarrow.ArrowInvalid as error:
            raise BadJob(f"It is not valid Parquet: {error}") from None
