"""Cutting JSON Lines into records, which may be pretty-printed over several lines."""

import json
from collections.abc import Iterator
from typing import IO

from sherpa.bulk.readers.json_splitting import CUT_SHORT, Item, Scanner, explain, parse_at
from sherpa.bulk.readers.splitting import BYTE_ORDER_MARK
from sherpa.bulk.rows import ROW_CHARS, TOO_LONG, Problem, bad_line
from sherpa.model.errors import SherpaError

_PADDING = " \t\r\n" + BYTE_ORDER_MARK  # joined files have marks between their records


def looks_like_json_lines(sample: str) -> bool:
    """Whether the text starts with a whole record: one of several, or with plain fields."""
    sample = sample.lstrip()
    try:
        value, end = parse_at(sample)
    except json.JSONDecodeError, RecursionError, SherpaError:
        return False
    if not isinstance(value, tuple):
        return False
    nested = [isinstance(member, tuple | list) for _, member in value]
    return sample[end:].lstrip(_PADDING).startswith("{") or (bool(nested) and not any(nested))


def split_lines(text: IO[str]) -> Iterator[Item | Problem]:
    line = 0
    unfinished: tuple[int, str] | None = None
    while piece := text.readline(ROW_CHARS + 1):
        line += 1
        if len(piece) > ROW_CHARS:
            raise bad_line(line, f"{TOO_LONG} If the file is one JSON value, pass --format json.")
        if not (row := piece.strip(_PADDING)):
            continue
        if unfinished:
            start, opening = unfinished
            if not piece.lstrip(BYTE_ORDER_MARK).startswith("{"):  # the same record goes on
                already_read = opening + "\n" * (line - start) + piece
                yield from _split_spread(Scanner(text, already_read, start))
                return
            yield Problem(start, CUT_SHORT)
            unfinished = None
        try:
            value, end = parse_at(row)
            if end < len(row):
                raise json.JSONDecodeError("Expecting the end of the line", row, end)
            yield Item(line, None, None, value, row)
        except (json.JSONDecodeError, RecursionError, SherpaError) as error:
            if isinstance(error, json.JSONDecodeError) and error.pos == len(row):
                unfinished = line, row
            else:
                yield Problem(line, explain(error))
    if unfinished:
        yield Problem(unfinished[0], CUT_SHORT)


def _split_spread(scanner: Scanner) -> Iterator[Item]:
    """Line ends no longer show where a record starts, so broken syntax stops the reading."""
    while found := scanner.peek():
        if found == BYTE_ORDER_MARK:
            scanner.take(found)
        else:
            yield scanner.item(None)
