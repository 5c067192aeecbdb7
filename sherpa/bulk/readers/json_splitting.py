"""Cutting JSON text into records, each with its text as written.

The standard library's parser finds where a record ends. What it builds is used only for the key:
numbers stay text, and an object is a tuple of its members, so that a repeated name shows.
"""

import json
import re
from collections.abc import Iterator
from typing import IO, NoReturn

import msgspec

from sherpa.bulk.rows import ROW_CHARS, TOO_LONG, BadFile, bad_line
from sherpa.model.errors import BadRequest, SherpaError, excerpt
from sherpa.model.values import too_deep

_SPACE = re.compile(r"[ \t\r\n]*")
_PLAIN_NAME = re.compile(r'[ \t\r\n]*"([^"\\\x00-\x1f]*)":')
_LINES_HINT = " If the file has one record to a line, pass --format jsonl."
CUT_SHORT = "The JSON stops before its end. Was it cut short?"
UNWRAP_HINT = "If the records are inside it, take them out first, as with `jq .NAME`."


class Item(msgspec.Struct, gc=False):
    line: int
    record: int | None
    name: str | None  # in an object of records
    value: object
    text: str


def _refuse_constant(name: str) -> NoReturn:
    raise BadRequest(f"{name} is not JSON. Write null, or quote it.")


parse_at = json.JSONDecoder(
    object_pairs_hook=tuple, parse_int=str, parse_float=str, parse_constant=_refuse_constant
).raw_decode


def split_document(text: IO[str]) -> Iterator[Item]:
    """The elements of an array, or the members of an object."""
    scanner = Scanner(text)
    opening = scanner.take("[{")
    closing = "]" if opening == "[" else "}"
    if scanner.peek() == closing:
        scanner.take(closing)
    else:
        while True:
            scanner.record += 1
            name = scanner.name() if opening == "{" else None
            yield scanner.item(name)
            if scanner.take("," + closing) == closing:
                break
    if scanner.peek():
        raise bad_line(scanner.line(), f"There is more after the closing {closing}.{_LINES_HINT}")


class Scanner:
    """A window on the text that always holds the whole of the next record, if that may be one."""

    def __init__(self, text: IO[str], already_read: str = "", line: int = 1) -> None:
        self.record = 0
        self._text = text
        self._window = already_read
        self._at = 0
        self._ended = False
        self._line = line
        self._counted_to = 0

    def line(self) -> int:
        self._line += self._window.count("\n", self._counted_to, self._at)
        self._counted_to = self._at
        return self._line

    def peek(self) -> str:
        """The next character that is not a space, or "" at the end."""
        while True:
            space = _SPACE.match(self._window, self._at)
            assert space
            self._at = space.end()
            if self._ended or len(self._window) - self._at > ROW_CHARS:
                return self._window[self._at : self._at + 1]
            more = self._text.read(ROW_CHARS)
            self.line()
            self._window, self._ended = self._window[self._at :] + more, not more
            self._at = self._counted_to = 0

    def take(self, expected: str) -> str:
        found = self.peek()
        if not found or found not in expected:
            raise self._unexpected(" or ".join(map(repr, expected)))
        self._at += 1
        return found

    def name(self) -> str:
        if plain := _PLAIN_NAME.match(self._window, self._at):  # the usual case, and much faster
            self._at = plain.end()
            return plain[1]
        if self.peek() != '"':
            raise self._unexpected("a name in double quotes")
        name = str(self.item(None).value)
        self.take(":")
        return name

    def item(self, name: str | None) -> Item:
        self.peek()
        start, line = self._at, self.line()
        try:
            value, self._at = parse_at(self._window, start)
        except json.JSONDecodeError as error:
            reached = len(error.doc) if error.msg.startswith("Unterminated") else error.pos
            if not self._ended and reached - start > ROW_CHARS - len("\\uXXXX\\uXXXX"):
                raise self._failure(f"{TOO_LONG} {UNWRAP_HINT}") from None
            self._at = error.pos
            raise self._failure(explain(error)) from None
        except (RecursionError, SherpaError) as error:
            raise self._failure(explain(error)) from None
        if self._at - start > ROW_CHARS:
            raise bad_line(line, f"{TOO_LONG} {UNWRAP_HINT}", self.record or None)
        return Item(line, self.record or None, name, value, self._window[start : self._at])

    def _unexpected(self, expected: str) -> BadFile:
        error = json.JSONDecodeError(f"Expecting {expected}", self._window, self._at)
        return self._failure(explain(error))

    def _failure(self, message: str) -> BadFile:
        return bad_line(self.line(), message, self.record or None)


def explain(error: Exception) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return str(too_deep() if isinstance(error, RecursionError) else error)
    if not (rest := error.doc[error.pos : error.pos + 30]):
        return CUT_SHORT
    cause = error.msg.removesuffix(" at")
    return f"This is not valid JSON. {cause} at {excerpt(rest.splitlines()[0] or rest[0])}."
