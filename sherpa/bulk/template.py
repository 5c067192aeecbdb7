"""Making a record's key from its columns: `id`, or `{user}/{id:012d}`."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from string import Formatter
from typing import NamedTuple

from sherpa.model import limits
from sherpa.model.errors import BadRequest, excerpt
from sherpa.model.keys import encode_key

# Python pads text on the right, so it would turn "12" into "1200" for the spec `04`.
_INTEGER_SPEC = re.compile(r".*[bdoxX]|0[0-9]+")
_INTEGER = re.compile(r" *([-+]?[0-9]{1,1000})(?:\.0+)? *").fullmatch
_DECIMAL = re.compile(r" *[-+]?[0-9]{1,1000}(\.[0-9]+)? *").fullmatch


class Part(NamedTuple):
    """One pair of braces."""

    column: str
    spec: str
    render: Callable[[str], str]


class KeyTemplate:
    def __init__(self, text: str) -> None:
        self.text = text
        pieces = _parse(text) if "{" in text or "}" in text else [("", text, "")]
        self.parts = [_part(column, spec) for _, column, spec in pieces if column is not None]
        if not self.parts:
            raise BadRequest(f"The key {excerpt(text)} names no column. Write it as '{{column}}'.")
        self.columns = [part.column for part in self.parts]
        self._formatted = [(at, part.render) for at, part in enumerate(self.parts) if part.spec]
        self._layout = "".join(
            literal.replace("%", "%%") + ("" if column is None else "%s")
            for literal, column, _ in pieces
        )

    def __reduce__(self) -> tuple[type[KeyTemplate], tuple[str]]:
        return KeyTemplate, (self.text,)  # its parts hold closures

    def key(self, values: Sequence[str]) -> str:
        """The key for these values of `columns`. Raises a SherpaError if they make none."""
        if not "".join(values).strip():
            raise BadRequest(f"The key is empty: there is nothing in {', '.join(self.columns)}.")
        rendered = list(values)
        for at, render in self._formatted:
            rendered[at] = render(rendered[at])
        key = self._layout % tuple(rendered)
        encode_key(key)
        return key


def _parse(text: str) -> list[tuple[str, str | None, str]]:
    try:
        pieces = list(Formatter().parse(text))
    except ValueError as error:
        raise BadRequest(
            f"The key template {excerpt(text)} is malformed: {error}. "
            "Write it like '{user}/{id:012d}', with {{ and }} for plain braces."
        ) from None
    if any(conversion for *_, conversion in pieces):
        raise BadRequest("A key template takes no conversion such as !r. Leave it out.")
    return [(literal, column, spec or "") for literal, column, spec, _ in pieces]


def _part(column: str, spec: str) -> Part:
    # The whole name is a column's, dots and brackets too: nothing is looked up on a value.
    if not column:
        raise BadRequest("The key has a part without a name. Name a column, as in '{id}'.")
    if any(int(digits[:9]) > limits.KEY_BYTES for digits in re.findall("[1-9][0-9]*", spec)):
        raise BadRequest(f"The format {excerpt(spec)} is wider than a key may be.")
    integer = _INTEGER_SPEC.fullmatch(spec)
    decimal = spec.endswith(tuple("eEfFgG%"))

    def unfit(value: str, kind: str) -> BadRequest:
        return BadRequest(
            f"The key's {{{column}:{spec}}} needs {kind}, but {column} is {excerpt(value)}."
        )

    def render(value: str) -> str:
        if integer:
            if not (whole := _INTEGER(value)):
                raise unfit(value, "a whole number")
            return format(int(whole[1]), spec)
        if decimal:
            if not _DECIMAL(value):
                raise unfit(value, "a number")
            return format(Decimal(value), spec)
        return format(value, spec)

    try:
        render("1")
    except ValueError:
        raise BadRequest(
            f"{excerpt(spec)} is not a format for {excerpt(column)}. Use one like 06d for a whole "
            "number, 09.2f for a decimal or _>8 for text."
        ) from None
    return Part(column, spec, render)
