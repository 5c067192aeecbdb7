"""Explaining a row that does not fit its file's columns."""

from collections.abc import Sequence

from sherpa.bulk.readers.columns import MYSQL_HINT
from sherpa.bulk.readers.layout import Layout
from sherpa.bulk.readers.splitting import NULL
from sherpa.bulk.rows import counted
from sherpa.model.errors import BadRequest, excerpt


def wrong_width(cells: Sequence[str], layout: Layout, maybe_mysql: bool) -> BadRequest:
    delimiter, columns = layout.dialect.delimiter, len(layout.names)
    if maybe_mysql:
        mend = MYSQL_HINT
    elif len(cells) > columns:
        mend = f"Quote any value that holds {delimiter!r}."
    else:
        mend = f"Add a {delimiter!r} for each empty value, or remove the line."
    start = excerpt(delimiter.join(cells).replace(NULL, "\\N"))
    return BadRequest(
        f"The row has {counted(len(cells), 'value')} for {counted(columns, 'column')}: "
        f"{start}. {mend}"
    )


def unnamed_value(at: int) -> BadRequest:
    return BadRequest(
        f"Column {at + 1} has a value but no name. Name it in the header, or name "
        "them all with --columns and pass the header with --skip-lines."
    )
