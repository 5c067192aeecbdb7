"""Putting a table, a key and options into a URL."""

from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote_from_bytes

from sherpa.client.delivery import Session
from sherpa.model import limits
from sherpa.model.errors import BadRequest
from sherpa.model.tables import checked_name

type Parameter = str | int | bytes | list[str] | None


class TableHandle:
    def __init__(self, session: Session, name: str) -> None:
        self.session = session
        self.name = checked_name(name)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r} at {self.session.url}>"


def line(call: bytes, table: TableHandle, key: bytes | None = None) -> bytes:
    """`call` is the method and the start of the path."""
    if key is None:
        return call + table.name.encode()
    return b"%b%b/%b" % (call, table.name.encode(), key if key.isalnum() else escaped(key))


def query(parameters: dict[str, Parameter]) -> bytes:
    pairs = [
        b"%b=%b" % (name.encode(), escaped(each))
        for name, value in parameters.items()
        if value is not None and value is not False
        for each in (value if isinstance(value, list) else [value])
    ]
    return b"?" + b"&".join(pairs) if pairs else b""


def names(given: Iterable[str], argument: str) -> list[str]:
    if isinstance(given, str):
        raise BadRequest(f"{argument} takes a list, as in [{given!r}].")
    return list(given)


def field_names(fields: Iterable[str] | None) -> list[str] | None:
    wanted = None if fields is None else names(fields, "fields")
    if wanted == []:
        raise BadRequest("fields is empty. Name at least one, or leave it out for all.")
    return wanted


def in_requests(items: Sequence[bytes]) -> Iterator[Sequence[bytes]]:
    """Runs of items that each fit in a request, with room to spare."""
    start = size = 0
    for at, item in enumerate(items):
        size += len(item)
        if at > start and (at - start == limits.BATCH_RECORDS or size > limits.REQUEST_BYTES // 4):
            yield items[start:at]
            start, size = at, len(item)
    if items:
        yield items[start:]


def escaped(value: str | int | bytes) -> bytes:
    if value is True:
        return b"true"
    # The server names what is wrong with text that is not Unicode.
    raw = value if isinstance(value, bytes) else str(value).encode(errors="surrogatepass")
    return quote_from_bytes(raw, safe="").encode()
