"""Sizes, as people type them."""

import re
from decimal import Decimal

_size = re.compile(r"([0-9]{1,19}(?:\.[0-9]+)?) ?(?:([KMGT])(i?))?B?", re.I).fullmatch


def parsed_size(text: str) -> int:
    if not (size := _size(text)):
        raise ValueError("Give a size such as 500MB or 2GiB.")
    power = "KMGT".index(size[2].upper()) + 1 if size[2] else 0
    return int(Decimal(size[1]) * (1024 if size[3] else 1000) ** power)
