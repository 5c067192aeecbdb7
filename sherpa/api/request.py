"""One HTTP request, read whole."""

import msgspec

from sherpa.model import limits
from sherpa.model.errors import BadRequest, SherpaError


class Request(msgspec.Struct, gc=False):
    method: bytes
    target: bytes
    headers: dict[bytes, bytes]  # by lower-case name
    keep_alive: bool
    body: bytes = b""
    refusal: SherpaError | None = None  # found while reading it

    def idempotency_key(self) -> bytes | None:
        key = self.headers.get(b"idempotency-key")
        if key is None:
            return None
        if not 0 < len(key := key.rstrip(b" \t")) <= limits.IDEMPOTENCY_KEY_BYTES:
            raise BadRequest(f"Idempotency-Key must be 1 to {limits.IDEMPOTENCY_KEY_BYTES} bytes.")
        return key
