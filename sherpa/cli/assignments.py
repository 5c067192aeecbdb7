"""Fields as they are typed on a command line."""

import os
import sys
from codecs import BOM_UTF8
from collections.abc import Sequence

import click
import msgspec
from msgspec import Raw

from sherpa.model import limits
from sherpa.model.errors import BadRequest, TooLarge, excerpt

_FORMS = """Give NAME=TEXT, NAME:=JSON, a JSON object such as '{"age": 30}', or - to read one."""


def fields_in(arguments: Sequence[str]) -> Raw | dict[str, object]:
    """A JSON object, `-` for one on standard input, or assignments. No type is ever guessed."""
    match arguments:
        case ["-"]:
            text = sys.stdin.buffer.read(limits.REQUEST_BYTES + 1)
            if len(text) > limits.REQUEST_BYTES:
                raise TooLarge(f"Standard input is over {limits.REQUEST_BYTES:,} bytes.")
            return json_in(text.removeprefix(BOM_UTF8), "Standard input")
        case [only] if only.lstrip().startswith("{"):
            return json_in(only, "The fields argument")
    fields: dict[str, object] = {}
    for argument in arguments:
        name, value = _split(argument, _FORMS)
        if name.endswith(":"):
            _add(fields, name[:-1], json_in(value, f"The value of {excerpt(name[:-1])}"))
        else:
            _add(fields, name, value)
    return fields


def increments_in(arguments: Sequence[str]) -> dict[str, object]:
    amounts: dict[str, object] = {}
    for argument in arguments:
        name, amount = _split(argument, "Give NAME=NUMBER.")
        _add(amounts, name, json_in(amount, f"The increment of {excerpt(name)}"))
    return amounts


def json_in(text: str | bytes, what: str) -> Raw:
    try:
        return Raw(msgspec.json.format(os.fsencode(text), indent=-1))
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadRequest(f"{what} is not JSON ({error}).") from None


def _split(argument: str, advice: str) -> tuple[str, str]:
    name, equals, value = argument.partition("=")
    if not equals or name.lstrip().startswith("{"):
        raise click.UsageError(f"{excerpt(argument)} is not an assignment. {advice}")
    return name, value


def _add(fields: dict[str, object], name: str, value: object) -> None:
    if name in fields:
        raise click.UsageError(f"Field {excerpt(name)} is given twice.")
    fields[name] = value
