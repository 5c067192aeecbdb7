"""What a user can say about a file. Whatever is left unsaid is found from the file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from sherpa.bulk.template import KeyTemplate

Format = Literal["csv", "tsv", "mysql", "jsonl", "json"]
ColumnType = Literal["text", "number", "boolean", "json"]


@dataclass(frozen=True)
class ReadOptions:
    key: KeyTemplate | None = None
    format: Format | None = None

    # The rest are for files with columns.
    delimiter: str | None = None
    quote: str | None = None  # "" for none
    skip_lines: int | None = None
    columns: Sequence[str] = ()  # given when the file has no header
    types: Mapping[str, ColumnType] = field(default_factory=dict)
    nulls: Sequence[str] = ()
    decimal_comma: bool = False
