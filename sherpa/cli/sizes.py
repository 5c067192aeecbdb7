"""Options that are sizes."""

import click

from sherpa.model.sizes import parsed_size


def bytes_in(text: str) -> int:
    try:
        return parsed_size(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def size_or_none(_: click.Context, __: click.Parameter, text: str | None) -> int | None:
    return None if text is None or text.lower() == "none" else bytes_in(text)
