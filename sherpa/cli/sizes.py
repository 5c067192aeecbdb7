"""Sizes, as people type and read them."""

import re
from decimal import Decimal

import click

_size = re.compile(r"([0-9]{1,19}(?:\.[0-9]+)?) ?(?:([KMGT])(i?))?B?", re.I).fullmatch


def bytes_in(text: str) -> int:
    if not (size := _size(text)):
        raise click.BadParameter("Give a size such as 500MB or 2GiB.")
    power = "KMGT".index(size[2].upper()) + 1 if size[2] else 0
    return int(Decimal(size[1]) * (1024 if size[3] else 1000) ** power)


def size_or_none(_: click.Context, __: click.Parameter, text: str | None) -> int | None:
    return None if text is None or text.lower() == "none" else bytes_in(text)
