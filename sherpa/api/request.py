"""One HTTP request, read whole."""

import msgspec

from sherpa.model import limits
from sherpa.model.errors import BadRequest, SherpaError
from sherpa.model.tokens import Token


class Request(msgspec.Struct, gc=False):
    method: bytes
    target: bytes
    headers: dict[bytes, bytes]  # by lower-case name
    keep_alive: bool
    body: bytes = b""
    refusal: SherpaError | None = None  # found while reading it
    token: Token | None = None  # None if the cluster needs none

    def idempotency_key(self) -> bytes | None:
        key = self.headers.get(b"idempotency-key")
        return None if key is None else checked_idempotency_key(key.rstrip(b" \t"))


def checked_idempotency_key(key: bytes) -> bytes:
    if not 0 < len(key) <= limits.IDEMPOTENCY_KEY_BYTES:
        raise BadRequest(f"Idempotency-Key must be 1 to {limits.IDEMPOTENCY_KEY_BYTES} bytes.")
    return key
