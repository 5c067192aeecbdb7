"""A stream's cursor, and the text that stands for it.

The text is signed. A cursor names its table by id, and may outlive it, so without that a token for
one table could ask for the log of another.
"""

import base64
import hmac

import msgspec

from sherpa.model.errors import BadRequest
from sherpa.model.subscriptions import Progress
from sherpa.storage.bookmarks import Place

_SIGNATURE_BYTES = 12


class Cursor(msgspec.Struct, frozen=True, array_like=True):
    table: int
    hashed: bool
    progress: Progress
    places: dict[str, Place] = {}
    subscription: int = 0  # its number
    from_commit: bool = False  # or else a unit with no place is read from the stream's moment
    keeps_up: bool = False  # the last page had events, and reached the end of every log
    losses: int = 0  # how many units had been lost when it began

    def place_in(self, unit: str) -> Place:
        unread = Place() if self.from_commit else Place(passed=self.progress.since)
        return self.places.get(unit, unread)


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Cursor).decode


class Seal:
    """For the cursors of one table name, in one region."""

    def __init__(self, secret: bytes, region: str, table: str) -> None:
        self._region = region
        self._table = table
        self._key = hmac.digest(secret, f"cursor/{region}/{table}".encode(), "sha256")

    def text_of(self, cursor: Cursor) -> bytes:
        body = _encode(cursor)
        return base64.urlsafe_b64encode(body + self._signature(body)).rstrip(b"=")

    def cursor_in(self, text: str) -> Cursor:
        try:
            signed = base64.urlsafe_b64decode(text + "===")
        except ValueError:
            signed = b""
        body, signature = signed[:-_SIGNATURE_BYTES], signed[-_SIGNATURE_BYTES:]
        if not hmac.compare_digest(signature, self._signature(body)):
            raise BadRequest(
                f"That is not a cursor of table {self._table!r} in region {self._region}. A stream "
                "starts from snapshot, now, start, or a cursor that the same region gave for it."
            )
        return _decode(body)

    def _signature(self, body: bytes) -> bytes:
        return hmac.digest(self._key, body, "sha256")[:_SIGNATURE_BYTES]
