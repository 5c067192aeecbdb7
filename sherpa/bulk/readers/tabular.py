"""Reading files with columns: CSV, TSV and MySQL's dumps."""

import re
from collections.abc import Iterator, Sequence
from json.encoder import encode_basestring

from sherpa.bulk.readers.columns import MYSQL_HINT, Column, text_notes
from sherpa.bulk.readers.headers import RepeatedHeader
from sherpa.bulk.readers.layout import find_layout
from sherpa.bulk.readers.options import ColumnType, Format, ReadOptions
from sherpa.bulk.readers.quoting import QuoteWatch
from sherpa.bulk.readers.row_faults import unnamed_value, wrong_width
from sherpa.bulk.readers.splitting import NULL, Cells, split_rows
from sherpa.bulk.readers.watches import column_watch
from sherpa.bulk.rows import BadFile, Batch, Problem, Row, batched, check_size, counted
from sherpa.bulk.source import Source
from sherpa.model import limits
from sherpa.model.errors import BadRequest, SherpaError, excerpt

type _Cells = Sequence[str]
type _ByColumn = list[tuple[Column, _Cells]]

_MYSQL_NULL = re.compile(r"[\t,;|]\\N[\t,;|\r\n]")


class TabularReader:
    def __init__(self, source: Source, options: ReadOptions, kind: Format, sample: str) -> None:
        self._source = source
        self._layout = find_layout(sample, options, kind)
        assert options.key  # the layout needs it too
        self._template = options.key
        self._nulls = {NULL, *options.nulls}
        self._maybe_mysql = kind != "mysql" and bool(_MYSQL_NULL.search(sample))

        self._names = names = self._layout.names
        quote_assumed = options.quote is None and kind != "mysql"
        self._quotes = QuoteWatch(self._layout.dialect, len(names)) if quote_assumed else None
        self._watch = column_watch(self._layout.dialect, options)
        self._key_places = [names.index(name) for name in options.key.columns]
        headers = filter(None, [names, self._layout.replaced_names])
        self._is_header = RepeatedHeader(headers, self._key_places[0]).matches
        self._unnamed = [at for at, name in enumerate(names) if not name]
        self._columns = {
            at: Column(name, options, empty_is_text=kind == "mysql")
            for at, name in enumerate(names)
            if name
        }
        self._declared = [(at, column) for at, column in self._columns.items() if column.declared]
        members = (encode_basestring(name).replace("%", "%%") + ":%s" for name in names if name)
        self._record = "{" + ",".join(members) + "}"
        # A character takes at most 6 bytes of JSON, and an empty cell 4.
        self._frame_bytes = len(self._record.encode()) + 4 * len(names)
        self._surely_fits = (limits.RECORD_BYTES - self._frame_bytes) // 6

    def survey(self) -> Iterator[Batch]:
        for batch, by_column in self._batches(self._quotes):
            lines = [row.line for row in batch.rows]
            for column, cells in by_column:
                column.see(cells, lines)
                if self._watch:
                    self._watch.see(column, cells, lines)
            yield batch
        for watch in self._quotes, self._watch:
            if watch:
                watch.conclude()

    def read(self) -> Iterator[Batch]:
        for batch, by_column in self._batches():
            encoded = [column.encode(cells, column.type) for column, cells in by_column]
            for row, values in zip(batch.rows, zip(*encoded, strict=True), strict=True):
                row.fields = (self._record % values).encode()
            yield batch

    def types(self) -> dict[str, str]:
        return {column.name: column.type for column in self._columns.values()}

    def notes(self) -> list[str]:
        notes = []
        if self._layout.has_header and (skip := self._layout.skip):
            notes.append(f"Skipped {counted(skip, 'line')} above the header.")
        if self._layout.dialect.spaced:
            notes.append("The header has a space after each delimiter, so such spaces are dropped.")
        if self._maybe_mysql:
            notes.append(f"Backslashes were kept as they are. {MYSQL_HINT}")
        for watch in self._quotes, self._watch:
            notes += watch.notes() if watch else []
        return notes + text_notes(self._columns.values())

    def _batches(self, quotes: QuoteWatch | None = None) -> Iterator[tuple[Batch, _ByColumn]]:
        """Rows without their fields, and the same rows' cells, column by column."""
        with self._source.text() as text:
            items = split_rows(text, self._layout.dialect, self._layout.skip)
            if self._layout.has_header and (header := next(items, None)) and quotes:
                quotes.see_header(header)
            for group in batched(items, self._weight):
                if quotes:
                    quotes.see(group)
                batch, good = self._sort_out(group)
                by_place = list(zip(*good, strict=True)) or [()] * len(self._names)
                yield batch, [(column, by_place[at]) for at, column in self._columns.items()]

    def _weight(self, item: Cells | Problem) -> int:
        return 0 if isinstance(item, Problem) else item[2] + self._frame_bytes

    def _sort_out(self, items: list[Cells | Problem]) -> tuple[Batch, list[_Cells]]:
        batch = Batch()
        good: list[_Cells] = []
        for item in items:
            if isinstance(item, Problem):
                batch.problems.append(item)
                continue
            line, cells, chars, _ = item
            if not any(map(str.strip, cells)):
                continue
            try:
                batch.rows.append(self._row(line, cells, chars))
                good.append(cells)
            except BadFile:
                raise
            except SherpaError as error:
                batch.problems.append(Problem(line, str(error)))
        return batch, good

    def _row(self, line: int, cells: list[str], chars: int) -> Row:
        if len(cells) != len(self._names):
            raise wrong_width(cells, self._layout, self._maybe_mysql)
        if self._is_header(line, cells):
            raise BadRequest("The row repeats the columns' names.")
        for at in self._unnamed:
            if cells[at].strip():
                raise unnamed_value(at)
        for at, column in self._declared:
            if misfit := column.misfit(cells[at]):
                raise BadRequest(misfit)
        if chars > self._surely_fits:
            check_size(self._largest_fields(cells))
        values = [cells[at] for at in self._key_places]
        if not self._nulls.isdisjoint(values):
            nulls = [self._names[at] for at in self._key_places if cells[at] in self._nulls]
            raise BadRequest(f"The key needs {excerpt(nulls[0])}, which is null.")
        return Row(line, self._template.key(values), values)

    def _largest_fields(self, cells: _Cells) -> bytes:
        """Types are not yet known in a survey, so give each cell the one that takes most room."""
        values: list[str | None] = []
        for at, column in self._columns.items():
            roomiest: ColumnType = "text" if cells[at] else "number"
            values += column.encode([cells[at]], column.declared or roomiest)
        return (self._record % tuple(values)).encode()
