"""Reading JSON Lines, an array of records, or an object of records."""

from collections import Counter
from collections.abc import Iterator

import msgspec

from sherpa.bulk.readers.json_lines import split_lines
from sherpa.bulk.readers.json_splitting import UNWRAP_HINT, Item, split_document
from sherpa.bulk.readers.options import ReadOptions
from sherpa.bulk.readers.wrappers import holds_only_objects, refusing_wrappers
from sherpa.bulk.rows import Batch, Problem, Row, check_size, in_batches
from sherpa.bulk.source import Source
from sherpa.model.errors import BadRequest, SherpaError, excerpt, unknown_name
from sherpa.model.keys import encode_key
from sherpa.model.values import check_nesting, too_deep


class JsonReader:
    """Without a template, the keys are the names of an object's members."""

    def __init__(self, source: Source, options: ReadOptions, per_line: bool) -> None:
        self._source = source
        self._template = options.key
        self._maybe_wrapped = options.key is None and options.format is None
        self._split = split_lines if per_line else split_document

    def survey(self) -> Iterator[Batch]:
        return self.read()

    def read(self) -> Iterator[Batch]:
        with self._source.text() as text:
            items: Iterator[Item | Problem] = self._split(text)
            if self._maybe_wrapped:
                items = refusing_wrappers(items)
            yield from in_batches(map(self._row_or_problem, items))

    def types(self) -> dict[str, str]:
        return {}

    def notes(self) -> list[str]:
        return []

    def _row_or_problem(self, item: Item | Problem) -> Row | Problem:
        if isinstance(item, Problem):
            return item
        try:
            members = _members(item)
            fields = _compact(item.text)
            if self._template:
                values = [_key_value(members, name) for name in self._template.columns]
                return Row(item.line, self._template.key(values), values, fields, item.record)
            key = item.name or ""
            encode_key(key)
            return Row(item.line, key, [key], fields, item.record)
        except SherpaError as error:
            return Problem(item.line, str(error), item.record)


def _members(item: Item) -> dict[str, object]:
    if not isinstance(item.value, tuple):
        subject = "It" if item.name is None else f"The member {excerpt(item.name)}"
        message = f"A record is a JSON object. {subject} is {excerpt(item.text)}."
        if isinstance(item.value, list) and item.name is not None:
            message += f" {UNWRAP_HINT}"
        elif isinstance(item.value, list) and item.record is None:
            message += " If the file is one array of records, pass --format json."
        raise BadRequest(message)
    members = dict(item.value)
    if len(members) < len(item.value):
        name, _ = Counter(name for name, _ in item.value).most_common(1)[0]
        raise BadRequest(f"The record has more than one field named {excerpt(name)}. Keep one.")
    return members


def _compact(text: str) -> bytes:
    try:
        fields = msgspec.json.format(text.encode(), indent=-1)
    except msgspec.DecodeError:
        # The only fault that the first parser lets through.
        raise BadRequest(
            "A string holds half of a surrogate pair, such as \\ud800 alone."
        ) from None
    except RecursionError:
        raise too_deep() from None
    check_size(fields)
    check_nesting(fields)
    return fields


def _key_value(members: dict[str, object], name: str) -> str:
    if name not in members:
        error = unknown_name("key field", name, [known[:80] for known in list(members)[:30]])
        wrapped = holds_only_objects(tuple(members.items()))
        raise BadRequest(f"{error} {UNWRAP_HINT}") if wrapped else error
    value = members[name]
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        found = "null" if value is None else "an array or object"
        raise BadRequest(f"The key needs text or a number in {excerpt(name)}, which is {found}.")
    return value
